package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestACronIsReadBackListedAndDeleted(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	s.PutWorkflow("flow", script(`return 1;`))
	const members = `"cron":"0 9 * * *","timezone":"Asia/Singapore","workflow":"flow","input":[1],"overlap":"allow"`

	put := s.Put("/v1/crons/daily", `{`+members+`}`).Expect(http.StatusCreated)

	var shown map[string]any
	put.Decode(&shown)
	require.Subset(t, shown, map[string]any{
		"cron": "0 9 * * *", "timezone": "Asia/Singapore", "workflow": "flow", "input": []any{1.0}, "overlap": "allow",
		"paused": false, "next_at": "2026-01-01T01:00:00Z",
	})
	require.JSONEq(t, put.Body, s.Get("/v1/crons/daily").Body)
	require.JSONEq(t, `{"crons":[`+put.Body+`]}`, s.Get("/v1/crons").Body)
	paused := s.Put("/v1/crons/daily", `{`+members+`,"paused":true}`).Expect(http.StatusOK)
	require.Contains(t, paused.Body, `"paused":true`)

	s.Delete("/v1/crons/daily").Expect(http.StatusNoContent)

	s.Get("/v1/crons/daily").Problem(http.StatusNotFound)
	require.JSONEq(t, `{"crons":[]}`, s.Get("/v1/crons").Body)
}
