package server

import (
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/journal"
)

func parse(args ...string) (*Config, error) {
	var c Config
	_, err := kong.Must(&c, ParserOptions()...).Parse(args)
	return &c, err
}

func TestTheDefaultLimitsAreTheFlagsDefaults(t *testing.T) {
	c, err := parse()
	require.NoError(t, err)
	require.Equal(t, journal.DefaultLimits, c.limits())
}

func TestFlagsTakeTheFormsThatPeopleType(t *testing.T) {
	c, err := parse("--write-redaction", "on", "--demo", "--shutdown-grace=1.5", "--script-timeout", "2m",
		"--max-value-size=1 MiB", "--no-auth=false")
	require.NoError(t, err)
	require.Equal(t, []Switch{true, true, false}, []Switch{c.WriteRedaction, c.Demo, c.NoAuth})
	require.Equal(t, []Duration{Duration(1500 * time.Millisecond), Duration(2 * time.Minute)},
		[]Duration{c.ShutdownGrace, c.ScriptTimeout})
	require.Equal(t, Size(1<<20), c.MaxValueSize)

	for word, want := range map[string]Switch{"on": true, "ON": true, "1": true, "off": false, "": false} {
		t.Setenv("SATAY_WRITE_REDACTION", word)
		c, err = parse()
		require.NoError(t, err)
		require.Equal(t, want, c.WriteRedaction, "%q", word)
	}
}

func TestABadValueNamesTheGoodOnes(t *testing.T) {
	for flag, want := range map[string]string{
		"--write-redaction=yes please": "on or off",
		"--clock=fake":                 `"real","manual"`,
		"--max-value-size=-1":          "16MiB",
		"--max-labels=0":               "above 0",
		"--shutdown-grace=soon":        "20s",
		"--retention=30":               "30d",
		"--retention=1M":               "m for minutes",
		"--retention=-1d":              "30d",
		"--retention=10ms":             "at least 1s",
		"--retention=999y":             "30d",
		"--data-dir=":                  "is empty",
		"--data-dir=~/satay":           "no shell has read",
		`--data-dir="/data"`:           "no shell has read",
		"--token=${secret:hunter2":     "write a secret as",
		`--token="hunter2"`:            "is in quotes",
		"--addr=8787":                  "127.0.0.1:8787",
	} {
		_, err := parse(flag)
		require.ErrorContains(t, err, want, flag)
	}
	t.Setenv("SATAY_WRITE_REDACTION", "enabled")
	_, err := parse()
	require.ErrorContains(t, err, "on or off")
}

func TestRetentionTakesDaysAndIsOffUnlessGiven(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"30d": 720 * time.Hour, "1d12h": 36 * time.Hour, "90s": 90 * time.Second, "0": 0, "": 0,
	} {
		t.Setenv("SATAY_RETENTION", text)
		c, err := parse()
		require.NoError(t, err)
		require.Equal(t, Retention(want), c.Retention, "%q", text)
	}
}

func TestTheDefaultGraceCoversTheDefaultTimeoutAndTheShippedFilesWaitForIt(t *testing.T) {
	c, err := parse()
	require.NoError(t, err)
	grace := time.Duration(c.ShutdownGrace)
	require.Greater(t, grace.Seconds(), catalog.NewTask("any").Timeout)
	for file, setting := range map[string]string{
		"packaging/satay.service": "TimeoutStopSec=", "packaging/compose.yaml": "stop_grace_period: ",
		"docs/install.md": "--stop-timeout ",
	} {
		text, err := os.ReadFile("../../" + file)
		require.NoError(t, err)
		seconds, err := strconv.ParseFloat(string(regexp.MustCompile(setting + `(\d+)`).FindSubmatch(text)[1]), 64)
		require.NoError(t, err)
		require.Greater(t, seconds, (grace + finalRepliesTimeout).Seconds(), file)
	}
}
