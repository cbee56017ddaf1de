package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/satay-go/satay/internal/project"
	"github.com/satay-go/satay/internal/tester"
	"github.com/satay-go/satay/internal/views"
)

type test struct {
	Path  string `arg:"" default:"." predictor:"file" help:"The project's folder, a folder within it, or one test file."`
	Match string `env:"-" placeholder:"TEXT" help:"Run only the tests whose names hold this."`
	JUnit string `name:"junit" placeholder:"FILE" predictor:"file" help:"Also write the results there, as JUnit XML."`
	From  string `env:"-" placeholder:"RUN" help:"Run no tests, but write one from this run of a service, redacted."`
	projectFlags
	connection
}

func (c *test) Help() string {
	return "The tests run on the real engine, within this process. Time is skipped, no request is sent and no cron " +
		"fires. Only --from talks to a service."
}

func (c *test) Validate() error { return checkPath("the project", c.Path) }

func (c *test) Run(ctx context.Context, out console) error {
	p := project.Load(c.options(project.Root(c.Path)))
	var err error
	if c.From != "" && len(p.Mistakes) == 0 {
		err = c.record(ctx, out, p)
	} else {
		err = c.runAll(ctx, out, p)
	}
	if mistakes, ok := errors.AsType[tester.RefusedError](err); ok {
		for _, mistake := range mistakes {
			fmt.Fprintln(out.stderr, mistake)
		}
	}
	return err
}

func (c *test) runAll(ctx context.Context, out console, p *project.Project) error {
	tests, mistakes := project.ReadTests(c.Path)
	if mistakes = slices.Concat(p.Mistakes, mistakes); len(mistakes) > 0 {
		return tester.RefusedError(mistakes)
	}
	if len(tests) == 0 {
		return fmt.Errorf(`%s has no *.test.yaml file; "satay test --from RUN" writes one`, c.Path)
	}
	var results []*tester.Result
	failed := 0
	for i := range tests {
		if !strings.Contains(tests[i].Name, c.Match) {
			continue
		}
		result, err := tester.Run(ctx, p, &tests[i])
		if err != nil {
			return err
		}
		if results = append(results, result); len(result.Failures) > 0 {
			failed++
		}
		printTest(out, result)
	}
	if len(results) == 0 {
		return fmt.Errorf("no test has %q in its name", c.Match)
	}
	fmt.Fprintf(out.stdout, "%d passed, %d failed.\n", len(results)-failed, failed)
	if c.JUnit != "" {
		report, err := tester.JUnit(results)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(c.JUnit), 0o777), os.WriteFile(c.JUnit, report, 0o666))
		if err != nil {
			return err
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d test(s) failed", failed)
	}
	return nil
}

func printTest(out console, r *tester.Result) {
	title := views.Escape(fmt.Sprintf("%s:%d: %s", r.Test.File, r.Test.Line, r.Test.Name))
	if len(r.Failures) == 0 {
		fmt.Fprintln(out.stdout, "ok   ", title)
		return
	}
	fmt.Fprintln(out.stdout, "FAIL ", title)
	for line := range strings.SplitSeq(r.Report()+"\n", "\n") {
		fmt.Fprintln(out.stdout, strings.TrimRight("      "+views.Escape(line), " "))
	}
}

var notInFileName = regexp.MustCompile(`[^\w-]+`)

func (c *test) record(ctx context.Context, out console, p *project.Project) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	result, notes, err := tester.Record(ctx, client, p, c.From)
	if err != nil {
		return err
	}
	text, err := project.FormatTest(result.Test)
	if err != nil {
		return err
	}
	path := c.Path
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		path = filepath.Dir(path)
	}
	path = filepath.Join(path, notInFileName.ReplaceAllString(result.Test.Workflow+"-"+c.From, "_")+".test.yaml")
	if err := project.Create(path, string(text)); err != nil {
		return err
	}
	fmt.Fprintln(out.stdout, "Wrote", views.Escape(path))
	if len(notes) > 0 {
		fmt.Fprintln(out.stderr, `These differ from the real run, as a random id does, so the test expects "<any>":`)
		fmt.Fprintln(out.stderr, escapeLines("  "+strings.Join(notes, "\n  ")))
	}
	if len(result.Failures) > 0 {
		result.Test.File, result.Test.Line = path, 1
		printTest(out, result)
		return errors.New("the project's code does not do what that run did, so the test fails as written")
	}
	return nil
}
