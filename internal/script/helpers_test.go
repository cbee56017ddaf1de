package script

import (
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	testLimits = Limits{
		Time: time.Minute, MemoryBytes: 256 << 20,
		ValueBytes: 16 << 20, ValueDepth: 200, KeyBytes: 255, MapItems: 100_000,
	}
	testEnv = Env{
		EngineVersion: EngineVersion, RunID: "run-1", Seed: 7, Now: time.Date(2026, 1, 2, 3, 4, 5, 6e6, time.UTC),
	}
)

// heavy skips a test of sheer volume under -short, and under -race, which slows the engine some fifty times.
func heavy(t *testing.T) {
	t.Helper()
	build, _ := debug.ReadBuildInfo()
	if testing.Short() || slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("too slow for -short and -race")
	}
}

func newSandbox(t testing.TB, limits Limits) *Sandbox {
	s := New(limits)
	t.Cleanup(s.Close)
	return s
}

// workflow wraps a function's body, which starts on line 2.
func workflow(body string) string {
	return "export default async function (input, ctx) { " +
		"const { tasks, workflows, map, sleep, waitForEvent, waitForAnyEvent, continueAsNew } = ctx;\n" + body + "\n}"
}

func start(t testing.TB, s *Sandbox, source, input string) (*Script, Turn) {
	t.Helper()
	p, err := s.Compile(source)
	require.NoError(t, err)
	r, turn := s.Start(p, []byte(input), testEnv)
	t.Cleanup(r.Close)
	return r, turn
}

// echo runs a workflow to its end and gives all its turns as one. Commands are answered in order with their own
// input, but those named "bad" fail.
func echo(t testing.TB, s *Sandbox, source, input string) Turn {
	t.Helper()
	r, all := start(t, s, source, input)
	for next := 0; all.End == nil; next++ {
		if next == len(all.Commands) {
			t.Fatal("the workflow is deadlocked")
		}
		c := all.Commands[next]
		o := Outcome{ID: c.ID, Value: c.Input}
		if c.Name == "bad" {
			o = Outcome{ID: c.ID, Failure: &Failure{Type: "Declined", Message: "no funds"}}
		}
		turn := r.Deliver(o, testEnv)
		all = Turn{Commands: append(all.Commands, turn.Commands...), Logs: append(all.Logs, turn.Logs...), End: turn.End}
	}
	return all
}

func result(t testing.TB, turn Turn) string {
	t.Helper()
	require.NotNil(t, turn.End)
	require.Nil(t, turn.End.Error)
	return string(turn.End.Value)
}

func failure(t testing.TB, turn Turn) *Error {
	t.Helper()
	require.NotNil(t, turn.End)
	require.NotNil(t, turn.End.Error, "the result is %.200s", turn.End.Value)
	return turn.End.Error
}
