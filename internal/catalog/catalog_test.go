package catalog

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/script"
	"github.com/satay-go/satay/internal/store"
)

func newCatalog(t *testing.T) *Catalog {
	s, err := store.Open(t.Context(), store.Options{DataDir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	limits := journal.DefaultLimits
	sandbox := script.New(script.Limits{
		Time: time.Minute, MemoryBytes: 64 << 20, ValueBytes: limits.ValueBytes, ValueDepth: limits.ValueDepth,
		KeyBytes: limits.KeyBytes, MapItems: limits.MapItems,
	})
	t.Cleanup(sandbox.Close)
	return open(t, Options{
		Store: s, Sandbox: sandbox, Clock: clock.Manual(clock.Origin), Limits: limits,
		Redactor: redaction.New(redaction.DefaultPatterns, nil), Secret: secret,
	})
}

func secret(name string) (string, bool) {
	value, ok := map[string]string{
		"A": "hunter2", "K": "hunter2", "PAY": "hunter2", "LINES": "hunter2\nhunter2",
		"SIGN": "whsec_c2lnbmluZy1rZXktb2YtMjQtYnl0ZXMh",
	}[name]
	return value, ok
}

func open(t *testing.T, options Options) *Catalog {
	c, err := Open(t.Context(), options)
	require.NoError(t, err)
	return c
}

func requireRefusal(t *testing.T, err error, class journal.Class, code, detail string) {
	t.Helper()
	var refusal *journal.Refusal
	require.ErrorAs(t, err, &refusal, detail)
	require.Equal(t, class, refusal.Class)
	require.Equal(t, code, refusal.Code)
	require.Contains(t, refusal.Detail, detail)
	require.NotContains(t, refusal.Detail, "hunter2")
}

func returning(n int) string {
	return fmt.Sprintf("export default async function () { return %d; }", n)
}

func TestConcurrentPutsLeaveMemoryAndStoreInAgreement(t *testing.T) {
	t.Parallel()
	c := newCatalog(t)
	// Even a caller that has hung up must not part the two.
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	const puts = 16
	created := make(chan bool, 2*puts)
	var group errgroup.Group
	for i := range puts {
		group.Go(func() error {
			task := validTask()
			task.Retries = i
			isNew, err := c.PutTask(ctx, task)
			created <- isNew
			return err
		})
		group.Go(func() error {
			_, isNew, err := c.PutWorkflow(ctx, "w", returning(i), nil, nil)
			created <- isNew
			return err
		})
	}
	require.NoError(t, group.Wait())

	answers := map[bool]int{}
	for range 2 * puts {
		answers[<-created]++
	}
	require.Equal(t, 2, answers[true], "one task and one workflow")
	reopened := open(t, c.options)
	require.Equal(t, c.tasks, reopened.tasks)
	require.Equal(t, c.newest, reopened.newest)
}

func TestUnknownNames(t *testing.T) {
	t.Parallel()
	c, ctx := newCatalog(t), t.Context()
	for name, detail := range map[string]string{"nope": "nope", "hunter2\x00": "that name"} {
		_, err := c.ShownTask(name)
		for _, err := range []error{err, c.DeleteTask(ctx, name)} {
			requireRefusal(t, err, journal.NotFound, journal.UnknownTaskError, detail)
		}
		_, err = c.Workflow(ctx, name)
		_, versionsErr := c.Versions(ctx, name)
		for _, err := range []error{err, versionsErr, c.DeleteWorkflow(ctx, name)} {
			requireRefusal(t, err, journal.NotFound, journal.UnknownWorkflowError, detail)
		}
	}
	_, err := c.Program(ctx, "nope", "src:0")
	requireRefusal(t, err, journal.NotFound, journal.UnknownWorkflowError, "code_version")
}
