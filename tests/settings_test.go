package tests

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// refusedStart requires that a server with these options stops by itself with an error, and returns its log.
func refusedStart(t *testing.T, options ...harness.Option) string {
	t.Helper()
	return refusedRestart(t, harness.New(t, options...))
}

// refusedRestart is refusedStart on the store that a server has.
func refusedRestart(t *testing.T, s *harness.Server, options ...harness.Option) string {
	t.Helper()
	s.Launch(options...)
	harness.Until(t, "the server ends or listens", func() bool {
		return s.Exited() || strings.Contains(s.Stdout(), "Satay is listening")
	})
	require.NotContains(t, s.Stdout(), "Satay is listening")
	require.NotZero(t, s.Wait())
	return s.Log()
}

func TestABadSettingStopsTheStartAndListsTheGoodValues(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		flag, value string
		good        []string
	}{
		{"effect-safety", "loud", []string{"off", "warn", "strict"}},
		{"write-redaction", "maybe", []string{"on", "off"}},
		{"clock", "sundial", []string{"real", "manual"}},
		{"log-level", "chatty", []string{"debug", "info"}},
		{"log-format", "xml", []string{"text", "json"}},
		{"seed", "lucky", nil},
		{"shutdown-grace", "-1s", nil},
		{"script-timeout", "0", nil},
		{"max-value-size", "huge", []string{"MiB"}},
		{"max-events", "0", nil},
		{"addr", "nowhere", nil},
		{"data-dir", "data\r", []string{"line endings"}},
	} {
		variable := "SATAY_" + strings.ToUpper(strings.ReplaceAll(test.flag, "-", "_"))
		for _, option := range []harness.Option{
			harness.Flags("--" + test.flag + "=" + test.value), harness.Env(variable + "=" + test.value),
		} {
			log := refusedStart(t, option)
			for _, text := range append(test.good, test.flag) {
				require.Contains(t, log, text)
			}
		}
	}
	require.Contains(t, refusedStart(t, harness.Flags("--data-dri", "x")), "--data-dri")
}

func TestEveryFlagHasItsVariableAndWinsOverIt(t *testing.T) {
	t.Parallel()
	help := harness.New(t, harness.Flags("--help"))
	help.Launch()
	require.Zero(t, help.Wait())
	flags := regexp.MustCompile(`(?m)^ {2,6}--([a-z-]+)`).FindAllStringSubmatch(help.Stdout(), -1)
	require.Greater(t, len(flags), 15)
	for _, flag := range flags {
		if flag[1] != "version" {
			require.Contains(t, help.Stdout(), "SATAY_"+strings.ToUpper(strings.ReplaceAll(flag[1], "-", "_")))
		}
	}

	s := harness.Start(t, harness.Env("SATAY_CLOCK=real"), harness.Flags("--clock", "manual"))
	require.Contains(t, s.Get("/v1/clock").Body, "manual")
}

func TestAnEmptyVariableCountsAsUnset(t *testing.T) {
	t.Parallel()
	help := harness.New(t, harness.Flags("--help"))
	help.Launch()
	require.Zero(t, help.Wait())
	empty := collect(regexp.MustCompile(`SATAY_\w+`).FindAllString(help.Stdout(), -1), func(name string) string {
		return name + "="
	})
	s := harness.Start(t, harness.Env(empty...), harness.Env("SATAY_ADDR=127.0.0.1:0", "SATAY_SECRET_KEY="))

	token, err := os.ReadFile(filepath.Join(s.DataDir(), "..", ".satay", "token"))
	require.NoError(t, err)
	c := s.WithToken(strings.TrimSpace(string(token)))
	requireResult(t, `{"password":"`+mask+`"}`, execute(c, "flow", `return { password: "`+secret+`" };`))
	refusal := c.Put("/v1/tasks/pay", `{"url":"http://127.0.0.1/","headers":{"X-Key":"${secret:KEY}"}}`)
	require.Contains(t, refusal.Problem(http.StatusUnprocessableEntity).Detail, "SATAY_SECRET_KEY")
}

func TestAnAddressInUseStopsTheStart(t *testing.T) {
	t.Parallel()
	addr := strings.TrimPrefix(harness.NewHandler(t).URL, "http://")

	require.Contains(t, refusedStart(t, harness.Flags("--addr", addr)), addr)
}

func TestTheLogCanBeJSONWithTheRunsID(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--log-format", "json"))
	run := execute(s.Client, "flow", `console.log("hello");`)

	s.Stop()

	for _, line := range s.LogLines() {
		require.True(t, json.Valid([]byte(line)), line)
	}
	require.Len(t, s.LogLines("hello", `"run_id":"`+run.ID+`"`), 1)
}

func TestTheServedSpecIsTheOneInTheRepository(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	file, err := os.ReadFile(filepath.Join(harness.Root(t), "openapi.yaml"))
	require.NoError(t, err)

	require.Equal(t, string(file), s.Get("/openapi.yaml").Expect(http.StatusOK).Body)

	served, err := openapi3.NewLoader().LoadFromData([]byte(s.Get("/openapi.json").Expect(http.StatusOK).Body))
	require.NoError(t, err)
	require.NoError(t, served.Validate(t.Context()))
	require.ElementsMatch(t, harness.Spec(t).Paths.InMatchingOrder(), served.Paths.InMatchingOrder())
}
