package cli_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// projectWith writes a project whose one workflow, "flow", has this body.
func projectWith(t *testing.T, body string) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "satay.yaml"), []byte("workflows: {flow: flow.js}"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "flow.js"), []byte(script(body)), 0o600))
	return dir
}

func TestATestIsMadeFromARunWith1000Successors(t *testing.T) {
	t.Parallel()
	harness.Long(t)
	const body = `if (input > 0) return ctx.continueAsNew(input - 1);`
	s, dir := harness.Start(t), projectWith(t, body)
	s.PutWorkflow("flow", script(body))
	record := func(successors, exitCode int) string {
		id := strconv.Itoa(successors)
		s.Execute("flow", id, `"run_id":"`+id+`"`)
		return satay(t, exitCode, "test", dir, "--from", id, "--url", s.URL(), "--token", s.Token())
	}
	record(1000, 0)
	require.Contains(t, record(1001, 1), "over 1000 children and successors")
}

func TestATestSkipsAhead10000Times(t *testing.T) {
	t.Parallel()
	harness.Long(t)
	dir := projectWith(t, `for (let i = 0; i < 100; i++) if (input-- > 0) await ctx.sleep(1);
		if (input > 0) return ctx.continueAsNew(input);`)
	play := func(sleeps, exitCode int) string {
		file := "name: sleeps\nworkflow: flow\ninput: " + strconv.Itoa(sleeps) + "\nexpect: {status: completed}\n"
		require.NoError(t, os.WriteFile(filepath.Join(dir, "flow.test.yaml"), []byte(file), 0o600))
		return satay(t, exitCode, "test", dir)
	}
	play(10_000, 0)
	require.Contains(t, play(10_001, 1), "still coming due after 10000 of them")
}
