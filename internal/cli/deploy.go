package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/project"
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
	JSON   bool   `help:"Print the changes, mistakes and warnings as JSON."`
	projectFlags
	connection
}

func (c *deploy) Help() string {
	return "Nothing changes unless every definition is right. Runs in flight keep the version that they started with, " +
		"and what the file does not name is left as it is."
}

func (c *deploy) Validate() error { return checkPath("the project", c.Path) }

func (c *deploy) Run(ctx context.Context, out console) error {
	d := deployment{DryRun: c.DryRun}
	err := d.run(ctx, project.Load(c.options(c.Path)), c.client)
	if c.JSON {
		return errors.Join(err, printJSON(out.stdout, d))
	}
	return errors.Join(err, d.print(out, true))
}

// deployment is what one deploy found and did.
type deployment struct {
	DryRun   bool              `json:"dry_run"`
	Changes  []project.Change  `json:"changes"`
	Mistakes []project.Mistake `json:"mistakes"`
	Warnings []project.Mistake `json:"warnings"`

	finished bool
}

// run checks a project, first by itself and then against the service, and only then applies it.
func (d *deployment) run(ctx context.Context, p *project.Project, connect func() (*satay.Client, error)) error {
	d.Changes = []project.Change{}
	d.Mistakes, d.Warnings = append([]project.Mistake{}, p.Mistakes...), append([]project.Mistake{}, p.Warnings...)
	if len(d.Mistakes) > 0 {
		return d.refusal()
	}
	client, err := connect()
	if err != nil {
		return err
	}
	changes, refused, err := p.Plan(ctx, client)
	if err != nil {
		return fmt.Errorf("nothing was deployed: %w", err)
	}
	if d.Mistakes = append(d.Mistakes, refused...); len(refused) > 0 {
		return d.refusal()
	}
	if d.Changes = append(d.Changes, changes...); !d.DryRun {
		if err := project.Apply(ctx, client, d.Changes); err != nil {
			return fmt.Errorf("the deploy stopped part way, and deploying again finishes it: %w", err)
		}
	}
	d.finished = true
	return nil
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
	changed := 0
	for _, c := range d.Changes {
		if c.Action != satay.PlanActionUnchanged {
			changed++
		} else if !withUnchanged {
			continue
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", d.verb(&c), c.Kind, c.Name, changeDetails(&c))
	}
	_ = table.Flush() // It writes to memory.
	var text strings.Builder
	for row := range strings.Lines(rows.String()) {
		fmt.Fprintln(&text, strings.TrimSpace(row))
	}
	if d.finished && d.DryRun {
		fmt.Fprintf(&text, "Dry run: %d to change, %d unchanged.\n", changed, len(d.Changes)-changed)
	} else if d.finished {
		fmt.Fprintf(&text, "Deployed: %d changed, %d unchanged.\n", changed, len(d.Changes)-changed)
	}
	_, noted := fmt.Fprint(out.stderr, notes.String())
	_, shown := fmt.Fprint(out.stdout, text.String())
	return errors.Join(noted, shown)
}

func (d *deployment) verb(c *project.Change) string {
	switch {
	case c.Applied:
		return string(c.Action) + "d"
	case d.DryRun || c.Action == satay.PlanActionUnchanged:
		return string(c.Action)
	default:
		return "not done"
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
