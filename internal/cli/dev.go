package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/alecthomas/kong"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/project"
	"github.com/satay-go/satay/internal/server"
)

type dev struct {
	App string `group:"Project" placeholder:"DIR" help:"Deploy this project at the start, and again on every save."`
	projectFlags
	server.Config
}

func (c *dev) Help() string {
	return "It first loads .env from the project's folder and from the working folder, and keeps the variables that are " +
		"set already. After a broken save it prints the mistakes, and goes on serving what it deployed last."
}

// BeforeReset loads the project's .env and then the working folder's, before the flags take their variables.
func (c *dev) BeforeReset(line *kong.Context) error {
	project := os.Getenv("SATAY_APP")
	for _, given := range line.Path {
		if given.Flag != nil && given.Flag.Name == "app" {
			project, _ = line.FlagValue(given.Flag).(string)
		}
	}
	if info, err := os.Stat(project); err != nil {
		project = "."
	} else if !info.IsDir() {
		project = filepath.Dir(project)
	}
	for _, path := range slices.Compact([]string{filepath.Join(project, dotenvFile), dotenvFile}) {
		if found, err := loadDotenv(path); err != nil {
			return err
		} else if found {
			fmt.Fprintln(line.Stderr, "Loaded", escapeLines(path))
		}
	}
	return nil
}

func (c *dev) Validate() error {
	if c.App == "" && len(c.Var) > 0 {
		return errors.New("--var needs --app")
	}
	return errors.Join(checkPath("--app", c.App), c.Config.Validate())
}

func (c *dev) Run(ctx context.Context, out console) error {
	if c.App == "" {
		return server.Run(ctx, &c.Config, out.stdout, out.stderr)
	}
	if _, err := os.Stat(c.App); err != nil {
		return fmt.Errorf(`--app: %w; "satay init DIR" makes a project`, err)
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c.Ready = func(url, token string) {
		watching.Go(func() { c.watch(ctx, out, url, token) })
	}
	return server.Run(ctx, &c.Config, out.stdout, out.stderr)
}

// watch deploys each save. Nothing that goes wrong stops it, a closed terminal included.
func (c *dev) watch(ctx context.Context, out console, url, token string) {
	client, unusable := satay.New(url, token)
	fmt.Fprintf(out.stdout, "Watching %s\n", c.App)
	project.Watch(ctx, c.options(c.App), func(p *project.Project) {
		var d deployment
		err := d.run(ctx, p, func() (*satay.Client, error) { return client, unusable })
		if ctx.Err() != nil {
			return
		}
		_ = d.print(out, false)
		if err != nil {
			fmt.Fprintln(out.stderr, escapeLines(err.Error())+". The service goes on with what it has.")
		}
	})
}
