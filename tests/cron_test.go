package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

type cronState struct {
	NextAt    time.Time `json:"next_at"`
	LastRunID string    `json:"last_run_id"`
}

// putCron defines a cron of the workflow that has its name.
func putCron(c *harness.Client, name, line string, members ...string) (state cronState) {
	body := harness.Object(append(members, `"cron":`+harness.Quote(line), `"workflow":"`+name+`"`)...)
	c.Put("/v1/crons/"+name, body).Expect(http.StatusOK, http.StatusCreated).Decode(&state)
	return state
}

func getCron(c *harness.Client, name string) (state cronState) {
	c.Get("/v1/crons/" + name).Expect(http.StatusOK).Decode(&state)
	return state
}

// putTicker defines a cron, and a workflow for it whose result is its instant.
func putTicker(c *harness.Client, name, line string, members ...string) {
	c.PutWorkflow(name, script(`return ctx.scheduledAt;`))
	putCron(c, name, line, members...)
}

// ticks gives the instants of a ticker's runs in UTC, the oldest run first, written like "01-31 23:59".
func ticks(t *testing.T, c *harness.Client, name string) []string {
	t.Helper()
	instants := collect(c.Runs("label=cron:"+name), func(run harness.Run) string {
		var instant time.Time
		require.NoError(t, json.Unmarshal(c.Result(run.ID).Result, &instant))
		return instant.Format("01-02 15:04")
	})
	slices.Reverse(instants)
	return instants
}

func advanceTo(t *testing.T, c *harness.Client, to string) {
	t.Helper()
	var clock struct{ Now time.Time }
	c.Get("/v1/clock").Decode(&clock)
	target, err := time.Parse("2006-01-02 15:04", to)
	require.NoError(t, err)
	c.Advance(target.Sub(clock.Now).Seconds())
}

func TestACronStartsAKeyedRunAtItsInstant(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	s.PutTask("pay", harness.NewHandler(t).URL, `"side_effect":true`, `"idempotent":true`)
	s.PutWorkflow("bill", script(`return "an older version";`))
	const input = `{"z":9007199254740993,"a":1}`
	putCron(s.Client, "bill", "30 6 * * *", `"timezone":"Asia/Singapore"`, `"input":`+input)
	s.PutWorkflow("bill", script(`return [await tasks.pay(input), ctx.scheduledAt, new Date()];`))
	s.Advance(22.5*3600 - 1)
	require.Empty(t, s.Runs(""))

	s.Advance(3)

	runs := s.Runs("")
	require.Len(t, runs, 1)
	run := s.Result(runs[0].ID)
	requireResult(t, `[`+input+`,"2026-01-01T22:30:00.000Z","2026-01-01T22:30:02.000Z"]`, run)
	require.Empty(t, run.Warnings)
	require.Equal(t, cronState{epoch.Add(46*time.Hour + 30*time.Minute), run.ID}, getCron(s.Client, "bill"))
	require.Equal(t, []string{"unkeyed_trigger"}, warningCodes(s.Execute("bill", input)))
	again := s.Post("/v1/runs", harness.StartBody("bill", input), "Idempotency-Key: cron:bill:2026-01-01T22:30:00Z")
	require.Equal(t, run.ID, again.Expect(http.StatusOK).Run().ID)
	awaitMetrics(t, s, `satay_cron_instants_total{outcome="started"} 1`, `satay_runs_started_total{workflow="bill"} 2`)
}

func TestARetryOfACronRunHasItsSourcesInstant(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	s.PutTask("pay", harness.NewHandler(t, harness.Fail("Down", "no"), harness.Echo).URL)
	s.PutWorkflow("bill", script(`await tasks.pay(); return [ctx.scheduledAt, new Date()];`))
	putCron(s.Client, "bill", "@hourly")
	s.Advance(3600)
	failed := s.Result(getCron(s.Client, "bill").LastRunID)
	s.Advance(600)

	requireResult(t, `["2026-01-01T01:00:00.000Z","2026-01-01T01:10:00.000Z"]`, s.Retry(failed.ID))
}

func TestAnInstantThatWasStartedByHandIsNotStartedAgain(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	putTicker(s.Client, "tick", "@hourly")
	byHand := s.Execute("tick", "null", `"idempotency_key":"cron:tick:2026-01-01T01:00:00Z"`).ID

	s.Advance(3600)

	require.Equal(t, []string{byHand}, runIDs(s.Runs("")))
	require.Equal(t, cronState{epoch.Add(2 * time.Hour), byHand}, getCron(s.Client, "tick"))
}

func TestCronsInNewYorkOnBothDaysThatTheClocksChange(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ day, line, daily string }{
		{"03-08", "30 2 * * *", "07:30"}, // There is no 02:30, so it is 03:30 summer time.
		{"11-01", "30 1 * * *", "05:30"}, // The first of the two.
	} {
		t.Run(c.day, func(t *testing.T) {
			t.Parallel()
			s := harness.Start(t, harness.ManualClock())
			advanceTo(t, s.Client, "2026-"+c.day+" 04:45")
			putTicker(s.Client, "daily", c.line, `"timezone":"America/New_York"`)
			putTicker(s.Client, "often", "*/15 * * * *", `"timezone":"America/New_York"`)

			var quarters []string
			for i := range 16 {
				s.Advance(15 * 60)
				quarters = append(quarters, fmt.Sprintf("%s %02d:%02d", c.day, 5+i/4, 15*(i%4)))
			}

			require.Equal(t, []string{c.day + " " + c.daily}, ticks(t, s.Client, "daily"))
			require.Equal(t, quarters, ticks(t, s.Client, "often"))
		})
	}
}

func TestAnInstantIsSkippedWhileTheLastRunGoesOnUnlessOverlapIsAllowed(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	const work = `await ctx.sleep(120); return ctx.scheduledAt;`
	for name, body := range map[string]string{
		"skip": work, "allow": work, "chain": `return input ? ctx.sleep(120) : ctx.continueAsNew(true);`,
	} {
		s.PutWorkflow(name, script(body))
	}
	putCron(s.Client, "skip", "* * * * *")
	putCron(s.Client, "chain", "* * * * *")
	putCron(s.Client, "allow", "* * * * *", `"overlap":"allow"`)

	for range 4 {
		s.Advance(60)
	}

	awaitMetrics(t, s, `satay_cron_instants_total{outcome="skipped"} 4`)
	require.Len(t, s.Runs("workflow=chain"), 4, "two runs, each with its successor")
	for _, name := range []string{"skip", "allow", "chain"} {
		s.Delete("/v1/crons/" + name).Expect(http.StatusNoContent)
	}
	s.Advance(120)
	require.Equal(t, []string{"01-01 00:01", "01-01 00:03"}, ticks(t, s.Client, "skip"))
	require.Equal(t, []string{"01-01 00:01", "01-01 00:02", "01-01 00:03", "01-01 00:04"}, ticks(t, s.Client, "allow"))
}

func TestOfMissedInstantsOnlyTheLatestFiresAndAfterAPauseNone(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	putTicker(s.Client, "missed", "0 * * * *")
	putTicker(s.Client, "paused", "0 * * * *")
	putCron(s.Client, "paused", "0 * * * *", `"paused":true`)

	advanceTo(t, s.Client, "2026-02-01 10:30")
	putCron(s.Client, "paused", "0 * * * *", `"paused":false`)
	s.Advance(0)
	s.Advance(1800)

	require.Equal(t, []string{"02-01 10:00", "02-01 11:00"}, ticks(t, s.Client, "missed"))
	require.Equal(t, []string{"02-01 11:00"}, ticks(t, s.Client, "paused"))
	s.AwaitLog("missed instants", "cron=missed", "2026-01-01T01:00:00")
}

func TestAnInstantFiresOnceThroughARedeployARestartAndTheDeletionOfItsRun(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	putTicker(s.Client, "tick", "@hourly")
	s.Advance(3600)
	s.Delete("/v1/runs/" + getCron(s.Client, "tick").LastRunID).Expect(http.StatusNoContent)

	putCron(s.Client, "tick", "@hourly")
	s.Restart()
	s.Advance(0)
	s.Advance(3600)

	require.Equal(t, []string{"01-01 02:00"}, ticks(t, s.Client, "tick"))
}

func TestACronWhoseWorkflowIsDeletedSaysSoAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	putTicker(s.Client, "orphan", "@hourly")
	putTicker(s.Client, "tick", "@hourly")
	s.Delete("/v1/workflows/orphan").Expect(http.StatusNoContent)

	s.Advance(3600)
	s.PutWorkflow("orphan", script(`return ctx.scheduledAt;`))
	s.Advance(3600)

	require.Equal(t, []string{"01-01 02:00"}, ticks(t, s.Client, "orphan"))
	require.Len(t, ticks(t, s.Client, "tick"), 2)
	s.AwaitLog("ERROR", "workflow has been deleted", "cron=orphan")
	awaitMetrics(t, s, `satay_cron_instants_total{outcome="failed"} 1`)
}

func TestACronsInputIsRedactedOnReadAndIfAskedOnWrite(t *testing.T) {
	t.Parallel()
	for mode, received := range map[string]string{"off": secret, "on": mask} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			s := harness.Start(t, harness.ManualClock(), harness.Flags("--write-redaction", mode, "--allow-reveal"))
			h := harness.NewHandler(t)
			putCall(s.Client, "login", h.URL)
			putCron(s.Client, "login", "@hourly", `"input":{"password":"`+secret+`"}`)

			s.Advance(3600)

			require.Equal(t, `{"password":"`+received+`"}`, h.Await(1)[0].Body)
			run := s.Result(getCron(s.Client, "login").LastRunID)
			require.Equal(t, mode == "on", slices.Contains(warningCodes(run), "redacted_input"))
			for _, path := range []string{"/v1/crons/login", "/v1/runs/" + run.ID + "/events"} {
				require.NotContains(t, s.Get(path).Body, secret)
				require.Equal(t, mode == "off", strings.Contains(s.Get(path+"?reveal=true").Expect(200).Body, secret))
			}
			require.NotContains(t, s.Log(), secret)
		})
	}
}

func TestABadCronIsRefusedWithTheCauseAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	putTicker(s.Client, "tick", "@hourly")
	before := s.Get("/v1/crons").Body
	for members, cause := range map[string]string{
		`"cron":"* * * *"`:                       "five fields",
		`"cron":"0 0 * * * *"`:                   "five fields",
		`"cron":"60 * * * *"`:                    "60",
		`"cron":"*/0 * * * *"`:                   "step",
		`"cron":"*/90 * * * *"`:                  "does not carry",
		`"cron":"0 0 1,*/45 * *"`:                "does not carry",
		`"cron":"*-5 * * * *"`:                   "no start",
		`"cron":"@daily","timezone":"right/UTC"`: "IANA",
		`"cron":", * * * *"`:                     "no value",
		`"cron":"0 0 30 2 *"`:                    "never fires",
		`"cron":"@every 5m"`:                     "@every",
		`"cron":"@reboot"`:                       "@hourly",
		`"cron":"TZ=UTC"`:                        "timezone",
		`"cron":"@daily","timezone":"Mars/X"`:    "Mars/X",
		`"cron":"@daily","timezone":"+08:00"`:    "IANA",
		`"cron":"@daily","timezone":"Local"`:     "host",
		`"cron":"@daily","overlap":"sometime"`:   "overlap",
	} {
		problem := s.Put("/v1/crons/tick", `{"workflow":"tick",`+members+`}`).Problem(http.StatusUnprocessableEntity)
		require.Contains(t, problem.Detail, cause, members)
	}
	unknown := s.Put("/v1/crons/tick", `{"workflow":"tock","cron":"@daily"}`).Problem(http.StatusUnprocessableEntity)
	require.Contains(t, unknown.Detail, "no workflow tock")
	require.Equal(t, before, s.Get("/v1/crons").Body)
}
