package views_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/views"
)

func verdicts(aID string, a history, bID string, b history) string {
	var words []string
	for _, row := range views.Compare(views.Side{RunID: aID, Events: a}, views.Side{RunID: bID, Events: b}) {
		words = append(words, row.Identity+"="+string(row.Verdict()))
	}
	return strings.Join(words, " ")
}

func TestRowsAreAlignedInBothRunsOrderAndJudgedByValue(t *testing.T) {
	t.Parallel()
	a, b := begun(), begun()
	b.call("first:0", "1", "1")
	a.call("t:0", `{"x":1,"y":"a"}`, "1")
	b.call("t:0", `{"y":"\u0061", "x":1}`, "1")
	a.call("mine:0", "1", "1")
	b.call("yours:0", "1", "1")
	a.call("t:1", "1", "9007199254740993")
	b.call("t:1", "1", "9007199254740992")
	a.call("t:2", "1", "1")
	b.call("t:2", "2", "1")
	for _, h := range []*history{&a, &b} {
		h.send("t:3", "1")
		h.note(journal.TaskFailed{Call: callOf("t:3"), Error: journal.Errorf("E", "same")})
		h.send("t:4", "1")
		h.note(journal.TaskFailed{Call: callOf("t:4"), Error: journal.Errorf("E", "%d", len(*h))})
		h.note(journal.EventWaitStarted{Identity: "@wait:go:0", EventType: "go"})
	}
	a.note(journal.TimerFired{Identity: "@wait:go:0"})
	b.record(journal.ExternalEventReceived{Identity: "@wait:go:0"}, "{}")
	b.call("last:0", "1", "1")

	require.Equal(t, "first:0=only_b t:0=same mine:0=only_a yours:0=only_b t:1=changed t:2=changed t:3=same "+
		"t:4=changed @wait:go:0=changed last:0=only_b", verdicts("a", a, "b", b))
}

func TestOnlyWhatCameFromTheOtherRunIsReused(t *testing.T) {
	t.Parallel()
	source := begun()
	for _, identity := range []string{"t:0", "t:1", "t:2", "t:3"} {
		source.call(identity, "1", "2")
	}
	fork := source.fork("source", 6) // t:1 is in flight
	fork.record(journal.TaskCompleted{Call: callOf("t:1"), Reused: true}, "2")
	fork.call("t:2", "1", "2")
	keep := len(fork)
	fork.call("t:3", "1", "3")
	const inherited = "t:0=reused t:1=reused t:2=same t:3=changed"
	require.Equal(t, inherited, verdicts("fork", fork, "source", source))
	require.Equal(t, inherited, verdicts("source", source, "fork", fork))

	const unrelated = "t:0=same t:1=same t:2=same t:3=changed"
	require.Equal(t, unrelated, verdicts("fork", fork, "third", source))
	namesake := slices.Clone(source)
	namesake[0].Time = namesake[0].Time.Add(time.Hour)
	require.Equal(t, unrelated, verdicts("fork", fork, "source", namesake))

	second := fork.fork("fork", keep)
	second.record(journal.TaskScheduled{Call: callOf("t:3")}, "1")
	second.record(journal.TaskCompleted{Call: callOf("t:3"), Reused: true}, "3")
	require.Equal(t, "t:0=reused t:1=reused t:2=reused t:3=reused", verdicts("second", second, "fork", fork))
	require.Equal(t, inherited, verdicts("second", second, "source", source))
}
