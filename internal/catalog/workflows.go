package catalog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
	"github.com/satay-go/satay/internal/store"
)

// InvalidSourceError is the code of the refusal of a source that is no workflow.
const InvalidSourceError = "InvalidSourceError"

// SourceMapFactor is how many times --max-source-size a source's inline map may take, beside its code.
const SourceMapFactor = 4

// Workflow is one version of a workflow.
type Workflow = store.Workflow

// Program is a workflow's compiled code.
type Program = script.Program

// CheckWorkflow returns the version that PutWorkflow would store, or its refusal.
func (c *Catalog) CheckWorkflow(name, source string, steps []string) (Workflow, error) {
	w, _, err := c.newWorkflow(name, source, steps)
	return w, err
}

// Compile returns the version that PutWorkflow would store, with its program, and stores nothing.
func (c *Catalog) Compile(name, source string, steps []string) (Workflow, *Program, error) {
	return c.newWorkflow(name, source, steps)
}

func (c *Catalog) newWorkflow(name, source string, steps []string) (Workflow, *script.Program, error) {
	if err := checkName("a workflow's name", name); err != nil {
		return Workflow{}, nil, err
	}
	source = strings.TrimPrefix(source, "\uFEFF")
	if steps != nil {
		if err := checkSteps(source, steps); err != nil {
			return Workflow{}, nil, err
		}
		source = sourceOf(steps)
	}
	program, err := c.compileNew(source)
	w := Workflow{Name: name, CodeVersion: "src:" + journal.Digest(source)[:16], Source: source, Steps: steps}
	return w, program, err
}

// PutWorkflow makes source, or the source that steps stand for if steps is not nil, the newest version of a workflow.
// settings replaces the workflow's unless it is nil. It reports whether the name is new, as it is again after a delete.
func (c *Catalog) PutWorkflow(
	ctx context.Context, name, source string, steps []string, settings *flow.Workflow,
) (Workflow, bool, error) {
	w, program, err := c.newWorkflow(name, source, steps)
	var stored []byte
	if err == nil && settings != nil {
		stored, _ = journal.Marshal(settings) // Numbers that came as JSON encode.
		err = c.CheckSettings(settings, []string{name})
	}
	if err != nil {
		return Workflow{}, false, err
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	_, existed := c.newest[name]
	w.CreatedAt = c.options.Clock.Now()
	if w.CreatedAt, err = c.options.Store.PutWorkflow(ctx, w, string(stored)); err != nil {
		return Workflow{}, false, err
	}
	c.programs.add(version{name, w.CodeVersion}, program, program.Size())
	c.redefine(ctx, func() []journal.Lane {
		old := c.settings[name]
		if c.newest[name] = w.CodeVersion; settings != nil {
			c.settings[name] = settings
		}
		return settingsChange(name, old, c.settings[name])
	})
	return w, !existed, nil
}

func checkSteps(source string, steps []string) error {
	if source != "" {
		return invalid("give source or steps, not both")
	}
	if len(steps) == 0 {
		return invalid("steps must name at least one task")
	}
	for i, step := range steps {
		if err := checkName(fmt.Sprintf("steps[%d], a task's name,", i), step); err != nil {
			return err
		}
	}
	return nil
}

// sourceOf writes the workflow that steps stand for. Its text decides the code version, so it must not change.
func sourceOf(steps []string) string {
	var source strings.Builder
	source.WriteString("export default async function (input, { tasks }) {\n  let value = input;\n")
	for _, step := range steps {
		if strings.ContainsAny(step, ".-") {
			fmt.Fprintf(&source, "  value = await tasks[%q](value);\n", step)
		} else {
			fmt.Fprintf(&source, "  value = await tasks.%s(value);\n", step)
		}
	}
	source.WriteString("  return value;\n}\n")
	return source.String()
}

// compileNew checks and compiles a source that is being put.
func (c *Catalog) compileNew(source string) (*script.Program, error) {
	code, sourceMap := script.SplitSourceMap(source)
	limit := c.options.Limits.SourceBytes
	if len(code) > limit {
		return nil, journal.Refuse(journal.TooLarge, journal.LimitExceededError,
			"the workflow's source is %d bytes, over the limit of %d (--max-source-size); move data or work into tasks",
			len(code), limit)
	}
	if len(sourceMap) > limit*SourceMapFactor {
		return nil, journal.Refuse(journal.TooLarge, journal.LimitExceededError,
			"the workflow's source map is %d bytes, over the limit of %d (%d times --max-source-size); "+
				"leave the files' contents out of it", len(sourceMap), limit*SourceMapFactor, SourceMapFactor)
	}
	if !utf8.ValidString(source) || strings.Contains(source, "\x00") {
		return nil, journal.Refuse(journal.Invalid, InvalidSourceError,
			"source must be UTF-8 text without NUL bytes; save the file as UTF-8")
	}
	return c.compile(source)
}

// compile turns an author's mistakes into refusals. A source that was once accepted can fail under lower limits.
func (c *Catalog) compile(source string) (*script.Program, error) {
	program, err := c.options.Sandbox.Compile(source)
	if mistake, ok := errors.AsType[*script.SourceError](err); ok {
		return nil, journal.Refuse(journal.Invalid, InvalidSourceError, "%v%s", mistake, likelyCause(source, mistake))
	}
	if err != nil {
		return nil, journal.NodeFault(err)
	}
	return program, nil
}

// DeleteWorkflow stops new starts of a workflow. Its versions stay, for the runs that have them.
func (c *Catalog) DeleteWorkflow(ctx context.Context, name string) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	if _, ok := c.newest[name]; !ok {
		return unknown(journal.UnknownWorkflowError, "workflow", name)
	}
	if err := c.options.Store.DeleteWorkflow(ctx, name); err != nil {
		return err
	}
	c.redefine(ctx, func() []journal.Lane {
		old := c.settings[name]
		delete(c.newest, name)
		delete(c.settings, name)
		return settingsChange(name, old, nil)
	})
	return nil
}

// Newest returns the version that a new run of the workflow gets, or false if there is no such workflow.
func (c *Catalog) Newest(name string) (codeVersion string, ok bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	codeVersion, ok = c.newest[name]
	return codeVersion, ok
}

// Workflow returns the newest version of a workflow.
func (c *Catalog) Workflow(ctx context.Context, name string) (Workflow, error) {
	codeVersion, ok := c.Newest(name)
	if !ok {
		return Workflow{}, unknown(journal.UnknownWorkflowError, "workflow", name)
	}
	return c.options.Store.WorkflowVersion(ctx, name, codeVersion)
}

// Workflows returns the newest version of every workflow, in order of name.
func (c *Catalog) Workflows(ctx context.Context) ([]Workflow, error) {
	return c.options.Store.Workflows(ctx)
}

// Versions returns the versions of a workflow, starting with the one that was put last.
func (c *Catalog) Versions(ctx context.Context, name string) ([]Workflow, error) {
	if _, ok := c.Newest(name); !ok {
		return nil, unknown(journal.UnknownWorkflowError, "workflow", name)
	}
	return c.options.Store.WorkflowVersions(ctx, name)
}
