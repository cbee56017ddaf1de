package store_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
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
	create(t, s, opening("small")).complete(`1`, epoch)
	create(t, s, opening("large")).complete(large, epoch)
	create(t, s, opening("lost")).complete(large+" ", epoch)
	create(t, s, opening("released")).complete(`1`, epoch)
	fork := opening("fork")
	fork.Twins = []journal.Twin{{Number: 1, Output: json.RawMessage(`1`)}}
	create(t, s, fork)
	_, _, err := s.Send(&store.Delivery{Event: journal.Sent{Type: "go", Payload: json.RawMessage(`1`)}, Now: epoch})
	require.NoError(t, err)
	_, err = s.PutCron(ctx, &store.Cron{Name: "c", Input: json.RawMessage(`1`)},
		func(*store.Cron) store.NextInstant { return store.NextInstant{} })
	require.NoError(t, err)
	version := "src:" + journal.Digest("1")[:16]
	_, err = s.PutWorkflow(ctx, store.Workflow{Name: "w", CodeVersion: version, Source: "1", CreatedAt: epoch})
	require.NoError(t, err)
	require.NoError(t, s.Ready(ctx))

	two := bytesLiteral("32")
	store.Exec(t, s, `
		UPDATE events SET value = `+two+` WHERE run_id = 'small' AND seq = 2;
		UPDATE events SET value = `+bytesLiteral("00")+`, checksum = NULL WHERE run_id = 'released' AND seq = 2;
		DELETE FROM blobs WHERE hash IN (SELECT hash FROM blob_refs WHERE run_id = 'lost');
		UPDATE blobs SET data = `+two+`; UPDATE twins SET value = `+two+`; UPDATE inbox SET payload = `+two+`;
		UPDATE crons SET input = `+two+`; UPDATE workflow_versions SET source = `+two)

	damaged := func(_ any, err error) {
		t.Helper()
		requireRefusal(t, err, journal.Damaged, store.DamagedError)
	}
	for _, id := range []string{"small", "large", "lost", "released"} {
		damaged(s.Run(ctx, id))
		damaged(s.Latest(ctx, id))
		damaged(s.FindStarted(ctx, "", "", id))
		damaged(s.Value(ctx, id, 2))
		damaged(s.Journal(ctx, id))
		_, more, err := s.Events(ctx, id, 0, 10)
		damaged(more, err)
	}
	damaged(s.Blob(ctx, journal.Digest(large)))
	damaged(s.Twins(ctx, "fork"))
	damaged(s.NextEvent(ctx, "fork", &journal.Wait{Types: []string{"go"}}, nil))
	damaged(s.Cron(ctx, "c"))
	damaged(s.Crons(ctx))
	damaged(s.WorkflowVersion(ctx, "w", version))
	damaged(nil, s.Ready(ctx))

	store.Exec(t, s, `DELETE FROM settings WHERE name = 'revision'`) // These tests' steps know of none.
	create(t, s, opening("again")).complete(large, epoch)
	for _, id := range []string{"again", "large"} {
		run, err := s.Run(ctx, id)
		require.NoError(t, err, "a whole copy of a value replaces the damaged one")
		require.Equal(t, large, string(run.Result))
	}
}
