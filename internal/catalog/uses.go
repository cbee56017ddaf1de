package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
	"github.com/satay-go/satay/internal/script/callsites"
	"github.com/satay-go/satay/internal/store"
)

// uses is what a definition refers to.
type uses struct {
	// starts is a cron's or hook's workflow, or a workflow's failure handler.
	starts string
	// These are nil but for a workflow.
	workflow *Workflow
	sites    *callsites.Sites
}

func usesOf(w *Workflow, onFailure string) *uses {
	code, _ := script.SplitSourceMap(w.Source)
	return &uses{starts: onFailure, workflow: w, sites: callsites.Find(code)}
}

func (u *uses) mayUse(key store.Key) bool {
	return key == store.Key{Kind: store.KindWorkflow, Name: u.starts} ||
		u.sites != nil && u.sites.MayCall(callsites.Kind(key.Kind), key.Name)
}

// keepWhatIsUsed takes back the deletion of each task and workflow that a live run or a remaining definition may
// need, and gives the reasons.
func (d *Deployment) keepWhatIsUsed(ctx context.Context) (kept map[store.Key]string, err error) {
	c, kept := d.catalog, map[store.Key]string{}
	var unread []store.Key // definitions that remain, and whose own uses are still to be kept
	keep := func(reason string, used func(store.Key) bool) {
		for _, key := range sortedKeys(d.deleted) {
			if (key.Kind == store.KindTask || key.Kind == store.KindWorkflow) && used(key) {
				delete(d.deleted, key)
				kept[key], unread = reason, append(unread, key)
			}
		}
	}
	for _, key := range sortedKeys(d.owners) {
		if !d.listed[key] && !d.deleted[key] {
			unread = append(unread, key)
		}
	}
	keep("--on-failure names it", (&uses{starts: d.scope.OnFailure}).mayUse)
	if d.changes.Live, err = c.options.Store.LiveCode(ctx); err != nil {
		return nil, err
	}
	for _, code := range d.changes.Live {
		w, err := c.options.Store.WorkflowVersion(ctx, code.Workflow, code.Version)
		if err != nil {
			return nil, err
		}
		keep("it has live runs", (&uses{starts: code.Workflow}).mayUse) // They need its settings, and may continue as new.
		keep("live runs of "+code.Workflow+" call it", usesOf(&w, "").mayUse)
	}
	for _, user := range sortedKeys(d.uses) {
		// A listed definition that surely needs what the project no longer has is a mistake, which CheckUses reports.
		u := d.uses[user]
		keep("workflow "+user.Name+" may call it", func(key store.Key) bool {
			return u.sites != nil && u.sites.MayCall(callsites.Kind(key.Kind), key.Name) &&
				!slices.ContainsFunc(u.sites.Calls, func(call callsites.Call) bool { return !call.Guarded && keyOf(call) == key })
		})
	}
	for i := 0; i < len(unread) && len(d.deleted) > 0; i++ {
		u, err := c.storedUses(ctx, unread[i])
		if err != nil {
			return nil, err
		}
		keep(fmt.Sprintf("%s %s uses it", unread[i].Kind, unread[i].Name), u.mayUse)
	}
	return kept, nil
}

func (c *Catalog) storedUses(ctx context.Context, key store.Key) (*uses, error) {
	switch key.Kind {
	case store.KindWorkflow:
		w, err := c.Workflow(ctx, key.Name)
		return usesOf(&w, c.Settings(key.Name).OnFailure), err
	case store.KindCron:
		cron, err := c.Cron(ctx, key.Name)
		return &uses{starts: cron.Workflow}, err
	case store.KindHook:
		if hook := c.Hook(key.Name); hook != nil {
			return &uses{starts: hook.Workflow}, nil
		}
	case store.KindTask:
	}
	return &uses{}, nil
}

func keyOf(call callsites.Call) store.Key {
	return store.Key{Kind: store.Kind(call.Kind), Name: call.Name}
}

// maxDoubts bounds the doubts about one workflow.
const maxDoubts = 20

// CheckUses refuses a definition that needs a task or workflow which will not exist. Where a workflow's code may be
// ready for that, it gives a doubt instead.
func (d *Deployment) CheckUses(key store.Key) (doubts []string, err error) {
	u := d.uses[key]
	if u == nil {
		return nil, nil
	}
	if started := (store.Key{Kind: store.KindWorkflow, Name: u.starts}); d.deleted[started] {
		return nil, d.missing("", started)
	}
	if u.sites == nil {
		return nil, nil
	}
	for _, call := range u.sites.Calls {
		called := keyOf(call)
		_, exists := d.owners[called]
		if d.listed[called] || exists && !d.deleted[called] || call.Guarded && len(doubts) == maxDoubts {
			continue
		}
		place := "steps: "
		if u.workflow.Steps == nil {
			place = script.Place(u.workflow.Source, call.Offset)
		}
		if !call.Guarded {
			return doubts, d.missing(place, called)
		}
		doubts = append(doubts, d.missing(place, called).Detail)
	}
	return doubts, nil
}

func (d *Deployment) missing(place string, key store.Key) *journal.Refusal {
	code, advice := journal.UnknownTaskError, "define it, or correct the name"
	if key.Kind == store.KindWorkflow {
		code = journal.UnknownWorkflowError
	}
	if d.deleted[key] {
		return journal.Refuse(journal.Invalid, code, "%spruning would delete the %s %s, which this uses; list it again",
			place, key.Kind, key.Name)
	}
	return journal.Refuse(journal.Invalid, code, "%sthere is no %s %.128s; %s", place, key.Kind, key.Name, advice)
}
