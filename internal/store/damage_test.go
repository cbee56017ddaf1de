package store_test

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/values"
)

// bytesLiteral is SQL for the bytes with these hex digits.
func bytesLiteral(digits string) string {
	if onPostgres {
		return `'\x` + digits + `'`
	}
	return `x'` + digits + `'`
}

func TestNoReadGivesAValueThatHasChanged(t *testing.T) {
	t.Parallel()
	s, ctx := open(t), t.Context()
	large := `"` + strings.Repeat("x", 300<<10) + `"`
	create(t, s, newRun("small")).complete(`1`, epoch)
	create(t, s, newRun("large")).complete(large, epoch)
	create(t, s, newRun("lost")).complete(large+" ", epoch)
	create(t, s, newRun("outline")).complete(`1`, epoch)
	fork := newRun("fork")
	fork.Twins = []journal.Twin{{Number: 1, Output: raw(`1`)}}
	create(t, s, fork)
	send(t, s, &store.Delivery{Message: journal.Message{Type: "go", Payload: raw(`1`), ReceivedAt: epoch}})
	_, err := s.PutCron(ctx, &store.Cron{Name: "c", Input: json.RawMessage(`1`)},
		func(*store.Cron) store.NextInstant { return store.NextInstant{} })
	require.NoError(t, err)
	version := "src:" + journal.Digest("1")[:16]
	_, err = s.PutWorkflow(ctx, store.Workflow{Name: "w", CodeVersion: version, Source: "1", CreatedAt: epoch}, "")
	require.NoError(t, err)
	require.NoError(t, s.Ready(ctx))

	changed := values.Seal([]byte(`1`))
	changed[1] = '2'
	two := bytesLiteral(hex.EncodeToString(changed))
	store.Exec(t, s, `
		UPDATE journal SET inline = `+two+` WHERE run_id = 'small' AND last_seq = 2;
		UPDATE journal SET events = `+two+` WHERE run_id = 'outline' AND last_seq = 2;
		DELETE FROM blob_pieces WHERE hash IN (SELECT hash FROM blob_refs WHERE run_id = 'lost');
		UPDATE blob_pieces SET data = `+two+`; UPDATE twins SET data = `+two+`; UPDATE inbox SET data = `+two+`;
		UPDATE crons SET data = `+two+`; UPDATE workflow_versions SET source = `+two)

	damaged := func(_ any, err error) {
		t.Helper()
		requireRefusal(t, err, journal.Damaged, store.DamagedError)
	}
	for _, id := range []string{"small", "large", "lost", "outline"} {
		// A read may leave a value in the store, and loading that must then fail.
		result := func(run journal.Run, err error) error { return cmp.Or(err, s.LoadValues(ctx, &run.Result)) }
		last := func(events []journal.Event, err error) error {
			if err != nil {
				return err
			}
			return s.LoadValues(ctx, &events[1].Value)
		}
		damaged(nil, result(s.Run(ctx, id)))
		damaged(nil, result(s.Latest(ctx, id)))
		started, err := s.FindStarted(ctx, "", "", id)
		damaged(nil, result(started.Run, err))
		damaged(nil, last(s.Journal(ctx, id)))
		damaged(nil, last(s.Outline(ctx, id)))
		events, _, err := s.Events(ctx, id, 0, 10)
		damaged(nil, last(events, err))
	}
	damaged(s.Twins(ctx, "fork"))
	damaged(s.NextMessage(ctx, "fork", &journal.Wait{Types: []string{"go"}}, nil))
	damaged(s.Cron(ctx, "c"))
	damaged(s.Crons(ctx))
	damaged(s.WorkflowVersion(ctx, "w", version))
	damaged(nil, s.Ready(ctx))

	store.Exec(t, s, `DELETE FROM settings WHERE name = 'revision'`) // These tests' steps know of none.
	create(t, s, newRun("again")).complete(large, epoch)
	for _, id := range []string{"again", "large"} {
		run, err := s.Run(ctx, id)
		require.NoError(t, err, "a whole copy of a value replaces the damaged one")
		require.Equal(t, large, text(t, s, run.Result))
	}
}
