// Package tests holds the service to its promises from outside: each test runs the real binary and uses only what a
// user has, which is the API, the flags, the log and the handlers of tasks.
package tests

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/tests/chromium"
	"github.com/satay-go/satay/tests/harness"
)

func TestMain(m *testing.M) {
	defer chromium.Close()
	harness.Main(m)
}

const (
	mask = "***REDACTED***"
	// secret is a value that must not be found where a test looks for it.
	secret = "hunter2-7f3a9c"
	// quickBackoff makes a task retry at once on the real clock.
	quickBackoff = `"backoff":{"base":0.001,"cap":0.001}`
)

// script makes a workflow's source from the body of its function, which begins on line 2.
func script(body string) string {
	return "export default async function (input, ctx) { const { tasks } = ctx;\n" + body + "\n}\n"
}

// putCall defines a task, and a workflow of the same name that only calls it.
func putCall(c *harness.Client, name, url string, members ...string) {
	c.PutTask(name, url, members...)
	c.PutSteps(name, name)
}

// execute defines a workflow by the body of its function, and runs it to its end with a null input.
func execute(c *harness.Client, name, body string) harness.Run {
	c.PutWorkflow(name, script(body))
	return c.Execute(name, "null")
}

// requireResult requires a completed run whose result has exactly the given text.
func requireResult(t testing.TB, want harness.Raw, run harness.Run) {
	t.Helper()
	require.Equal(t, "completed", run.Status, "%+v", run.Error)
	require.Equal(t, want, string(run.Result))
}

// requireFailure requires a failed run, with an error of the given type whose message has all of the given texts.
func requireFailure(t testing.TB, errorType string, run harness.Run, texts ...string) {
	t.Helper()
	require.Equal(t, "failed", run.Status, "result %.200s", run.Result)
	require.Equal(t, errorType, run.Error.Type, "%+v", run.Error)
	for _, text := range texts {
		require.Contains(t, run.Error.Message, text)
	}
}

// digest is the hex SHA-256 of parts joined by NUL bytes, which is how keys and versions are documented.
func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}

// collect applies f to each item.
func collect[T, U any](items []T, f func(T) U) []U {
	var out []U
	for _, item := range items {
		out = append(out, f(item))
	}
	return out
}

func warningCodes(run harness.Run) []string {
	return collect(run.Warnings, func(w harness.Warning) string { return w.Code })
}

func runIDs(runs []harness.Run) []string {
	return collect(runs, func(run harness.Run) string { return run.ID })
}

// volume is n, or a small part of it under the race detector, which makes workflow code tens of times slower.
func volume(n int) int {
	if harness.Race() {
		return n / 25
	}
	return n
}

// concurrently calls f for 0 to n-1 from several goroutines, and requires that no call fails.
func concurrently(t testing.TB, n int, f func(i int) error) {
	t.Helper()
	var group errgroup.Group
	group.SetLimit(32)
	for i := range n {
		group.Go(func() error { return f(i) })
	}
	require.NoError(t, group.Wait())
}

// numbers is the JSON array of 0 to n-1.
func numbers(n int) harness.Raw {
	items := make([]string, n)
	for i := range items {
		items[i] = strconv.Itoa(i)
	}
	return "[" + strings.Join(items, ",") + "]"
}

// nested is a value that is depth arrays deep.
func nested(depth int) harness.Raw { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
