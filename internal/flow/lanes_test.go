package flow

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/journal"
)

func TestARateIsNeverPassedAndAllOfItCanBeUsed(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for _, rate := range []float64{0.1, 3, 7, 100, 5000} {
		limit, state, taken := Limit{Rate: rate}, State{}, 0
		for now := clock.Origin; taken < 20_000; {
			for range limit.Room(&state, now) {
				limit.Take(&state, now)
				taken++
			}
			allowed := rate * now.Sub(clock.Origin).Seconds()
			require.LessOrEqual(t, float64(taken), allowed+max(1, rate*burst.Seconds())+0.001, "rate %v", rate)
			if rate >= 100 { // Timers that are a little late lose nothing.
				require.GreaterOrEqual(t, float64(taken), allowed, "rate %v", rate)
			}
			require.True(t, limit.ReadyAt(&state).After(now))
			now = limit.ReadyAt(&state).Add(time.Duration(random.IntN(2000)) * time.Microsecond)
			require.Positive(t, limit.Room(&state, now))
		}
	}
}

func TestWorkGoesByPriorityAndThenByAgeButTheOldestIsNotStarved(t *testing.T) {
	t.Parallel()
	queue := []Rank{{Priority: 5}, {Priority: 3, Place: 1}}
	for place := range int64(50) {
		queue = append(queue, Rank{Priority: 1, Place: 2 + place})
	}
	itself := func(r Rank) Rank { return r }
	all := Order(queue, itself, 0, len(queue))
	require.Equal(t, queue[2], all[0])
	require.Equal(t, queue[0], all[OldestEvery-1])
	require.Equal(t, queue[1], all[2*OldestEvery-1])

	for served, want := range all {
		next := Order(queue, itself, served, 1)[0]
		require.Equal(t, want, next, "one at a time gives the same order")
		queue = slices.DeleteFunc(queue, func(r Rank) bool { return r == next })
	}
}

func TestLanesTakeTurns(t *testing.T) {
	t.Parallel()
	require.Equal(t, []int{1, 4, 5, 2, 6}, InTurns([][]int{{1, 2, 3}, {4}, {5, 6}}, 5))
}

func TestATemplateIsFilledFromTheInput(t *testing.T) {
	t.Parallel()
	input := []byte(`{"a": {"id": "é\u0041", "n": 12345678901234567890, "0": true}, "items": [{"sku": "x"}], "no": null}`)
	for template, want := range map[Template]string{
		"{a.id}": "éA", "t/{a.n}-{items.0.sku}": "t/12345678901234567890-x", "{a.0}": "true", "": "",
	} {
		lane, err := template.Fill(input)
		require.NoError(t, err)
		require.Equal(t, want, lane)
	}
	for template, want := range map[Template]string{
		"{a.ID}": "a.ID is missing", "{items.1.sku}": "is missing", "{no}": "no is null", "{a}": "is an object",
		"{a.id.more}": "is missing",
	} {
		_, err := template.Fill(input)
		require.ErrorContains(t, err, want)
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("{a.0}-{b}", `{"a":[1],"b":"x"}`)
	f.Fuzz(func(t *testing.T, template, input string) {
		if _, err := Template(template).Members(); err != nil {
			return
		}
		lane, err := Template(template).Fill([]byte(input))
		require.True(t, err != nil || lane != "", "work with a template never falls into the lane of work without one")
	})
}

// breakers is those of one task.
type breakers map[string]*State

func (b breakers) report(lane string, failed bool, earlier *Marks) (open bool) {
	for _, key := range []string{lane, journal.WholeKey} {
		if b[key] == nil {
			b[key] = &State{}
		}
	}
	limits := &Limits{Breaker: &Breaker{Failures: 3, Cooldown: 30, MaxHold: 600}}
	lanes := Lanes{Limits: limits, Key: journal.CallLane("t", lane), Lane: b[lane], Whole: b[journal.WholeKey]}
	return lanes.Report(&Report{Lane: lanes.Key, Failed: failed, Earlier: earlier}, clock.Origin)
}

func TestOneLanesOutageOpensOnlyItsOwnBreaker(t *testing.T) {
	t.Parallel()
	b := breakers{}
	require.False(t, b.report("a", true, nil))
	require.False(t, b.report("a", true, nil))
	require.True(t, b.report("a", true, nil))
	require.False(t, b.report("b", true, nil))
	require.False(t, b.report("a", false, nil))
	require.False(t, b["a"].Breaker.Open())
}

func TestFailuresInSeveralLanesOpenTheTasksBreaker(t *testing.T) {
	t.Parallel()
	b := breakers{}
	require.False(t, b.report("a", true, nil) || b.report("b", true, nil))
	require.True(t, b.report("c", true, nil))
	require.True(t, b.report("d", true, nil))
	b.report("e", false, nil)
	require.False(t, b.report("a", true, nil))
}

func TestOneBadInputDoesNotOpenABreakerOnceOthersHaveSucceeded(t *testing.T) {
	t.Parallel()
	b := breakers{}
	b.report("", true, nil)
	b.report("", false, nil)
	require.False(t, b.report("", true, &Marks{}))
	for range 10 {
		require.False(t, b.report("", true, &Marks{Latest: 1}))
	}
}

func TestADebouncedRunTakes10000Starts(t *testing.T) {
	t.Parallel()
	lanes := &Lanes{Lane: &State{}, Limits: &Limits{Debounce: &Debounce{Period: 1}}}
	start := func() Placement {
		return lanes.merge(&journal.NewRun{Run: journal.Run{ID: "r"}, Events: make([]journal.Event, 1)}, 0, time.Time{})
	}
	require.Equal(t, Queue, start().Action)
	for range 10_000 - 1 {
		require.Equal(t, Merge, start().Action)
	}
	require.Equal(t, Queue, start().Action)
}
