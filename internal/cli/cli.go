// Package cli is the satay command line. Each command is a type with a Run method, in a file of its own.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/satay-go/satay/internal/server"
)

// The exit codes, besides 0.
const (
	exitFailed = 1
	exitUsage  = 2
)

type commands struct {
	Init   initProject `cmd:"" help:"Write a small working project."`
	Dev    dev         `cmd:"" help:"Run the service, and deploy a project to it on every save."`
	Deploy deploy      `cmd:"" help:"Put a project's tasks, workflows and crons on a service."`
	Serve  serve       `cmd:"" help:"Run the service."`
	DB     struct {
		Backup dbBackup `cmd:"" help:"Take a consistent copy of a SQLite store, which may be in use."`
		Copy   dbCopy   `cmd:"" help:"Copy a stopped SQLite store into an empty PostgreSQL database."`
	} `cmd:"" name:"db" help:"Look after the store."`
}

// console is where a command writes. Its Run method may ask for it, and for a context that a stop signal ends.
type console struct{ stdout, stderr io.Writer }

// afterScheme matches from a URL to the end of the message, since a mistyped password may hold any character.
var afterScheme = regexp.MustCompile(`(?s)://.*`)

// Main runs a command line, and returns the process's exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	parser := kong.Must(&commands{}, append(server.ParserOptions(), kong.Name("satay"), kong.Writers(stdout, stderr),
		kong.Description("Satay, a durable-workflow service."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}))...)
	command, err := parser.Parse(args)
	if err != nil {
		// The parser quotes the argument that it could not place, which may be a database URL.
		parser.Errorf("%s (see --help)", afterScheme.ReplaceAllLiteralString(err.Error(), "://…"))
		return exitUsage
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal then ends the process at once.
	command.BindTo(ctx, (*context.Context)(nil))
	if err := command.Run(console{stdout, stderr}); err != nil {
		parser.Errorf("%v", err)
		return exitFailed
	}
	return 0
}

// checkPath keeps a database URL, given to the wrong flag, from being shown as a path with its password.
func checkPath(flag, path string) error {
	if strings.Contains(path, "://") {
		return fmt.Errorf("%s takes a path on this machine, not a URL", flag)
	}
	return nil
}
