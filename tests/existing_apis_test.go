package tests

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestAPlaceholderIsOneEscapedPathSegmentOnTheSameHost(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t), harness.NewHandler(t)
	putCall(s.Client, "refund", h.URL+"/charges/{id}/refunds", `"retries":3`)

	requireResult(t, `{"amount":5}`, s.Execute("refund", `{"id":"../x?y#z","amount":5}`))
	require.Equal(t, "/charges/..%2Fx%3Fy%23z/refunds", h.Requests()[0].URL.RequestURI())

	for _, input := range []string{`{"id":".."}`, `{"id":"."}`, `{"id":""}`, `{"id":[1]}`, `{}`} {
		run := s.Execute("refund", input)
		requireFailure(t, "InvalidInputError", run, "{id}")
		require.Len(t, s.Events(run.ID).Of("TaskAttemptFailed"), 1, "the failure is final")
	}
	require.Equal(t, 1, h.Count())
}

func TestAFormGoesOutAndUsageComesBack(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, harness.OK(`{"meta":{"usage":{"input_tokens":7}}}`, `Satay-Usage: {"cents":2}`))
	putCall(s.Client, "charge", h.URL, `"method":"PUT"`, `"encoding":"form"`, `"usage_path":"meta.usage"`)

	run := s.Execute("charge", `{"total":9007199254740993,"items":[{"sku":"a b"}]}`)

	got := h.Requests()[0]
	require.Equal(t,
		[]string{"PUT", "application/x-www-form-urlencoded", "total=9007199254740993&items%5B0%5D%5Bsku%5D=a+b"},
		[]string{got.Method, got.Header.Get("Content-Type"), got.Body})
	require.Equal(t, `[{"cents":2},{"input_tokens":7}]`, string(s.Events(run.ID).Of("TaskCompleted")[0].Payload.Usage))
}

func TestEveryGetAndDeleteIsAnAttemptOnTheJournal(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	for _, method := range []string{http.MethodGet, http.MethodDelete} {
		h := harness.NewHandler(t, harness.Fail("Busy", "later"), harness.HangUp, harness.OK("1"))
		putCall(s.Client, "item", h.URL+"/items/{id}", `"method":"`+method+`"`, `"retries":2`, quickBackoff)

		requireResult(t, "1", s.Execute("item", `{"id":7,"deep":true}`))

		require.Equal(t, []int{1, 2, 3}, collect(h.Requests(), harness.Request.Attempt))
		for _, got := range h.Requests() {
			require.Equal(t, []string{method, "/items/7?deep=true", ""}, []string{got.Method, got.URL.RequestURI(), got.Body})
		}
	}
}

func TestABadTaskIsRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Env("SATAY_SECRET_PLAIN="+secret))
	url := `"url":"` + harness.DeadURL(t) + `",`
	for members, cause := range map[string]string{
		`"url":"http://{host}/a"`:                       "path or the query",
		url + `"method":"TRACE"`:                        "method",
		url + `"encoding":"xml"`:                        "encoding",
		url + `"usage_path":"a..b"`:                     "usage_path",
		url + `"mode":"async"`:                          "mode",
		url + `"heartbeat_timeout":5`:                   "callback",
		url + `"concurrency":-1`:                        "concurrency",
		url + `"rate":-1`:                               "rate",
		url + `"rate":1e-300`:                           "rate",
		url + `"headers":{"X-Key":"${secret:ABSENT}"}`:  "SATAY_SECRET_ABSENT is unset",
		url + `"signing_secret":"${secret:ABSENT}"`:     "SATAY_SECRET_ABSENT is unset",
		url + `"signing_secret":"${secret:PLAIN}"`:      "base64",
		url + `"signing_secret":"whsec_` + secret + `"`: "signing_secret",
	} {
		response := s.Put("/v1/tasks/bad", harness.Object(members))
		require.Contains(t, response.Problem(422).Detail, cause)
		require.NotContains(t, response.Body, secret)
	}
	s.Get("/v1/tasks/bad").Problem(http.StatusNotFound)
}

func TestOnlyAllowedHostsAreCalled(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t), harness.NewHandler(t)
	spellings := map[string]string{"plain": "127.0.0.1", "mapped": "[::ffff:127.0.0.1]", "named": "localhost"}
	for name, host := range spellings {
		putCall(s.Client, name, strings.Replace(h.URL, "127.0.0.1", host, 1))
	}

	for _, list := range []string{"api.example.com,*.example.org", "192.0.2.0/24, 2001:db8::/32"} {
		s.Stop()
		s.Restart(harness.Env("SATAY_ALLOW_HOSTS=" + list))
		for name := range spellings {
			requireFailure(t, "EgressDeniedError", s.Execute(name, "1"), "--allow-hosts")
		}
	}
	require.Zero(t, h.Count())

	s.Stop()
	s.Restart(harness.Env("SATAY_ALLOW_HOSTS=localhost"))
	requireResult(t, "1", s.Execute("named", "1"))
	requireFailure(t, "EgressDeniedError", s.Execute("plain", "1"), "--allow-hosts")
	require.Equal(t, 1, h.Count())

	s.Stop()
	s.Restart(harness.Flags("--allow-hosts", "api.example.com,127.0.0.0/8"))
	for name := range spellings {
		requireResult(t, "1", s.Execute(name, "1"))
	}
}

func TestABadHostListStopsTheStart(t *testing.T) {
	t.Parallel()
	for entry, cause := range map[string]string{"https://a.example": "no scheme", "10.0.0.1/8": "10.0.0.0/8"} {
		log := refusedStart(t, harness.Env("SATAY_ALLOW_HOSTS=b.example,"+entry))
		for _, text := range []string{"allow-hosts", entry, cause} {
			require.Contains(t, log, text)
		}
	}
}

func TestAWorkflowPagesThroughAnAPIByItsLinkHeader(t *testing.T) {
	t.Parallel()
	const key, userToken = "key/with+odd=characters", "one-users/token"
	s := harness.Start(t, harness.Env("SATAY_SECRET_KEY="+key))
	h := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		page := len(query.Get("after"))
		if query.Set("after", strings.Repeat("x", page+1)); page < 2 {
			w.Header().Set("Link", `<https://api.example/issues?`+query.Encode()+`>; rel="next"`)
		}
		fmt.Fprintf(w, `{"items":[%d],"usage":{"pages":1},"engine":"v%d"}`, page, page/2)
	})
	s.PutTask("issues", h.URL+"/issues?api_key=${secret:KEY}", `"method":"GET"`, `"response":"full"`, `"arrays":"repeat"`,
		`"headers":{"X-Tenant":"{tenant}"}`, `"usage_path":"usage"`, `"model_path":"body.engine"`)

	run := execute(s.Client, "all", `
		const items = [];
		for (let after, token = ["one-users", "token"].join("/"); ; ) {
			const { headers, body } = await ctx.tasks.issues({ tenant: "acme", label: ["a", "b"], after, token });
			items.push(...body.items);
			const next = headers.link?.match(/<([^>]*)>;\s*rel="next"/);
			if (!next) return items;
			({ after, token } = Object.fromEntries(new URL(next[1]).searchParams));
		}`)

	requireResult(t, "[0,1,2]", run)
	last := h.Requests()[2]
	require.Equal(t, "api_key="+url.QueryEscape(key)+"&label=a&label=b&after=xx&token="+url.QueryEscape(userToken),
		last.URL.RawQuery)
	require.Equal(t, "acme", last.Header.Get("X-Tenant"))
	requireNoReadShows(t, s.Client, url.QueryEscape(userToken))
	require.Contains(t, s.Get("/v1/runs/"+run.ID+"/tree").Body, `{"model":"v0","usage":{"pages":2}}`)
	task := s.Get("/v1/tasks/issues").Body
	require.Contains(t, task, `?api_key=${secret:KEY}"`)
	require.Contains(t, task, `"X-Tenant":"{tenant}"`)
	if !harness.OnPostgres() {
		require.Empty(t, filesWith(t, s, url.QueryEscape(key)))
	}
}

func TestCallsGoThroughTheProxyOfTheEnvironment(t *testing.T) {
	t.Parallel()
	proxy, h := harness.NewHandler(t, harness.OK(`"proxied"`)), harness.NewHandler(t, harness.OK(`"direct"`))
	s := harness.Start(t, harness.Env("HTTP_PROXY="+proxy.URL), harness.Flags("--allow-hosts=localhost"))
	// Only "localhost" in lower case is exempt from a proxy, and no other name resolves without DNS.
	putCall(s.Client, "far", strings.Replace(h.URL, "127.0.0.1", "LocalHost", 1))
	putCall(s.Client, "near", strings.Replace(h.URL, "127.0.0.1", "localhost", 1))
	putCall(s.Client, "unlisted", "http://unlisted.invalid")

	requireResult(t, `"proxied"`, s.Execute("far", "1"))
	requireResult(t, `"direct"`, s.Execute("near", "1"))
	requireFailure(t, "EgressDeniedError", s.Execute("unlisted", "1"))
	require.Equal(t, 1, proxy.Count())
}
