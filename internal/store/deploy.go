package store

import (
	"context"
	"errors"
	"slices"

	"github.com/satay-go/satay/internal/journal"
)

// Kind is a kind of definition.
type Kind string

// The kinds of definition.
const (
	KindTask     Kind = "task"
	KindWorkflow Kind = "workflow"
	KindCron     Kind = "cron"
	KindHook     Kind = "hook"
)

// Key names a definition.
type Key struct {
	Kind Kind   `db:"kind"`
	Name string `db:"name"`
}

// Code names a version of a workflow.
type Code struct {
	Workflow string `db:"workflow"`
	Version  string `db:"code_version"`
}

// ErrRedefined means that a Deployment was judged on a state that has changed since, and was not stored.
var ErrRedefined = errors.New("the definitions have changed")

// Owners returns every definition, with the project that owns it or "".
func (s *Store) Owners(ctx context.Context) (map[Key]string, error) {
	var rows []struct {
		Key
		Project string `db:"project"`
	}
	err := s.selectAll(ctx, &rows, `
		SELECT 'task' AS kind, name, coalesce(project, '') AS project FROM tasks
		UNION ALL SELECT 'workflow', name, coalesce(project, '') FROM workflows
		UNION ALL SELECT 'cron', name, coalesce(project, '') FROM crons
		UNION ALL SELECT 'hook', name, coalesce(project, '') FROM hooks`)
	owners := make(map[Key]string, len(rows))
	for _, row := range rows {
		owners[row.Key] = row.Project
	}
	return owners, err
}

const selectLiveCode = `
	SELECT DISTINCT workflow, code_version FROM runs WHERE status IN ('queued', 'running', 'waiting', 'paused')
	ORDER BY workflow, code_version`

// LiveCode lists the versions that runs which have not ended are on.
func (s *Store) LiveCode(ctx context.Context) (live []Code, err error) {
	err = s.selectAll(ctx, &live, selectLiveCode)
	return live, err
}

// Deployment is changes to definitions that are stored together. Fill it through its methods.
type Deployment struct {
	// Revision is the one at which the changes were judged.
	Revision int64
	// Live is the LiveCode that was allowed for. It matters only if a task or a workflow is deleted.
	Live []Code

	locks  []string
	lanes  []journal.Lane
	writes []func(*tx) error
	prunes bool
}

func (d *Deployment) queue(query string, args ...any) {
	d.writes = append(d.writes, func(t *tx) error { t.queue(query, args...); return nil })
}

// touch notes what must be locked for a change to a definition.
func (d *Deployment) touch(key Key) {
	switch key.Kind {
	case KindTask:
		d.lanes = append(d.lanes, journal.CallLane(key.Name, ""))
	case KindWorkflow:
		d.lanes = append(d.lanes, journal.RunLane(key.Name, ""))
	case KindCron:
		d.locks = append(d.locks, cronLock(key.Name)...)
	case KindHook:
	}
}

// PutTask is [Store.PutTask].
func (d *Deployment) PutTask(name, definition string) {
	d.touch(Key{KindTask, name})
	d.writes = append(d.writes, func(t *tx) error { t.putTask(name, definition); return nil })
}

// PutWorkflow is [Store.PutWorkflow].
func (d *Deployment) PutWorkflow(w Workflow, settings string) {
	d.touch(Key{KindWorkflow, w.Name})
	d.writes = append(d.writes, func(t *tx) error { return t.putWorkflow(w, settings, new(int64)) })
}

// PutCron is [Store.PutCron].
func (d *Deployment) PutCron(c *Cron, next func(old *Cron) NextInstant) {
	d.touch(Key{KindCron, c.Name})
	d.writes = append(d.writes, func(t *tx) error {
		_, err := t.putCron(c, next)
		return err
	})
}

// PutHook is [Store.PutHook].
func (d *Deployment) PutHook(name, definition string) {
	d.writes = append(d.writes, func(t *tx) error { t.putHook(name, definition); return nil })
}

// tables has the table of each kind.
var tables = map[Kind]string{KindTask: "tasks", KindWorkflow: "workflows", KindCron: "crons", KindHook: "hooks"}

// Own gives a project a definition that exists, or has been put above.
func (d *Deployment) Own(key Key, project string) {
	d.touch(key)
	d.queue(`UPDATE `+tables[key.Kind]+` SET project = ? WHERE name = ?`, project, key.Name)
}

// Delete removes a definition.
func (d *Deployment) Delete(key Key) {
	d.touch(key)
	d.prunes = d.prunes || key.Kind == KindTask || key.Kind == KindWorkflow
	d.queue(`DELETE FROM `+tables[key.Kind]+` WHERE name = ?`, key.Name)
}

// Deploy stores all of a deployment at one revision, or none of it.
func (s *Store) Deploy(ctx context.Context, d *Deployment) error {
	if len(d.writes) == 0 {
		return s.ConfirmReads()
	}
	return s.writeSealed(ctx, func(t *tx) error {
		locks := slices.Clone(d.locks)
		for _, lane := range d.lanes {
			locks = append(locks, laneLock(lane))
		}
		t.dialect.lock(t, locks) // All at once, so that they are taken in the order in which steps take them.
		for _, lane := range d.lanes {
			t.unblockAll(lane)
		}
		t.revise()
		if err := t.checkUnchanged(d); err != nil {
			return err
		}
		for _, write := range d.writes {
			if err := write(t); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *tx) checkUnchanged(d *Deployment) error {
	var (
		revision int64
		live     []Code
	)
	err := t.get(&revision, `SELECT `+selectRevision)
	if err == nil && d.prunes {
		err = t.selectAll(&live, selectLiveCode)
	}
	isNew := func(code Code) bool { return !slices.Contains(d.Live, code) }
	if err == nil && (revision != d.Revision+1 || slices.ContainsFunc(live, isNew)) {
		return ErrRedefined
	}
	return err
}
