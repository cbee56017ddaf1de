package tests

import (
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

const runToken, readToken = "run-5c1e8b7d40", "read-93af60d2c7"

var lesserTokens = harness.Env("SATAY_RUN_TOKEN="+runToken, "SATAY_READ_TOKEN="+readToken)

// whoMay is the promise, written apart from openapi.yaml so that a slip there is caught.
func whoMay() map[string][]string {
	anyone := []string{"none", "wrong", "read", "run", "admin"}
	readers, runners, admin := anyone[2:], anyone[3:], anyone[4:]
	return map[string][]string{
		"GET /healthz":                         anyone,
		"GET /readyz":                          anyone,
		"GET /metrics":                         anyone,
		"GET /openapi.yaml":                    anyone,
		"GET /openapi.json":                    anyone,
		"GET /docs":                            anyone,
		"POST /v1/callbacks/{token}":           anyone,
		"POST /v1/callbacks/{token}/heartbeat": anyone,

		"POST /hooks/{name}": nil, // No token stands in for a signature.

		"GET /v1/access":                     readers,
		"GET /v1/runs":                       readers,
		"GET /v1/runs/{id}":                  readers,
		"GET /v1/runs/{id}/result":           readers,
		"GET /v1/runs/{id}/events":           readers,
		"GET /v1/runs/{id}/events/stream":    readers,
		"GET /v1/runs/{id}/feed":             readers,
		"GET /v1/runs/{id}/tree":             readers,
		"GET /v1/runs/{id}/maps":             readers,
		"GET /v1/runs/{id}/source":           readers,
		"GET /v1/runs/{id}/compare":          readers,
		"GET /v1/runs/{id}/timeline":         readers,
		"GET /v1/runs/{id}/tasks/{identity}": readers,
		"GET /v1/tasks":                      readers,
		"GET /v1/tasks/{name}":               readers,
		"GET /v1/workflows":                  readers,
		"GET /v1/workflows/{name}":           readers,
		"GET /v1/workflows/{name}/versions":  readers,
		"GET /v1/crons":                      readers,
		"GET /v1/crons/{name}":               readers,
		"GET /v1/stats":                      readers,
		"GET /v1/queues":                     readers,
		"GET /v1/hooks":                      readers,
		"GET /v1/events":                     readers,
		"GET /v1/hooks/{name}":               readers,
		"GET /v1/clock":                      readers,

		"POST /v1/runs":             runners,
		"POST /v1/runs/{id}/cancel": runners,
		"POST /v1/runs/{id}/fork":   runners,
		"POST /v1/runs/{id}/retry":  runners,
		"POST /v1/runs/{id}/events": runners,
		"POST /v1/runs/{id}/tokens": runners,
		"POST /v1/events":           runners,

		"DELETE /v1/runs/{id}":            admin,
		"DELETE /v1/events/{id}":          admin,
		"POST /v1/deployments":            admin,
		"POST /v1/plan":                   admin,
		"POST /v1/retries":                admin,
		"POST /v1/cancellations":          admin,
		"POST /v1/pauses":                 admin,
		"POST /v1/resumptions":            admin,
		"POST /v1/upgrades":               admin,
		"POST /v1/runs/{id}/pause":        admin,
		"POST /v1/runs/{id}/resume":       admin,
		"POST /v1/runs/{id}/upgrade":      admin,
		"POST /v1/workflows/{name}/check": admin,
		"POST /v1/runs/{id}/settle":       admin,
		"POST /v1/clock/advance":          admin,
		"PUT /v1/tasks/{name}":            admin,
		"DELETE /v1/tasks/{name}":         admin,
		"POST /v1/tasks/{name}/pause":     admin,
		"POST /v1/tasks/{name}/resume":    admin,
		"PUT /v1/workflows/{name}":        admin,
		"DELETE /v1/workflows/{name}":     admin,
		"PUT /v1/hooks/{name}":            admin,
		"DELETE /v1/hooks/{name}":         admin,
		"PUT /v1/crons/{name}":            admin,
		"DELETE /v1/crons/{name}":         admin,
	}
}

// awaitCallback starts a run of "long", whose one call is accepted, and gives the token of that call's callback URL.
func awaitCallback(t *testing.T, c *harness.Client, runID string, taskMembers ...string) (token string) {
	h := harness.NewHandler(t, harness.Reply(http.StatusAccepted, "", `Satay-Usage: {"queued":1}`))
	putCall(c, "long", h.URL, append(taskMembers, `"mode":"callback"`, `"timeout":3600`)...)
	c.StartRun("long", "null", `"run_id":"`+runID+`"`)
	c.AwaitEvents(runID, "TaskAttemptAccepted", 1)
	return path.Base(h.Requests()[0].Header.Get("Satay-Callback-Url"))
}

func TestEveryRouteAdmitsExactlyThoseWhoMayUseItAndNoCredentialIsRecorded(t *testing.T) {
	t.Parallel()
	const signingKey, wrongToken = "c2lnbmluZy1rZXktZm9yLXRoZS1yb2xlcy10ZXN0", "wrong-41d7e0"
	s := harness.Start(t, lesserTokens, harness.ManualClock(),
		harness.Env("SATAY_LOG_LEVEL=debug", "SATAY_SECRET_KEY="+secret, "SATAY_SECRET_SIGN=whsec_"+signingKey))
	callback := awaitCallback(t, s.Client, "awaiting",
		`"headers":{"X-Key":"${secret:KEY}"}`, `"signing_secret":"${secret:SIGN}"`)
	s.PutWorkflow("a", script(`return 1;`))
	s.Execute("a", "null", `"run_id":"a"`)
	tokens := map[string]string{"none": "", "wrong": wrongToken, "read": readToken, "run": runToken, "admin": s.Token()}
	fillIn := strings.NewReplacer("{id}", "a", "{name}", "a", "{identity}", "a:0", "{token}", callback)
	table := whoMay()
	require.ElementsMatch(t, operations(t), slices.Collect(maps.Keys(table)), "say in whoMay who may use each route")

	var shown strings.Builder
	for _, operation := range operations(t) {
		method, target, _ := strings.Cut(fillIn.Replace(operation), " ")
		for who, token := range tokens {
			response := s.WithToken(token).Do(method, target, "")
			switch shown.WriteString(response.Body); {
			case slices.Contains(table[operation], who):
				response.Expect(200, 201, 204, 404, 409, 422) // With no body, not all succeed; but all are let in.
			case who == "none" || who == "wrong" || table[operation] == nil:
				response.Problem(http.StatusUnauthorized)
			default:
				require.Contains(t, response.Problem(http.StatusForbidden).Detail, "the "+who+" token may not")
			}
		}
	}
	handler := s.WithToken("")
	shown.WriteString(handler.Post("/v1/callbacks/"+callback+"A", `{"result":1}`).Expect(http.StatusNotFound).Body)
	shown.WriteString(handler.Get("/v1/callbacks/" + callback).Expect(http.StatusUnauthorized).Body)
	handler.Post("/v1/callbacks/"+callback, `{"error":{"type":"Lost","message":"at `+callback+`"},"attempt":1}`).
		Expect(http.StatusOK)
	requireFailure(t, "Lost", s.Result("awaiting"), "at "+mask)
	shown.WriteString(handler.Post("/v1/callbacks/"+callback, `{"result":1}`).Expect(http.StatusConflict).Body)
	shown.WriteString(s.Get("/v1/runs/awaiting/events").Body)
	metrics := handler.Get("/metrics").Expect(http.StatusOK).Body
	s.Stop()

	require.Contains(t, metrics, `task="long"`)
	require.Contains(t, s.Log(), "awaiting")
	for _, credential := range []string{s.Token(), runToken, readToken, wrongToken, callback, secret, signingKey} {
		require.Empty(t, s.LogLines(credential))
		require.False(t, strings.Contains(metrics, credential), "a metric holds %s", credential)
		require.False(t, strings.Contains(shown.String(), credential), "a response holds %s", credential)
	}
}

func TestTokensThatWouldNotMeanWhatTheySayAreRefusedAtStart(t *testing.T) {
	t.Parallel()
	for cause, flags := range map[string][]string{
		"--token and --run-token must differ":      {"--token", "same", "--run-token", "same"},
		"--run-token and --read-token must differ": {"--run-token", "same", "--read-token", "same"},
		"--read-token has a space":                 {"--read-token", "two words"},
		"would limit nobody with --no-auth":        {"--no-auth", "--read-token", "some"},
		"would not be asked for":                   {"--demo", "--token", "some"},
	} {
		require.Contains(t, refusedStart(t, harness.Flags(flags...)), cause)
	}

	s := harness.Start(t, harness.NoToken())
	s.Stop()
	s.Launch(harness.Flags("--read-token", keptToken(t, s)))
	require.NotZero(t, s.Wait())
	require.Contains(t, s.Log(), "--token and --read-token must differ")
}

func TestOnlyTheAdminMayRevealAndOnlyIfAllowedAndEachUseIsLogged(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, lesserTokens, harness.Env("SATAY_LOG_LEVEL=error", "SATAY_REDACT_PATTERNS=password,model"))
	const planted = `{"password":"` + secret + `"}`
	h := harness.NewHandler(t, harness.OK(planted, `Satay-Usage: {"model":"`+secret+`","n":1}`))
	putCall(s.Client, "echo", h.URL, `"headers":{"X-Key":"`+secret+`"}`)
	s.Execute("echo", planted, `"run_id":"r"`, `"labels":`+planted)
	s.Put("/v1/crons/c", `{"cron":"0 0 1 1 *","workflow":"echo","input":`+planted+`}`).Expect(http.StatusCreated)
	require.Contains(t, s.Get("/v1/runs/r?reveal=true").Problem(http.StatusForbidden).Detail, "--allow-reveal")
	require.JSONEq(t, `{"role":"admin","may_reveal":false}`, s.Get("/v1/access").Body)

	s.Restart(harness.Flags("--allow-reveal"))

	require.JSONEq(t, `{"role":"admin","may_reveal":true}`, s.Get("/v1/access").Body)
	require.JSONEq(t, `{"role":"run","may_reveal":false}`, s.WithToken(runToken).Get("/v1/access").Body)
	require.JSONEq(t, `{"role":"read","may_reveal":false}`, s.WithToken(readToken).Get("/v1/access").Body)
	reads := map[string]string{
		"/v1/runs?": secret, "/v1/runs/r?": secret, "/v1/runs/r/result?": secret, "/v1/runs/r/events?": secret,
		"/v1/runs/r/events/stream?": secret, "/v1/runs/r/compare?to=r&": secret, "/v1/runs/r/tasks/echo:0?": secret,
		"/v1/runs/r/tree?": secret, "/v1/crons?": secret, "/v1/crons/c?": secret,
	}
	for read, hidden := range reads {
		require.Contains(t, s.Get(read+"reveal=true").Expect(http.StatusOK).Body, hidden)
		require.NotContains(t, s.Get(read+"reveal=false").Expect(http.StatusOK).Body, hidden)
		for _, token := range []string{runToken, readToken} {
			problem := s.WithToken(token).Get(read + "reveal=true").Problem(http.StatusForbidden)
			require.Contains(t, problem.Detail, "use the admin token")
		}
	}
	s.Get("/v1/runs/r?reveal=false&reveal=true").Problem(http.StatusUnprocessableEntity)
	s.Get("/v1/tasks/echo?reveal=true").Problem(http.StatusUnprocessableEntity)
	s.Stop()
	require.Len(t, s.LogLines("read without redaction", "client="), len(reads))
	require.Empty(t, s.LogLines(secret))
}
