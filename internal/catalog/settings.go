package catalog

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
)

var noSettings flow.Workflow

// Settings returns a workflow's, which the caller must not change. They are zero if there is no such workflow.
func (c *Catalog) Settings(workflow string) *flow.Workflow {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return cmp.Or(c.settings[workflow], &noSettings)
}

// Limits returns those of a lane's task or workflow.
func (c *Catalog) Limits(lane journal.Lane) flow.Limits {
	if lane.State == journal.WorkQueued {
		return c.Settings(lane.Name).Limits
	}
	task, _ := c.Task(lane.Name)
	return task.Limits()
}

// redefine calls edit, which changes what is in memory. edit gives the tasks that it has changed, and the workflows
// whose settings it has.
func (c *Catalog) redefine(ctx context.Context, edit func() []journal.Lane) {
	c.mu.Lock()
	changed := edit()
	if len(changed) > 0 {
		c.options.Store.Redefined()
	}
	c.mu.Unlock()
	for _, lanes := range changed {
		// The change's own transaction has done the same, so a failure matters only to a lane that filled up since.
		_ = c.options.Store.Unblock(context.WithoutCancel(ctx), lanes)
	}
	c.changed()
}

// taskChange and settingsChange give the results of such an edit. A definition that is gone is nil.
func taskChange(name string, old, task *Task) []journal.Lane {
	if old == nil || reflect.DeepEqual(old, task) {
		return nil
	}
	return []journal.Lane{journal.CallLane(name, "")}
}

func settingsChange(name string, old, settings *flow.Workflow) []journal.Lane {
	if reflect.DeepEqual(cmp.Or(old, &noSettings), cmp.Or(settings, &noSettings)) {
		return nil
	}
	return []journal.Lane{journal.RunLane(name, "")}
}

// CheckSettings refuses a workflow's settings that are out of bounds, or that conflict. Its failure handler must exist,
// or be among the workflows that are coming.
func (c *Catalog) CheckSettings(s *flow.Workflow, coming []string) error {
	err := cmp.Or(c.checkLane(s.Lane), checkLimits(&s.Limits, "runs"), checkOptionalSeconds("deadline", s.Deadline),
		checkChoice("when_full", string(cmp.Or(s.WhenFull, flow.WhenFullQueue)), "queue", "join", "reject", "replace"),
		c.checkOnFailure(s.OnFailure, coming))
	switch debounce, batch := s.Debounce, s.Batch; {
	case err != nil:
		return err
	case debounce != nil && batch != nil:
		return invalid("debounce keeps only the latest input and batch keeps them all, so give only one of the two")
	case s.Merges() && s.ActsWhenFull():
		return invalid("with debounce or batch, starts share a queued run, so when_full cannot be %q; leave it out",
			s.WhenFull)
	case debounce != nil && debounce.MaxWait != 0 && debounce.MaxWait < debounce.Period:
		return invalid("debounce.max_wait is less than debounce.period, so no quiet would ever be waited for; raise it")
	case debounce != nil:
		return cmp.Or(checkSeconds("debounce.period", debounce.Period),
			checkOptionalSeconds("debounce.max_wait", debounce.MaxWait), checkDeadline(s, "debounce.period", debounce.Period))
	case batch != nil && (batch.Size < 1 || batch.Size > flow.MaxMerged):
		return invalid("batch.size must be from 1 to %d", flow.MaxMerged)
	case batch != nil:
		return cmp.Or(checkSeconds("batch.period", batch.Period), checkDeadline(s, "batch.period", batch.Period))
	}
	return nil
}

func (c *Catalog) checkOnFailure(workflow string, coming []string) error {
	if _, exists := c.Newest(workflow); exists || workflow == "" || slices.Contains(coming, workflow) {
		return nil
	}
	if err := journal.CheckName("on_failure", workflow); err != nil {
		return err
	}
	return journal.Refuse(journal.Invalid, journal.UnknownWorkflowError,
		"on_failure: there is no workflow %[1]s; define it first, with PUT /v1/workflows/%[1]s", workflow)
}

func checkDeadline(s *flow.Workflow, field string, period float64) error {
	if s.Deadline > 0 && s.Deadline <= period {
		return invalid("deadline counts from the first start, so a run would fail while it waits out %s; raise it", field)
	}
	return nil
}

func (c *Catalog) checkTaskFlow(t *Task) error {
	limits := t.Limits()
	err := cmp.Or(c.checkLane(t.Lane), checkLimits(&limits, "attempts"), checkOptionalSeconds("retry_for", t.RetryFor))
	switch b := t.Breaker; {
	case err != nil || b == nil:
		return err
	case b.Failures < 1 || b.Failures > maxRetries:
		return invalid("breaker.failures must be from 1 to %d", maxRetries)
	case b.MaxHold > 0 && b.MaxHold < b.Cooldown:
		return invalid("breaker.max_hold is less than breaker.cooldown, so a call would fail before any probe; raise it")
	case b.MaxHold > 0 && b.MaxHold < t.RetryFor:
		return invalid("retry_for is more than breaker.max_hold, at which a call fails; raise that, or lower retry_for")
	default:
		return cmp.Or(checkSeconds("breaker.cooldown", b.Cooldown), checkSeconds("breaker.max_hold", b.MaxHold))
	}
}

func (c *Catalog) checkLane(template flow.Template) error {
	if template == "" {
		return nil
	}
	if err := c.options.Limits.CheckKey("lane", string(template)); err != nil {
		return err
	}
	names, err := template.Members()
	if err != nil {
		return invalid("lane %v", err)
	}
	if slices.ContainsFunc(names, c.options.Redactor.Matches) {
		return invalid("lane names a member that redaction hides, and a lane is shown to every reader; use an id instead")
	}
	return nil
}

func checkLimits(l *flow.Limits, what string) error {
	checkConcurrency := func(field string, n int) error {
		if n < 0 || n > maxConcurrency {
			return invalid("%s must be from 1 to %d, or left out", field, maxConcurrency)
		}
		return nil
	}
	checkRate := func(field string, rate float64) error {
		if rate == 0 || rate >= minRate && rate <= maxRate {
			return nil
		}
		return invalid("%s must be from %.5f to %d %s a second, or left out", field, minRate, maxRate, what)
	}
	return cmp.Or(checkConcurrency("concurrency", l.Concurrency), checkConcurrency("lane_concurrency", l.LaneConcurrency),
		checkRate("rate", l.Rate), checkRate("lane_rate", l.LaneRate))
}

func checkOptionalSeconds(field string, seconds float64) error {
	if seconds == 0 {
		return nil
	}
	return checkSeconds(field, seconds)
}
