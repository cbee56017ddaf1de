package tests

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// outageWriter writes workflows whose result does not depend on the order of their outcomes, and which fail if any call
// of task a or b does. Task c always declines, and the workflow gets past that.
type outageWriter struct {
	random *rand.Rand
	sites  int
	events []string // the keys that the workflow waits for
}

// promise writes an expression. items are the values that the variable n, which tells map items apart, takes there.
func (w *outageWriter) promise(depth int, items []int) string {
	w.sites++
	id, kinds := fmt.Sprintf("%d000 + n", w.sites), 13
	if depth >= 3 {
		kinds = 7
	}
	two := func() string { return w.promise(depth+1, items) + ", " + w.promise(depth+1, items) }
	const rethrow = `.then((all) => all.map((one) => { if (one instanceof Error) throw one; return one }))`
	switch kind := w.random.IntN(kinds); kind {
	case 0:
		return "tasks.a(" + id + ")"
	case 1:
		return "tasks.b(" + id + ", { key: " + id + " })"
	case 2:
		return "tasks.a({ n: " + id + ", at: new Date(), id: crypto.randomUUID() }).then((made) => made.n)"
	case 3:
		return "ctx.workflows.child(" + id + ")"
	case 4:
		return "ctx.sleep(10).then(() => tasks.b(" + id + "))"
	case 5:
		return "tasks.c(" + id + ").catch(() => ctx.sleep(3))"
	case 6:
		for _, n := range items {
			w.events = append(w.events, fmt.Sprint(w.sites*1000+n))
		}
		return `ctx.waitForEvent("e", { key: ` + id + ` })`
	case 7, 8:
		return fmt.Sprintf("(async () => [await %s, await %s])()", w.promise(depth+1, items), w.promise(depth+1, items))
	case 9:
		return "Promise.all([" + two() + "])"
	case 10:
		return "Promise.allSettled([" + two() + "]).then((all) => all.map((one) => one.reason ?? one.value))" + rethrow
	default:
		var inner []int
		for _, n := range items {
			inner = append(inner, n*10+1, n*10+2, n*10+3)
		}
		return fmt.Sprintf("ctx.map((n) => %s, [1, 2, 3].map((i) => n * 10 + i), "+
			"{ key: String, concurrency: %d, collect: %t })%s",
			w.promise(depth+1, inner), 1+w.random.IntN(3), kind == 11, rethrow)
	}
}

// outageRun plays one workflow and its retries.
type outageRun struct {
	*stage
	random    *rand.Rand
	first     int             // its first request, among the handler's
	unsent    []string        // the keys of the events that are still to be sent
	completed map[string]bool // the calls, by name, whose results the service has acknowledged
}

// playOut lets things happen at random until the run ends. One call in so many fails, or with 0 none does.
func (o *outageRun) playOut(failOneIn int) {
	for moves := 0; o.Run(o.runID).FinishedAt.IsZero(); moves++ {
		require.Less(o.t, moves, 2000, "the run never ends")
		switch open, luck := o.unanswered(), o.random.IntN(20); {
		case failOneIn > 0 && luck == 0:
			o.Cancel(o.runID)
		case len(o.unsent) > 0 && (luck < 4 || len(open) == 0 && luck < 12):
			o.Send(o.runID, "e", o.unsent[0], `"key":"`+o.unsent[0]+`"`)
			o.unsent = o.unsent[1:]
		case len(open) == 0 || luck < 6:
			o.Advance(4)
		default:
			r := open[o.random.IntN(len(open))]
			require.False(o.t, o.completed[callName(r)], "%s had completed, and was sent again", callName(r))
			ok := !strings.HasPrefix(callName(r), "c ") && (failOneIn == 0 || o.random.IntN(failOneIn) > 0)
			o.answer(r, ok)
			o.completed[callName(r)] = ok
		}
		o.rest()
	}
}

// SATAY_TEST_PROGRAMS sets how many workflows are tried.
func TestRetriesAfterRandomOutagesGiveTheResultOfNone(t *testing.T) {
	t.Parallel()
	random, s := harness.Random(t), newStage(t, "a", "b", "c")
	s.PutWorkflow("child", script(`return [await tasks.a(input), await tasks.b({ n: input, at: Date.now() })][0]`))
	retries, forced, history := 0, 0, ""
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(history)
		}
	})
	for range harness.Setting(t, "SATAY_TEST_PROGRAMS", volume(8)+1) {
		w := &outageWriter{random: random}
		first, second := w.promise(0, []int{0}), w.promise(0, []int{0})
		source := script("const n = 0;\nreturn [await " + first + ",\nawait " + second + "];")
		s.PutWorkflow("program", source)
		play := func(failOneIn int) *outageRun {
			o := &outageRun{s, random, s.handler.Count(), slices.Clone(w.events), map[string]bool{}}
			random.Shuffle(len(o.unsent), func(i, j int) { o.unsent[i], o.unsent[j] = o.unsent[j], o.unsent[i] })
			s.begin("program", "null")
			o.playOut(failOneIn)
			return o
		}
		play(0)
		want := s.outcome()
		o := play(3)
		history = source
		for round := 0; s.Run(s.runID).Status != "completed"; round++ {
			history += s.Timeline(s.runID)
			require.Less(t, round, 20)
			body := ""
			if retries++; s.Post("/v1/runs/"+s.runID+"/retry", `{"dry_run":true}`).Status == http.StatusConflict {
				body, forced = `{"force":true}`, forced+1
			}
			s.retry(body)
			s.rest()
			failOneIn := 4 * random.IntN(2)
			if o.playOut(failOneIn); s.Run(s.runID).Status == "completed" {
				s.requireSentAsPlanned()
			}
		}
		require.Equal(t, want, s.outcome(), source)
		keys := map[string]string{}
		for _, r := range s.handler.Requests()[o.first:] {
			if key, seen := keys[callName(r)]; seen {
				require.Equal(t, key, r.Key(), "%s was sent under two keys", callName(r))
			}
			keys[callName(r)] = r.Key()
		}
	}
	t.Logf("%d retries, of which %d needed force", retries, forced)
}
