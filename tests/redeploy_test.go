package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func showsPaused(response *harness.Response) bool {
	var shown struct{ Paused bool }
	response.Expect(http.StatusOK, http.StatusCreated).Decode(&shown)
	return shown.Paused
}

func TestAPutThatLeavesOutPausedKeepsIt(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("flow", script(`return 1;`))
	task := `"url":"` + harness.DeadURL(t) + `"`

	for path, members := range map[string]string{
		"/v1/tasks/a": task, "/v1/crons/a": `"cron":"0 0 1 1 *","workflow":"flow"`,
	} {
		require.False(t, showsPaused(s.Put(path, harness.Object(members))))
		require.True(t, showsPaused(s.Put(path, harness.Object(members, `"paused":true`))))
		require.True(t, showsPaused(s.Put(path, harness.Object(members))))
		require.False(t, showsPaused(s.Put(path, harness.Object(members, `"paused":false`))))
	}

	require.True(t, showsPaused(s.Post("/v1/tasks/a/pause", "")))
	require.True(t, showsPaused(s.Put("/v1/tasks/a", harness.Object(task))))
	require.False(t, showsPaused(s.Post("/v1/tasks/a/resume", "")))
	s.Post("/v1/tasks/b/pause", "").Problem(http.StatusNotFound)
}

func TestWhatAGetShowsCanBePutBackUnlessItIsMasked(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock(), harness.Env("SATAY_SECRET_SIGN=whsec_c2lnbmluZy1rZXktb2YtMjQtYnl0ZXMh"))
	members := []string{
		`"method":"PATCH"`, `"encoding":"form"`, `"usage_path":"usage"`, `"signing_secret":"${secret:SIGN}"`,
		`"mode":"callback"`, `"heartbeat_timeout":5`, `"concurrency":2`, `"rate":0.5`,
	}
	putCall(s.Client, "a", harness.DeadURL(t), members...)
	for _, member := range members {
		require.Contains(t, s.Get("/v1/tasks/a").Body, member)
	}
	const cron = `"cron":"30 6 * * *","timezone":"Asia/Singapore","workflow":"a"`
	require.JSONEq(t, `{"name":"a",`+cron+`,"input":[1],"overlap":"skip","paused":false,
		"next_at":"2026-01-01T22:30:00Z","last_run_id":null}`, s.Put("/v1/crons/a", `{`+cron+`,"input":[1]}`).Body)

	for _, path := range []string{"/v1/tasks/a", "/v1/crons/a"} {
		shown := s.Get(path).Body
		require.Equal(t, shown, s.Put(path, shown).Expect(http.StatusOK).Body)
	}

	masked := s.Put("/v1/crons/a", `{`+cron+`,"input":{"token":"`+secret+`"}}`).Expect(http.StatusOK).Body
	require.Contains(t, s.Put("/v1/crons/a", masked).Problem(http.StatusUnprocessableEntity).Detail, "mask")
}
