package simulation

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/recovery"
	"github.com/satay-go/satay/internal/starts"
	"github.com/satay-go/satay/tests/workflowgen"
)

// payers fail whenever their payment does, and are retried until it goes through. They use the ledger's task.
func payers(s *simulation) {
	s.defineTask("pay", func(t *catalog.Task) { t.Retries = 0 })
	s.defineWorkflow("payer", workflowgen.Module(`
		ctx.setState("paying");
		const amount = await tasks.add(input);
		ctx.emit("amount", amount);
		await Promise.all([tasks.pay(amount), sleep(1).then(() => ctx.emit("late", true))]);
		ctx.setState("paid");
		await waitForEvent("y", {timeout: 2});
		return amount;`))
	s.planStart(starts.Request{Workflow: "payer", Input: []byte(`4`)}).result = `5`
}

func (r *run) isFailedPayer() bool {
	return r.workflow == "payer" && journal.Is[journal.WorkflowFailed](*r.last())
}

// retryAnyRun reports whether a failed payer matched.
func (s *simulation) retryAnyRun(matches func(*run) bool) bool {
	found := slices.DeleteFunc(slices.Clone(s.order), func(r *run) bool { return !r.isFailedPayer() || !matches(r) })
	if len(found) == 0 {
		return false
	}
	r, n, request := pick(s, found...), pick(s, s.nodes...), s.name("request")
	s.later(n, func() {
		n.requests.Go(func() {
			retry, _, err := n.Recovery.Retry(s.t.Context(), r.id, &recovery.RetryOptions{}, 0)
			n.arrive(request, func() {
				if !journal.Refused(err, journal.Unavailable) {
					require.NoError(s.t, err, "a retry of %s", r.id)
					require.True(s.t, r.retry != nil && r.retry.id == retry.ID, "%s is not the retry of %s", retry.ID, r.id)
					r.retryAcknowledged = true
				}
			})
		})
	})
	return true
}

// recordRetry gives a retry the calls that it has copied. Those that had not completed are queued again.
func (s *simulation) recordRetry(r, source *run) {
	require.Nil(s.t, source.retry, "%s is retried twice", source.id)
	source.retry, r.source, r.start, r.first = r, source, source.start, source.first
	r.first.toldPaused = false
	open := outstanding(r.events)
	for _, e := range r.events {
		b, ok := e.Body.(journal.TaskScheduled)
		if !ok {
			continue
		}
		was := s.calls[callID{source.id, b.Identity}]
		require.Equal(s.t, was.scheduled.IdempotencyKey, b.IdempotencyKey, "the key of %s in %s", b.Identity, r.id)
		c := *was
		s.calls[callID{r.id, b.Identity}], c.last, c.failures = &c, nil, 0
		if row, unfinished := open.rows[b.Identity]; unfinished {
			require.False(s.t, was.completed, "%s would do %s again", r.id, b.Identity)
			s.enqueue(r, b.Identity, c.lane(), row.DueAt)
		}
	}
	s.note(runRetried)
}

// effectsOf gives the counter of a call in a run or those that it retries, or else a new one.
func (s *simulation) effectsOf(r *run, identity string) *int {
	for ; r != nil; r = r.source {
		if c := s.calls[callID{r.id, identity}]; c != nil {
			return c.effects
		}
	}
	return new(int)
}

// checkPaidOnce expects a payer and all its retries to have used one key for each of the two calls.
func checkPaidOnce(s *simulation) {
	keys := map[*run][]string{}
	for id, c := range s.calls {
		if r := s.runs[id.runID]; r.workflow == "payer" && !slices.Contains(keys[r.first], c.scheduled.IdempotencyKey) {
			keys[r.first] = append(keys[r.first], c.scheduled.IdempotencyKey)
		}
	}
	for r, used := range keys {
		require.Len(s.t, used, 2, "the keys of %s and its retries", r.id)
	}
}
