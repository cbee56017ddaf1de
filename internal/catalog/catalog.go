// Package catalog validates the definitions of tasks and workflows, stores them, and keeps in memory what a step needs
// of them.
package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/script"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/webhook"
)

// Options are what a Catalog needs.
type Options struct {
	Store    *store.Store
	Sandbox  *script.Sandbox
	Clock    *clock.Clock
	Redactor *redaction.Redactor
	// WriteRedaction refuses tasks that would put a literal credential in the store.
	WriteRedaction bool
	Limits         journal.Limits
	// Changed, if set, is called after a change that may let waiting work go ahead.
	Changed func()
	// Secret is what this node can fill in. A task that refers to any other secret is refused.
	Secret webhook.Secrets
}

// Catalog is safe for concurrent use. It learns of what other nodes define only through Reload.
type Catalog struct {
	options  Options
	programs programCache

	// writing is held from before a change is stored until it is in memory, so that both see changes in one order.
	// Its holder may read the maps without mu.
	writing sync.Mutex
	// mu is never held during I/O, so a step does not wait for a put.
	mu       sync.RWMutex
	tasks    map[string]*Task
	newest   map[string]string // code version by workflow name
	settings map[string]*flow.Workflow
	hooks    map[string]*Hook
}

// Open returns a catalog with the store's definitions.
func Open(ctx context.Context, options Options) (*Catalog, error) {
	c := &Catalog{options: options}
	options.Store.SetLimits(c.Limits, options.Clock.Now)
	return c, c.Reload(ctx)
}

// Reload reads the tasks, the hooks, and which version of each workflow is the newest. It reads no source.
func (c *Catalog) Reload(ctx context.Context) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.reload(ctx)
	return err
}

// reload gives the revision that it has read. It reads again after a change in between, so that memory never holds half
// of a deploy. The caller holds writing.
func (c *Catalog) reload(ctx context.Context) (int64, error) {
	for {
		revision, err := c.options.Store.Revision(ctx)
		if err == nil {
			err = c.load(ctx, revision)
		}
		if !errors.Is(err, store.ErrRedefined) {
			return revision, err
		}
	}
}

func (c *Catalog) load(ctx context.Context, revision int64) error {
	definitions, err := c.options.Store.TaskDefinitions(ctx)
	if err != nil {
		return err
	}
	tasks := make(map[string]*Task, len(definitions))
	for name, definition := range definitions {
		task := NewTask(name) // a field that is newer than the definition takes its default
		if err := json.Unmarshal([]byte(definition), &task); err != nil {
			return fmt.Errorf("decode task %s: %w", name, err)
		}
		tasks[name] = &task
	}
	newest, err := c.options.Store.NewestVersions(ctx)
	if err != nil {
		return err
	}
	stored, err := c.options.Store.WorkflowSettings(ctx)
	if err != nil {
		return err
	}
	settings := make(map[string]*flow.Workflow, len(stored))
	for name, text := range stored {
		settings[name] = &flow.Workflow{}
		if err := json.Unmarshal([]byte(text), settings[name]); err != nil {
			return fmt.Errorf("decode the settings of workflow %s: %w", name, err)
		}
	}
	hooks, err := c.readHooks(ctx)
	if err != nil {
		return err
	}
	if after, err := c.options.Store.Revision(ctx); err != nil || after != revision {
		return cmp.Or(err, store.ErrRedefined)
	}
	c.redefine(ctx, func() (changed []journal.Lane) {
		for name, old := range c.tasks {
			changed = append(changed, taskChange(name, old, tasks[name])...)
		}
		for name, old := range c.settings {
			changed = append(changed, settingsChange(name, old, settings[name])...)
		}
		c.tasks, c.newest, c.settings, c.hooks = tasks, newest, settings, hooks
		return changed
	})
	return nil
}

// Names lists the workflows and the tasks that are defined, in no order.
func (c *Catalog) Names() (workflows, tasks []string) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Keys(c.newest)), slices.Collect(maps.Keys(c.tasks))
}

func invalid(format string, args ...any) error {
	return journal.Refuse(journal.Invalid, journal.ValidationError, format, args...)
}

// unknown refuses a name that nothing has. Only a well-formed name is quoted.
func unknown(code, kind, name string) error {
	if journal.CheckName(kind, name) != nil {
		return journal.Refuse(journal.NotFound, code, "no %s has that name; GET /v1/%ss lists those there are", kind, kind)
	}
	return journal.Refuse(journal.NotFound, code, "there is no %s %s; define it with PUT /v1/%ss/%s",
		kind, name, kind, name)
}
