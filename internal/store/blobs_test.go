package store_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/values"
)

// threePieces gives a JSON string that is large enough to be staged.
func threePieces(letter string) string {
	return `"` + strings.Repeat(letter, 2*values.PieceBytes) + `"`
}

func withInput(id string, input journal.Value) *journal.NewRun {
	n := newRun(id)
	n.Events[0].Value = input
	return n
}

func inputOf(t *testing.T, s *store.Store, runID string) journal.Value {
	t.Helper()
	events, err := s.Journal(t.Context(), runID)
	require.NoError(t, err)
	return events[0].Value
}

// blobsAfterSweep sweeps as if the real clock had moved on, and counts the blobs that are left.
func blobsAfterSweep(t *testing.T, s *store.Store, later time.Duration) int {
	t.Helper()
	require.NoError(t, s.SweepBlobs(t.Context(), time.Now().Add(later)))
	return countBlobs(t, s)
}

func TestAStagedBlobIsSweptOnlyIfItsStepNeverCommits(t *testing.T) {
	t.Parallel()
	s := open(t)
	create(t, s, withInput("committed", raw(threePieces("a"))))
	store.Stage(t, s, firstStep(withInput("killed", raw(threePieces("b")))))
	require.ErrorIs(t, s.Commit(firstStep(withInput("committed", raw(threePieces("c"))))), store.ErrStale)

	require.Equal(t, 3, blobsAfterSweep(t, s, time.Minute), "their steps may still come")
	require.Equal(t, 1, blobsAfterSweep(t, s, time.Hour))

	require.Equal(t, threePieces("a"), text(t, s, inputOf(t, s, "committed")))
	require.Zero(t, store.CountRows(t, s, "loose_blobs"))
}

func TestABlobThatIsSweptBeforeItsCommitIsStagedAgain(t *testing.T) {
	t.Parallel()
	s := open(t)
	commit := store.Stage(t, s, firstStep(withInput("slow", raw(threePieces("a")))))
	require.Equal(t, 1, countBlobs(t, s))
	require.Zero(t, blobsAfterSweep(t, s, time.Hour))

	require.NoError(t, commit())

	require.Equal(t, 1, blobsAfterSweep(t, s, time.Hour))
	require.Equal(t, threePieces("a"), text(t, s, inputOf(t, s, "slow")))
}

func TestAForkSharesItsSourcesBlobsAndOutlivesIt(t *testing.T) {
	t.Parallel()
	s, ctx := open(t), t.Context()
	input, output, result := threePieces("a"), threePieces("b"), threePieces("c")
	source := create(t, s, withInput("source", raw(input)))
	source.step(journal.Change{Events: []journal.Event{
		{Body: journal.TaskScheduled{}, Value: raw(output + " ")}, {Body: journal.TaskCompleted{}, Value: raw(output)},
	}})
	source.complete(result, epoch)
	events, err := s.Journal(ctx, "source")
	require.NoError(t, err)
	forkOfSource := func(id string) *journal.NewRun {
		fork := withInput(id, events[0].Value)
		fork.Twins = []journal.Twin{{Number: 1, InputBlob: events[1].Value.Ref, Output: events[2].Value}}
		return fork
	}
	require.Nil(t, events[0].Value.Data, "the fork is given only references")

	fork := create(t, s, forkOfSource("fork"))
	require.Equal(t, 4, countBlobs(t, s))
	require.NoError(t, s.DeleteRun(ctx, "source"))

	require.Equal(t, 3, blobsAfterSweep(t, s, time.Hour))
	twins, err := s.Twins(ctx, "fork")
	require.NoError(t, err)
	require.Equal(t, input, text(t, s, inputOf(t, s, "fork")))
	require.Equal(t, output+" ", text(t, s, journal.Value{Ref: twins[0].InputBlob}))
	require.Equal(t, output, text(t, s, twins[0].Output))

	fork.complete(`1`, epoch)
	require.NoError(t, s.DeleteRun(ctx, "fork"))
	require.Zero(t, countBlobs(t, s))
	require.ErrorIs(t, s.Commit(firstStep(forkOfSource("late"))), store.ErrStale)
	requireRefusal(t, errorOf(s.Value(ctx, events[0].Value.Ref)), journal.NotFound, journal.UnknownRunError)
	require.NoError(t, s.Ready(ctx), "a deleted value is no damage")
}

func TestALargeMessageIsFreedHoweverItGoes(t *testing.T) {
	t.Parallel()
	s, ctx := open(t), t.Context()
	for _, payload := range []string{`"` + strings.Repeat("x", values.InlineBytes) + `"`, threePieces("a")} {
		for way, leave := range map[string]func(*handle){
			"consumed, and not recorded": func(run *handle) { run.step(closing(approval, run.next(approval))) },
			"consumed, and its run deleted": func(run *handle) {
				message := run.next(approval)
				change := closing(approval, message)
				change.Events = []journal.Event{{Body: journal.ExternalEventReceived{}, Value: message.Payload}}
				run.step(change)
				require.Equal(t, 1, blobsAfterSweep(t, s, time.Hour))
				run.complete(`1`, epoch)
				require.NoError(t, s.DeleteRun(ctx, run.id))
			},
			"unread when its run is deleted": func(run *handle) {
				run.complete(`1`, epoch)
				require.NoError(t, s.DeleteRun(ctx, run.id))
			},
			"unread when its chain expires": func(run *handle) {
				run.continueAs(newRun(run.id+"-next")).complete(`1`, epoch)
				batches(t, s)
			},
			"expired": func(*handle) { require.NoError(t, errorOf(s.ExpireMessages(ctx, epoch))) },
		} {
			run := create(t, s, newRun(journal.Digest(way, payload)[:8]))
			d := delivery(run.id, payload)
			if way == "expired" {
				d.RunID = ""
			}
			send(t, s, d)
			require.Equal(t, 1, blobsAfterSweep(t, s, time.Hour), way)
			require.Equal(t, payload, text(t, s, run.next(approval).Payload), way)

			leave(run)

			require.Zero(t, blobsAfterSweep(t, s, 0), way)
		}
	}
}

func TestARepeatedLargeMessageLeavesNoBlob(t *testing.T) {
	t.Parallel()
	s := open(t)
	for _, payload := range []string{`1`, strings.Repeat("1", 2*values.InlineBytes), threePieces("a")} {
		d := delivery("", payload)
		d.IdempotencyKey, d.Fingerprint = "once", "print"
		send(t, s, d)
	}

	require.Zero(t, blobsAfterSweep(t, s, time.Hour))
}

func TestAWaitThatEndsWhileMessagesExpireLeavesNoBlob(t *testing.T) {
	if onPostgres {
		t.Skip("the trigger that stands for another node is written for SQLite")
	}
	t.Parallel()
	s := open(t)
	create(t, s, newRun("a")).await(approval)
	awaited, unawaited := delivery("", threePieces("a")), delivery("", threePieces("b"))
	unawaited.Message.Key = "other"
	send(t, s, awaited)
	send(t, s, unawaited)
	require.Equal(t, 2, blobsAfterSweep(t, s, time.Hour))
	store.Exec(t, s, `CREATE TRIGGER other_node AFTER INSERT ON loose_blobs BEGIN DELETE FROM waits; END`)

	require.NoError(t, errorOf(s.ExpireMessages(t.Context(), epoch)))

	require.Equal(t, store.CountRows(t, s, "inbox"), blobsAfterSweep(t, s, 0))
}
