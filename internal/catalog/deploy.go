package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// OtherProjectError is the code of the refusal of a definition that another project owns.
const OtherProjectError = "OtherProjectError"

// Scope says whose a deployment is, and what it may delete.
type Scope struct {
	// Project owns what is deployed. With "", nothing changes hands and nothing is deleted.
	Project string
	// Prune deletes unlisted tasks and workflows too. Adopt takes over what other projects own.
	Prune, Adopt bool
	// OnFailure is the service's own failure handler, which is never pruned.
	OnFailure string
}

// Unlisted is a definition that the service has and a deployment has not.
type Unlisted struct {
	store.Key
	Project string
	Delete  bool
	// KeptFor says why pruning leaves it.
	KeptFor string
}

// Deployment gathers definitions that have been checked, to store them in one transaction. The caller adds each that
// is listed, then calls Settle, then checks what they use, and then calls Commit.
type Deployment struct {
	catalog *Catalog
	scope   Scope
	owners  map[store.Key]string
	listed  map[store.Key]bool
	deleted map[store.Key]bool
	// uses has what each listed definition refers to.
	uses    map[store.Key]*uses
	changes store.Deployment
}

// NewDeployment begins one that lists the given definitions. The catalog is up to date when it returns.
func (c *Catalog) NewDeployment(ctx context.Context, scope Scope, listed []store.Key) (*Deployment, error) {
	if scope.Project == "" && (scope.Prune || scope.Adopt) {
		return nil, invalid(`prune and adopt need the project's name; in satay.yaml, add a line "name: NAME"`)
	}
	if err := journal.CheckName("the project's name", scope.Project); err != nil && scope.Project != "" {
		return nil, err
	}
	d := &Deployment{
		catalog: c, scope: scope, listed: map[store.Key]bool{}, deleted: map[store.Key]bool{}, uses: map[store.Key]*uses{},
	}
	for _, key := range listed {
		d.listed[key] = true
	}
	var err error
	c.writing.Lock()
	defer c.writing.Unlock()
	if d.changes.Revision, err = c.reload(ctx); err == nil {
		d.owners, err = c.options.Store.Owners(ctx)
	}
	return d, err
}

// claim notes that the project is to own a definition, or refuses it another's. Projects may share a task or a
// workflow that they define alike, since it is not pruned while either uses it.
func (d *Deployment) claim(key store.Key, changed bool) error {
	owner, project := d.owners[key], d.scope.Project
	switch {
	case project == "" || owner == project:
	case owner == "" || d.scope.Adopt:
		d.changes.Own(key, project)
	case changed || key.Kind == store.KindCron || key.Kind == store.KindHook:
		return journal.Refuse(journal.Conflict, OtherProjectError,
			"it belongs to the project %s; give it another name, or take it over with --adopt", owner)
	}
	return nil
}

// AddTask adds a task that CheckTask has passed. Here and below, changed says that it differs from the present one.
func (d *Deployment) AddTask(task Task, changed bool) error {
	definition, err := journal.Marshal(&task)
	if changed {
		d.changes.PutTask(task.Name, string(definition))
	}
	return cmp.Or(err, d.claim(store.Key{Kind: store.KindTask, Name: task.Name}, changed))
}

// AddWorkflow adds what CheckWorkflow has returned.
func (d *Deployment) AddWorkflow(w Workflow, settings *flow.Workflow, changed bool) error {
	key := store.Key{Kind: store.KindWorkflow, Name: w.Name}
	d.uses[key] = usesOf(&w, settings.OnFailure)
	stored, err := journal.Marshal(settings)
	if w.CreatedAt = d.catalog.options.Clock.Now(); changed {
		d.changes.PutWorkflow(w, string(stored))
	}
	return cmp.Or(err, d.claim(key, changed))
}

// AddCron adds what CheckCron has returned.
func (d *Deployment) AddCron(cron Cron, changed bool) error {
	key := store.Key{Kind: store.KindCron, Name: cron.Name}
	d.uses[key] = &uses{starts: cron.Workflow}
	row, schedule, err := d.catalog.newCron(cron, []string{cron.Workflow})
	if changed {
		d.changes.PutCron(row, d.catalog.nextInstant(row, schedule, cron.Paused))
	}
	return cmp.Or(err, d.claim(key, changed))
}

// AddHook adds what CheckHook has returned.
func (d *Deployment) AddHook(hook *Hook, changed bool) error {
	key := store.Key{Kind: store.KindHook, Name: hook.Name}
	d.uses[key] = &uses{starts: hook.Workflow}
	definition, err := journal.Marshal(hook)
	if changed {
		d.changes.PutHook(hook.Name, string(definition))
	}
	return cmp.Or(err, d.claim(key, changed))
}

// Kinds are those of definitions, in the order in which a plan lists them.
var Kinds = []store.Kind{store.KindTask, store.KindWorkflow, store.KindCron, store.KindHook}

func sortedKeys[T any](byKey map[store.Key]T) []store.Key {
	return slices.SortedFunc(maps.Keys(byKey), func(a, b store.Key) int {
		return cmp.Or(slices.Index(Kinds, a.Kind)-slices.Index(Kinds, b.Kind), cmp.Compare(a.Name, b.Name))
	})
}

// Settle decides what is deleted, and returns all that is not listed.
func (d *Deployment) Settle(ctx context.Context) (unlisted []Unlisted, err error) {
	prunes := false
	for key, owner := range d.owners {
		callable := key.Kind == store.KindTask || key.Kind == store.KindWorkflow
		if !d.listed[key] && owner != "" && owner == d.scope.Project && (!callable || d.scope.Prune) {
			d.deleted[key], prunes = true, prunes || callable
		}
	}
	kept := map[store.Key]string{}
	if prunes {
		if kept, err = d.keepWhatIsUsed(ctx); err != nil {
			return nil, err
		}
	}
	for _, key := range sortedKeys(d.owners) {
		if d.deleted[key] {
			d.changes.Delete(key)
		}
		if !d.listed[key] {
			unlisted = append(unlisted, Unlisted{key, d.owners[key], d.deleted[key], kept[key]})
		}
	}
	return unlisted, nil
}

// CheckCurrent returns store.ErrRedefined if a definition has changed since the deployment began.
func (d *Deployment) CheckCurrent(ctx context.Context) error {
	revision, err := d.catalog.options.Store.Revision(ctx)
	if err == nil && revision != d.changes.Revision {
		return store.ErrRedefined
	}
	return err
}

// Commit stores the deployment. It returns store.ErrRedefined if that must be judged again.
func (d *Deployment) Commit(ctx context.Context) error {
	c := d.catalog
	c.writing.Lock()
	defer c.writing.Unlock()
	err := c.options.Store.Deploy(ctx, &d.changes)
	if errors.Is(err, store.ErrRedefined) {
		return err
	}
	// A commit whose answer was lost may have happened, and a client that has gone must not leave memory behind it.
	if _, unread := c.reload(context.WithoutCancel(ctx)); err == nil && unread != nil {
		return fmt.Errorf("read back the deployment: %w", unread)
	}
	return err
}
