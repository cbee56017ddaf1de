package store_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/values"
)

// releasedRunWithBlob is releasedRun for a result that format 1 kept in blobs, where it now has the bytes stored.
func releasedRunWithBlob(id, result, stored string) string {
	return releasedRun(id, `0`) + fmt.Sprintf(`
		UPDATE events SET value = NULL, blob = '%[2]s' WHERE run_id = '%[1]s' AND seq = 2;
		INSERT INTO blob_refs (run_id, hash) VALUES ('%[1]s', '%[2]s');
		INSERT INTO blobs (hash, data) VALUES ('%[2]s', %s);`, id, values.Hash([]byte(result)), jsonLiteral(stored))
}

// releasedHolders is SQL for a twin of the run name, a message of that type and a cron of that name, each with a value.
func releasedHolders(name, value string) string {
	return fmt.Sprintf(`
		INSERT INTO twins (run_id, number, twin, value) VALUES ('%[1]s', 1, %[3]s, %[2]s);
		INSERT INTO inbox (run_id, event_type, key, received_at, payload) VALUES ('', '%[1]s', '', 0, %[2]s);
		INSERT INTO crons (name, line, timezone, workflow, overlap, version, input)
		VALUES ('%[1]s', '@daily', 'UTC', 'w', 'skip', 1, %[2]s);`,
		name, jsonLiteral(value), jsonLiteral(`{"idempotency_key":"k"}`))
}

func requireHolders(t *testing.T, s *store.Store, name, value string) {
	t.Helper()
	twins, err := s.Twins(t.Context(), name)
	require.NoError(t, err)
	require.Equal(t, []string{"k", value}, []string{twins[0].IdempotencyKey, text(t, s, twins[0].Output)})
	message, err := s.NextMessage(t.Context(), name, &journal.Wait{Types: []string{name}}, nil)
	require.NoError(t, err)
	require.Equal(t, value, text(t, s, message.Payload))
	cron, err := s.Cron(t.Context(), name)
	require.NoError(t, err)
	require.Equal(t, value, string(cron.Input))
}

func resultOf(t *testing.T, s *store.Store, runID string) (string, error) {
	t.Helper()
	run, err := s.Run(t.Context(), runID)
	if err == nil {
		err = s.LoadValues(t.Context(), &run.Result)
	}
	return string(run.Result.Data), err
}

func TestReleasedValuesOfEverySizeAreConvertedAndCanBeFreed(t *testing.T) {
	t.Parallel()
	held := map[string]string{"small": `{"b":18446744073709551617,"a":135.0}`, "medium": strings.Repeat("1", 100<<10)}
	statements := releasedRunWithBlob("large", threePieces("a"), threePieces("a")) +
		releasedHolders("large", threePieces("b"))
	for name, value := range held {
		statements += releasedRun(name, value) + releasedHolders(name, value)
	}
	where := released(t, statements)
	var log bytes.Buffer
	where.Log = slog.New(slog.NewTextHandler(&log, nil))

	s := openAt(t, where)
	defer s.Close()

	require.Contains(t, log.String(), "rows_done=18 rows=18")
	require.Equal(t, 3, countBlobs(t, s))
	requireHolders(t, s, "large", threePieces("b"))
	for name, value := range held {
		requireHolders(t, s, name, value)
	}
	held["large"] = threePieces("a")
	for name, value := range held {
		result, err := resultOf(t, s, name)
		require.NoError(t, err)
		require.Equal(t, value, result)
		require.NoError(t, s.DeleteRun(t.Context(), name))
	}
	require.NoError(t, errorOf(s.ExpireMessages(t.Context(), epoch)))
	require.Zero(t, blobsAfterSweep(t, s, 0))
}

func TestAJournalThatSpansBatchesIsConvertedWhole(t *testing.T) {
	t.Parallel()
	const length = 1000
	s := openAt(t, released(t, releasedRun("long", `1`)+fmt.Sprintf(`
		UPDATE events SET seq = %[1]d WHERE run_id = 'long' AND seq = 2;
		UPDATE runs SET last_seq = %[1]d WHERE run_id = 'long';
		INSERT INTO events (run_id, seq, type, ts, payload) SELECT 'long', n + 1, 'WorkflowWaiting', n + 1, %s FROM %s`,
		length, jsonLiteral(`{}`), numbers(length-2))))
	defer s.Close()

	events, err := s.Journal(t.Context(), "long")

	require.NoError(t, err)
	require.Len(t, events, length)
	for i, e := range events[1 : length-1] {
		require.Equal(t, []int64{int64(i + 2), int64(i + 2)}, []int64{e.Seq, e.Time.UnixMicro()})
	}
	require.Equal(t, `1`, text(t, s, events[length-1].Value))
}

func TestDamagedReleasedRowsStayDamagedAndTakeNothingElseWithThem(t *testing.T) {
	t.Parallel()
	const zeroed = "\"a\x00\x00\""
	where := released(t, releasedRun("zeroed", zeroed)+releasedHolders("zeroed", zeroed)+releasedHolders("kept", `1`)+
		releasedRunWithBlob("changed", threePieces("a"), threePieces("b"))+
		releasedRunWithBlob("lost", threePieces("c"), `lost`)+`DELETE FROM blobs WHERE data = `+jsonLiteral(`lost`)+`;`+
		releasedRun("malformed", `1`)+`UPDATE events SET payload = `+jsonLiteral(`{"cont`)+`
			WHERE run_id = 'malformed' AND seq = 2;`+
		releasedRun("mistyped", `1`)+`UPDATE events SET type = 'WorkflowCompletxx' WHERE run_id = 'mistyped' AND seq = 2`)
	s, ctx := openAt(t, where), t.Context()
	defer s.Close()
	damaged := func(_ any, err error) {
		t.Helper()
		requireRefusal(t, err, journal.Damaged, store.DamagedError)
	}
	ids := []string{"zeroed", "changed", "lost", "malformed", "mistyped"}

	for _, id := range ids {
		damaged(resultOf(t, s, id))
		events, _, err := s.Events(ctx, id, 0, 1)
		require.NoError(t, err, id)
		require.Equal(t, `null`, text(t, s, events[0].Value), id)
	}
	damaged(s.Twins(ctx, "zeroed"))
	damaged(s.NextMessage(ctx, "kept", &journal.Wait{Types: []string{"zeroed"}}, nil))
	damaged(s.Cron(ctx, "zeroed"))
	requireHolders(t, s, "kept", `1`)
	result, err := resultOf(t, s, "kept")
	require.NoError(t, err)
	require.Equal(t, `1`, result)
	if !onPostgres {
		_, _, err := store.Backup(ctx, where.DataDir, filepath.Join(t.TempDir(), "backup.db"))
		for _, id := range ids {
			require.ErrorContains(t, err, "run "+id)
		}
	}
	for _, id := range ids {
		require.NoError(t, s.DeleteRun(ctx, id))
	}
	require.Zero(t, countBlobs(t, s))
}
