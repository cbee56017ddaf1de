package examples_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/docs/doctest"
	"github.com/satay-go/satay/examples"
	"github.com/satay-go/satay/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestEachExampleDoesWhatItsReadmeShows(t *testing.T) {
	t.Parallel()
	definitions, err := filepath.Glob("*/tasks.json")
	require.NoError(t, err)
	require.NotEmpty(t, definitions)
	for _, file := range definitions {
		name := filepath.Dir(file)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			blocks := doctest.Run(t, filepath.Join("examples", name, "README.md"))
			require.Greater(t, blocks, 1, "the README must start the demo and then use it")
		})
	}
}

func TestTheBillingProjectDoesWhatItsReadmeShows(t *testing.T) {
	t.Parallel()
	require.Greater(t, doctest.RunInProject(t, filepath.Join("examples", "billing", "README.md")), 1)
}

func TestTheChatProjectDoesWhatItsReadmeShows(t *testing.T) {
	t.Parallel()
	require.Greater(t, doctest.RunInProject(t, filepath.Join("examples", "chat", "README.md")), 1)
}

func TestThePrintedLineGives135EveryTime(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Flags("--demo"))
	line := examples.TryIt(server.URL())
	harness.Until(t, "the demo prints its curl line", func() bool { return strings.Contains(server.Stdout(), line) })

	outputs := doctest.Shell(t, line+" >a & "+line+" >b; wait; cat a b")
	require.NoError(t, doctest.Match("json", `{"result": 135} {"result": 135}`, outputs))
	runs := server.Runs("")
	require.Len(t, runs, 2)
	for _, run := range runs {
		timeline := server.Timeline(run.ID)
		require.Contains(t, timeline, "12 event(s)")
		require.Equal(t, 2, strings.Count(timeline, "error=RateError: no answer"))
	}
}

func TestOneSeedGivesQuoteTheSameDelays(t *testing.T) {
	t.Parallel()
	delays := func(seed string) []string {
		server := harness.Start(t, harness.Flags("--demo", "--clock", "manual", "--seed", seed))
		id := server.StartRun("quote", "100").ID
		require.Equal(t, "completed", server.Settle(id).Status)
		found := regexp.MustCompile(`next_delay=\S+`).FindAllString(server.Timeline(id), -1)
		require.Len(t, found, 2)
		return found
	}
	first := delays("7")
	require.Equal(t, first, delays("7"))
	require.NotEqual(t, first, delays("8"))
}

func TestTheDemoKeepsItsTablesAndItsDeadHostOverARestart(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Flags("--demo"))
	require.Equal(t, "completed", server.Execute("nightly", `"monday"`).Status)
	server.Restart()
	require.Equal(t, "failed", server.Execute("exhaustion", "null").Status)

	got := doctest.Shell(t, "curl "+server.URL()+"/demo/{nightly/sales/monday,exhaustion/connections}")
	require.NoError(t, doctest.Match("json", `["chicken", "mutton", "ketupat"] {"connections": 2}`, got))
}
