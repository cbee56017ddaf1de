package catalog

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
)

func put(t *testing.T, c *Catalog, source string, steps ...string) Workflow {
	w, _, err := c.PutWorkflow(t.Context(), "w", source, steps, nil)
	require.NoError(t, err)
	return w
}

func start(t *testing.T, c *Catalog, w Workflow) (*script.Script, script.Turn) {
	program, err := c.Program(t.Context(), w.Name, w.CodeVersion)
	require.NoError(t, err)
	run, turn := c.options.Sandbox.Start(program, []byte("0"), script.Env{EngineVersion: script.EngineVersion})
	t.Cleanup(run.Close)
	return run, turn
}

func TestASourceFromWindowsIsKeptWithoutItsByteOrderMark(t *testing.T) {
	t.Parallel()
	c := newCatalog(t)
	source := "// é\r\n" + returning(1) + "\r\n"
	sum := sha256.Sum256([]byte(source))
	want := Workflow{Name: "w", CodeVersion: fmt.Sprintf("src:%x", sum[:8]), Source: source, CreatedAt: clock.Origin}
	require.Equal(t, want, put(t, c, "\uFEFF"+source))
	got, err := c.Workflow(t.Context(), "w")
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestAnOldSourcePutAgainIsTheNewest(t *testing.T) {
	t.Parallel()
	c := newCatalog(t)
	first, second := put(t, c, returning(1)), put(t, c, returning(2))
	c.options.Clock.MoveTo(clock.Origin.Add(time.Hour))
	require.Equal(t, first, put(t, c, returning(1)))

	newest, _ := c.Newest("w")
	require.Equal(t, first.CodeVersion, newest)
	versions, err := c.Versions(t.Context(), "w")
	require.NoError(t, err)
	require.Equal(t, []Workflow{first, second}, versions)
	workflows, err := c.Workflows(t.Context())
	require.NoError(t, err)
	require.Equal(t, []Workflow{first}, workflows)
}

func TestEveryVersionStillRunsAfterADeleteAndARestart(t *testing.T) {
	t.Parallel()
	c := newCatalog(t)
	versions := []Workflow{put(t, c, returning(0)), put(t, c, returning(1))}
	require.Empty(t, open(t, c.options).programs.entries, "a start compiles nothing")
	require.NoError(t, c.DeleteWorkflow(t.Context(), "w"))

	for _, c := range []*Catalog{c, open(t, c.options)} {
		_, ok := c.Newest("w")
		require.False(t, ok)
		for i, w := range versions {
			_, turn := start(t, c, w)
			require.Equal(t, &script.End{Value: []byte(strconv.Itoa(i))}, turn.End)
		}
	}
	_, created, err := c.PutWorkflow(t.Context(), "w", returning(0), nil, nil)
	require.NoError(t, err)
	require.True(t, created)
}

func TestStepsFeedEachTaskTheOutputOfTheOneBefore(t *testing.T) {
	t.Parallel()
	c := newCatalog(t)
	steps := []string{"fetch_rate", "pay.v2-eu", "delete", "constructor", "__proto__", "fetch_rate"}
	w := put(t, c, "", steps...)
	require.Equal(t, steps, w.Steps)

	run, turn := start(t, c, w)
	for i, step := range steps {
		require.Len(t, turn.Commands, 1, step)
		command := turn.Commands[0]
		require.Equal(t, step, command.Name)
		require.Equal(t, strconv.Itoa(i), string(command.Input))
		turn = run.Deliver(script.Outcome{ID: command.ID, Value: []byte(strconv.Itoa(i + 1))}, script.Env{})
	}
	require.Equal(t, &script.End{Value: []byte("6")}, turn.End)
}

func TestBadWorkflowsAreRefusedAndNothingIsStored(t *testing.T) {
	t.Parallel()
	c := newCatalog(t)
	try := func(name, source string, steps []string) error {
		_, _, err := c.PutWorkflow(t.Context(), name, source, steps, nil)
		return err
	}
	for detail, err := range map[string]error{
		"name":         try("1", returning(1), nil),
		"at least one": try("w", "", []string{}),
		"steps[1]":     try("w", "", []string{"a", `hunter2"]`}),
		"not both":     try("w", returning(1), []string{"a"}),
	} {
		requireRefusal(t, err, journal.Invalid, journal.ValidationError, detail)
	}
	for source, detail := range map[string]string{
		"export default function () {\r\n  return );\r\n}": "line 2, column ",
		"export const a = 1;":                              "default",
		"":                                                 "default",
		"\xff\xfee\x00x\x00":                               "UTF-8",
	} {
		requireRefusal(t, try("w", source, nil), journal.Invalid, InvalidSourceError, detail)
	}
	requireRefusal(t, try("w", returning(1)+strings.Repeat(" ", c.options.Limits.SourceBytes), nil),
		journal.TooLarge, journal.LimitExceededError, "--max-source-size")
	require.Empty(t, open(t, c.options).newest)
}

func TestTheProgramCacheDropsWhatWasUsedLongestAgo(t *testing.T) {
	t.Parallel()
	var cache programCache
	a, b, c := version{name: "a"}, version{name: "b"}, version{name: "c"}
	program := &script.Program{}
	cache.add(a, program, programCacheBytes/2)
	cache.add(b, program, programCacheBytes/2)
	require.Same(t, program, cache.get(a))
	cache.add(c, program, programCacheBytes/2)

	require.Nil(t, cache.get(b))
	require.NotNil(t, cache.get(a))
	require.NotNil(t, cache.get(c))
}
