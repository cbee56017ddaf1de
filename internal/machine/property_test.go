package machine_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/recovery"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/script"
	"github.com/satay-go/satay/tests/workflowgen"
)

// manner is a way of driving machines, which must make no difference to any journal.
type manner struct{ forgets, batches, holdsBack bool }

// world is what one case is made of. Its seed decides all that happens to the runs.
type world struct {
	main, middle, leaf string
	seed               uint64
	redact             bool
	maxEvents          int
}

// TestRandomWorkflows plays each case in several manners. Every step is audited, and every case has forks and retries.
// -rapid.seed and -rapid.checks look further.
func TestRandomWorkflows(t *testing.T) {
	t.Parallel()
	sandbox := newSandbox(t)
	rapid.Check(t, func(t *rapid.T) {
		w := world{
			main:   workflowgen.Draw(t, 2, "middle", "leaf"),
			middle: workflowgen.Draw(t, 1, "leaf"),
			leaf:   workflowgen.Draw(t, 0),
			seed:   rapid.Uint64().Draw(t, "seed"), redact: rapid.Bool().Draw(t, "redact"),
			maxEvents: rapid.SampledFrom([]int{1000, 1000, 1000, 1000, 1000, 15}).Draw(t, "max events"),
		}
		t.Logf("main:\n%s\nmiddle:\n%s\nleaf:\n%s", w.main, w.middle, w.leaf)
		want := w.play(t, sandbox, manner{})
		for _, m := range []manner{{forgets: true}, {batches: true}, {holdsBack: true}, {true, true, true}} {
			require.Equal(t, want, w.play(t, sandbox, m), "%+v", m)
		}
	})
}

// later is the policy of the task that answers by callback.
var later = machine.Policy{Retries: 1, BackoffBase: 1, BackoffCap: 60, Timeout: 12, HeartbeatTimeout: 5}

// game is one case in one manner.
type game struct {
	*service
	manner
	// fate makes the choices that are the same in every manner, and whim those that are not.
	fate, whim *rand.Rand
}

func (w *world) begin(t require.TestingT, sandbox *script.Sandbox, m manner) *game {
	g := &game{newService(t, sandbox), m, rand.New(rand.NewPCG(w.seed, 1)), rand.New(rand.NewPCG(w.seed, 2))}
	g.config.Limits.Events = w.maxEvents
	if w.redact {
		g.config.Values.Scrub = redaction.New(redaction.DefaultPatterns, nil)
	}
	g.tasks["once"] = machine.Policy{SideEffect: true, Idempotent: true}
	g.tasks["thrice"] = machine.Policy{Retries: 2, BackoffBase: 1, BackoffCap: 60}
	g.tasks["later"] = later
	g.deploy("main", w.main)
	g.deploy("middle", w.middle)
	g.deploy("leaf", w.leaf)
	g.admit = func(string) bool { return g.fate.IntN(5) > 0 }
	g.forget = func() bool { return m.forgets && (m == manner{forgets: true} || g.whim.IntN(2) == 0) }
	return g
}

// play runs the main workflow, then forks and retries it and its forks, and returns all that was stored and logged.
func (w *world) play(t require.TestingT, sandbox *script.Sandbox, m manner) string {
	g := w.begin(t, sandbox, m)
	defer g.close()
	family := []*run{g.start("first", &machine.Start{Workflow: "main", Input: []byte(`{"token":"` + secret + `"}`)})}
	g.playOut()
	for i := range 6 {
		id, source := fmt.Sprint("fork", i), family[g.fate.IntN(len(family))]
		var next *run
		if i%3 == 2 {
			next = g.playRetry(id, source)
		} else {
			flags := (i - i/3 + int(w.seed%4)) % 4
			if g.fate.IntN(4) == 0 {
				flags |= 4
			}
			next = g.playFork(id, source, 1+g.fate.IntN(len(source.events)-1), flags)
		}
		if next != nil {
			family = append(family, next)
		}
	}
	stored := g.dump()
	if w.redact {
		require.NotContains(t, stored, secret)
	}
	return stored
}

// allowed reports whether a cut was accepted, and fails if it was refused for no good reason.
func (g *game) allowed(err error, source *run, keep int) bool {
	if err == nil || keep+2 > g.config.Limits.Events {
		return err == nil
	}
	require.ErrorContains(g.t, err, "nothing would be left to run")
	require.Equal(g.t, journal.Completed, source.Status)
	return false
}

// playFork takes flags whose bits are reuse_results, reuse_keys and another input.
func (g *game) playFork(id string, source *run, keep, flags int) *run {
	before := g.dumpRun(source)
	plan := recovery.Fork{Keep: keep, ReuseResults: flags&1 != 0, ReuseKeys: flags&2 != 0}
	if flags&4 != 0 {
		plan.Input = []byte(`"again"`)
	}
	fork, err := g.fork(id, source, plan)
	if refusal, ok := errors.AsType[*journal.Refusal](err); ok && plan.Input != nil &&
		refusal.Code == journal.NondeterminismError {
		return nil // Another input may ask for other things, as long as that is found before the fork exists.
	}
	if g.allowed(err, source, keep) {
		g.playOut()
	}
	require.Equal(g.t, before, g.dumpRun(source), "the source never changes")
	return fork
}

func (g *game) playRetry(id string, source *run) *run {
	retry, err := g.retry(id, source)
	if g.allowed(err, source, len(source.events)-1) {
		g.playOut()
		g.checkRetry(source, retry)
	}
	return retry
}

// checkRetry holds each call of a retry against the calls of its source that it could be the twin of.
func (g *game) checkRetry(source, retry *run) {
	completed, sent, carried := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, e := range eventsOf[journal.TaskCompleted](source) {
		completed[e.body.Identity] = true
	}
	for _, attempt := range retry.sent {
		sent[attempt.Call] = true
	}
	for _, call := range eventsOf[journal.TaskScheduled](retry) {
		p := &call.body
		var firstKeys []string
		for _, old := range eventsOf[journal.TaskScheduled](source) {
			key, sameInput := old.body.IdempotencyKey, old.value == call.value
			if old.body.TaskName == p.TaskName && old.body.Key == p.Key && (p.Key != "" || sameInput) && !carried[key] {
				firstKeys = append(firstKeys, key)
			}
			if key == p.IdempotencyKey && sameInput && completed[old.body.Identity] && !p.InputRedacted {
				require.False(g.t, sent[p.Identity], "%s had completed, and %s sent it again", p.Identity, retry.ID)
			}
		}
		// An item's own twin comes first, and may be one that the source inherited and never got to.
		if len(firstKeys) > 0 && (p.Item == "" || len(source.twins) == 0) {
			require.Contains(g.t, firstKeys, p.IdempotencyKey, "%s of %s has a new key", p.Identity, retry.ID)
		}
		carried[p.IdempotencyKey] = true
	}
}

// event is one whose body's type is known.
type event[B journal.Body] struct {
	body  B
	value string
}

func eventsOf[B journal.Body](r *run) (found []event[B]) {
	for i := range r.events {
		if body, ok := r.events[i].Body.(B); ok {
			found = append(found, event[B]{body, string(r.events[i].Value.Data)})
		}
	}
	return found
}

// playOut lets things happen at random until every run has ended.
func (g *game) playOut() {
	for moves := 0; ; moves++ {
		live := slices.DeleteFunc(slices.Clone(g.order), func(r *run) bool { return r.Status.Terminal() })
		if len(live) == 0 {
			return
		}
		require.Less(g.t, moves, 100_000, "run %s never ends", live[0].ID)
		g.move(live[g.fate.IntN(len(live))])
	}
}

func (g *game) move(r *run) {
	inputs := g.offers(r)
	switch luck := g.fate.IntN(100); {
	case len(r.cancels) > 0:
		g.step(r, inputs...)
	case luck == 0:
		g.step(r, cancel("by chance"))
	case luck < 5:
		g.deliver(r, []input{g.crash(r)})
	case luck < 9:
		g.deliver(r, []input{requestCancel(gently)})
	case luck < 20:
		g.now = g.now.Add(time.Duration(g.fate.IntN(8000)) * time.Millisecond)
	case luck < 30:
		g.send(r, []string{"x", "y"}[g.fate.IntN(2)], []string{"", "", "k"}[g.fate.IntN(3)], g.value())
	default:
		for _, call := range sortedKeys(r.requests) {
			attempt, outcome := r.requests[call], g.outcome()
			if attempt.Identity.Name == "later" && g.fate.IntN(4) > 0 {
				outcome = &journal.Outcome{Accepted: true}
			}
			inputs = append(inputs, g.finish(r, attempt, outcome))
		}
		// Rows are also offered early, late and twice.
		for _, item := range sortedKeys(r.waits) {
			inputs = append(inputs, g.wake(r, item))
		}
		if len(r.sent) > 0 {
			old := r.sent[g.fate.IntN(len(r.sent))]
			if r.requests[old.Call].Number != old.Number {
				inputs = append(inputs, given(machine.AttemptEnded{AttemptID: old.AttemptID, Outcome: &journal.Outcome{}}))
			}
		}
		for _, attempt := range r.sent {
			if _, open := r.rows[attempt.Call]; attempt.Identity.Name == "later" && (open || g.fate.IntN(8) == 0) {
				inputs = append(inputs, g.callBack(r, g.callback(&attempt)))
			}
		}
		g.fate.Shuffle(len(inputs), func(i, j int) { inputs[i], inputs[j] = inputs[j], inputs[i] })
		g.deliver(r, inputs[:min(len(inputs), 1+g.fate.IntN(4))])
	}
}

func (g *game) value() string {
	return []string{`1`, `"two"`, `null`, `{"api_key":"` + secret + `"}`, fmt.Sprint(g.fate.IntN(100))}[g.fate.IntN(5)]
}

func (g *game) outcome() *journal.Outcome {
	usage := []byte("[" + g.value() + "]")
	if g.fate.IntN(4) > 0 {
		return &journal.Outcome{Result: []byte(g.value()), Usage: usage}
	}
	return &journal.Outcome{
		Error: &journal.Error{Type: "Declined", Message: "no"}, Status: 500, Body: []byte(g.value()), Usage: usage,
		Final: g.fate.IntN(5) == 0, RetryAfter: time.Duration(g.fate.IntN(3)) * time.Second,
	}
}

func (g *game) callback(a *machine.Attempt) *journal.Callback {
	if g.fate.IntN(2) == 0 {
		return &journal.Callback{Identity: a.Call, Heartbeat: true}
	}
	o := g.outcome()
	return &journal.Callback{
		Identity: a.Call, Attempt: a.Number, Result: o.Result, Error: o.Error, Usage: o.Usage, Final: o.Final,
	}
}

// deliver gives a run inputs that were all ready at the same time, in the game's manner.
func (g *game) deliver(r *run, inputs []input) {
	held := false
	for len(inputs) > 0 {
		n := 1
		if g.batches {
			n += g.whim.IntN(len(inputs))
		}
		batch := slices.Clone(inputs[:n])
		if g.holdsBack && !r.behind() {
			batch[n-1], held = unseen(batch[n-1]), true
		}
		g.step(r, batch...)
		// Code that is behind catches up by itself at the next input.
		if inputs = inputs[n:]; held && (len(inputs) == 0 || g.whim.IntN(2) == 0) {
			g.step(r, advance)
		}
	}
}

func (g *game) dump() string {
	var out strings.Builder
	for _, r := range g.order {
		out.WriteString(g.dumpRun(r))
		if r.Error != nil {
			require.NotEqual(g.t, journal.NondeterminismError, r.Error.Type, "run %s: %s", r.ID, r.Error.Message)
			require.NotContains(g.t, []string{"TypeError", "ReferenceError"}, r.Error.Type, r.Error.Message)
		}
		keys := map[string]bool{}
		for _, call := range eventsOf[journal.TaskScheduled](r) {
			require.False(g.t, keys[call.body.IdempotencyKey], "two calls of run %s share a key", r.ID)
			keys[call.body.IdempotencyKey] = true
		}
	}
	return out.String()
}

func (g *game) dumpRun(r *run) string {
	var out strings.Builder
	fmt.Fprintln(&out, r.ID, r.Status, r.Warnings, r.logs)
	for i := range r.events {
		fmt.Fprintln(&out, publicForm(g.t, &r.events[i]))
	}
	for _, twin := range r.twins {
		fmt.Fprintf(&out, "twin %s %s\n", twin.Identity, twin.Output.Data)
	}
	return out.String()
}
