package tests

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// The bytes that the service allocates stand for its work, since they do not depend on how busy the machine is. A run
// that was loaded or replayed at each step would take a hundred times as many.
func TestTenTimesTheItemsOrTurnsAreAboutTenTimesTheWork(t *testing.T) {
	t.Parallel()
	size := volume(100)
	if harness.Setting(t, "SATAY_TEST_LIMITS", 0) != 0 {
		size = 1000
	}
	for name, body := range map[string]string{
		"map":  `await ctx.map(tasks.echo, Array(input).keys(), { key: String });`,
		"loop": `for (let i = 0; i < input; i++) await ctx.sleep(0.0001);`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.Start(t)
			s.PutTask("echo", harness.NewHandler(t).URL)
			s.PutWorkflow("flow", script(body))
			allocated := func() float64 {
				match := regexp.MustCompile(`\ngo_memstats_alloc_bytes_total (\S+)`).FindStringSubmatch(s.Get("/metrics").Body)
				require.NotNil(t, match)
				bytes, err := strconv.ParseFloat(match[1], 64)
				require.NoError(t, err)
				return bytes
			}
			work := func(n int) float64 {
				before := allocated()
				requireResult(t, "null", s.Execute("flow", strconv.Itoa(n)))
				return allocated() - before
			}

			small, large := work(size), work(10*size)

			t.Logf("%d took %.0f bytes, and ten times as many took %.1f times that", size, small, large/small)
			require.Less(t, large, 20*small)
		})
	}
}
