package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/project"
	"github.com/satay-go/satay/internal/views"
)

// projectFlags choose the values of a project's variables.
type projectFlags struct {
	Env string            `group:"Project" placeholder:"NAME" help:"The environment of satay.yaml to take variables from."`
	Var map[string]string `group:"Project" placeholder:"NAME=VALUE" mapsep:"none" help:"Set a variable. Repeatable."`
}

func (f *projectFlags) options(path string) project.Options {
	return project.Options{Path: path, Environment: f.Env, Variables: f.Var, LookupEnv: os.LookupEnv}
}

type deploy struct {
	Path   string `arg:"" default:"." predictor:"file" help:"The project's folder, or its YAML file."`
	DryRun bool   `help:"Check everything and show what would change, but change nothing."`
	Prune  bool   `env:"-" help:"Also delete the tasks and workflows that are no longer listed, unless in use."`
	Adopt  bool   `env:"-" help:"Take over the listed definitions that another project has deployed."`
	JSON   bool   `help:"Print the changes, mistakes and warnings as JSON."`
	liveFlags
	projectFlags
	connection
}

func (c *deploy) Help() string {
	return "All of it is stored, or none. Live runs keep their version, unless --upgrade moves them. If the file " +
		"has a name, the crons and hooks that it no longer lists are deleted."
}

func (c *deploy) Validate() error {
	if c.Upgrade && (c.Check || c.DryRun) {
		return errors.New("--upgrade takes neither --check nor --dry-run; --check alone shows which runs it would move")
	}
	return checkPath("the project", c.Path)
}

func (c *deploy) Run(ctx context.Context, out console) error {
	p, d := project.Load(c.options(c.Path)), deployment{DryRun: c.DryRun || c.Check, prune: c.Prune, adopt: c.Adopt}
	err := d.run(ctx, p, c.client)
	if err == nil && (c.Check || c.Upgrade) {
		return c.goOnToRuns(ctx, out, p, &d)
	}
	if c.JSON {
		return errors.Join(err, printJSON(out.stdout, d))
	}
	return errors.Join(err, d.print(out, true))
}

// deployment is what one deploy found and did.
type deployment struct {
	DryRun bool `json:"dry_run"`
	project.Report

	prune, adopt bool
	finished     bool
}

// run checks a project by itself, and then has the service judge and store it.
func (d *deployment) run(ctx context.Context, p *project.Project, connect func() (*satay.Client, error)) error {
	if d.Report = p.Report(); len(d.Mistakes) > 0 {
		return d.refusal()
	}
	client, err := connect()
	if err != nil {
		return err
	}
	d.Report, err = p.Deploy(ctx, client, project.Request{DryRun: d.DryRun, Prune: d.prune, Adopt: d.adopt})
	switch {
	case err != nil && (d.DryRun || wasNotTaken(err)):
		return fmt.Errorf("nothing was deployed: %w", err)
	case err != nil:
		return fmt.Errorf("either all of it was deployed or none, and it is safe to deploy again: %w", err)
	case len(d.Mistakes) > 0:
		return d.refusal()
	}
	d.finished = true
	return nil
}

// wasNotTaken reports whether a request surely had no effect.
func wasNotTaken(err error) bool {
	problem, answered := errors.AsType[*satay.Problem](err)
	failure, unsent := errors.AsType[*net.OpError](err)
	return answered && problem.Status < http.StatusInternalServerError || unsent && failure.Op == "dial"
}

func (d *deployment) refusal() error {
	return fmt.Errorf("%d mistake(s); nothing was deployed", len(d.Mistakes))
}

// print writes the mistakes to stderr, and a table of the changes to stdout.
func (d *deployment) print(out console, withUnchanged bool) error {
	var notes strings.Builder
	for _, warning := range d.Warnings {
		warning.Message = "warning: " + warning.Message
		fmt.Fprintln(&notes, warning)
	}
	for _, mistake := range d.Mistakes {
		fmt.Fprintln(&notes, mistake)
	}
	var rows strings.Builder
	table := tabwriter.NewWriter(&rows, 0, 0, 2, ' ', 0)
	changed, unchanged := 0, 0
	for _, c := range d.Changes {
		if c.Action != satay.PlanActionUnchanged {
			changed++
		} else if unchanged++; !withUnchanged {
			continue
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", d.verb(&c), c.Kind, c.Name, changeDetails(&c))
	}
	for _, u := range d.Unlisted {
		if u.Delete {
			changed++
		} else if !withUnchanged {
			continue
		}
		verb, details := d.describeUnlisted(&u)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", verb, u.Kind, views.Escape(u.Name), views.Escape(details))
	}
	_ = table.Flush() // It writes to memory.
	var text strings.Builder
	for row := range strings.Lines(rows.String()) {
		fmt.Fprintln(&text, strings.TrimSpace(row))
	}
	if d.finished && d.DryRun {
		fmt.Fprintf(&text, "Dry run: %d to change, %d unchanged.\n", changed, unchanged)
	} else if d.finished {
		fmt.Fprintf(&text, "Deployed: %d changed, %d unchanged.\n", changed, unchanged)
	}
	_, noted := fmt.Fprint(out.stderr, notes.String())
	_, shown := fmt.Fprint(out.stdout, text.String())
	return errors.Join(noted, shown)
}

func (d *deployment) verb(c *project.Change) string {
	if c.Applied {
		return string(c.Action) + "d"
	}
	return string(c.Action)
}

func (d *deployment) describeUnlisted(u *satay.UnlistedDefinition) (verb, details string) {
	switch {
	case u.Delete && d.DryRun:
		return "delete", ""
	case u.Delete:
		return "deleted", ""
	case u.Reason != nil:
		return "kept", *u.Reason
	case u.Project != nil:
		return "unlisted", "of the project " + *u.Project
	default:
		return "unlisted", ""
	}
}

func isSource(field string) bool { return field == "source" }

func changeDetails(c *project.Change) string {
	text := strings.Join(c.Fields, ", ")
	if c.CodeVersion != nil {
		text = *c.CodeVersion
		// The version stands for the source.
		if settings := slices.DeleteFunc(slices.Clone(c.Fields), isSource); len(settings) > 0 {
			text += " (" + strings.Join(settings, ", ") + ")"
		}
	}
	if c.Paused {
		text = strings.TrimSpace(text + " (paused)")
	}
	return text
}
