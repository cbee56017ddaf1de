package tests

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

const hookToken = "door-4c1f9b7e52"

var hookSecret = harness.Env("SATAY_SECRET_DOOR=" + hookToken)

// putHook defines a hook whose deliveries need only hookToken.
func putHook(c *harness.Client, name, workflow string, members ...string) {
	c.Put("/v1/hooks/"+name, hookBody(workflow, "token", members...)).Expect(http.StatusCreated, http.StatusOK)
}

func hookBody(workflow, scheme string, members ...string) harness.Raw {
	return fmt.Sprintf(`{"workflow":%q,"scheme":%q,%s}`, workflow, scheme,
		strings.Join(append(members, `"secret":"${secret:DOOR}"`), ","))
}

// deliver requires that a delivery is taken with that outcome, and gives its run's id.
func deliver(t *testing.T, c *harness.Client, hook, body, outcome string, headers ...string) string {
	t.Helper()
	response := c.WithToken(hookToken).Post("/hooks/"+hook, body, headers...).Expect(http.StatusOK)
	require.Equal(t, outcome, response.Header.Get("Satay-Delivery"))
	require.Empty(t, response.Body)
	return response.Header.Get("Satay-Run-Id")
}

func lastRefusal(c *harness.Client, hook string) string {
	var shown struct {
		LastRefusal struct{ Reason string } `json:"last_refusal"`
	}
	c.Get("/v1/hooks/" + hook).Expect(http.StatusOK).Decode(&shown)
	return shown.LastRefusal.Reason
}

func TestAHookIsDefinedReadPutBackAndDeleted(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, hookSecret)
	s.PutWorkflow("w", script(`return 1;`))
	for body, cause := range map[harness.Raw]string{
		hookBody("missing", "token"):                                  "there is no workflow missing",
		hookBody("w", "paypal"):                                       "scheme",
		hookBody("w", "hmac"):                                         "header is needed",
		hookBody("w", "standard"):                                     "is not whsec_ and a key in base64",
		hookBody("w", "stripe", `"header":"X-Sig"`):                   "header is only for",
		hookBody("w", "token", `"algorithm":"sha1"`):                  "algorithm is only for",
		hookBody("w", "token", `"header":"X Sig"`):                    "only a header's name",
		hookBody("w", "token", `"id":"{id}"`):                         "members of body, query or headers",
		hookBody("w", "token", `"id":"body.id"`):                      "between braces",
		hookBody("w", "token", `"id":"{headers.X-Id}"`):               "lower case",
		hookBody("w", "token", `"id":"{headers.x-signature}"`):        "left out of the input",
		hookBody("w", "token", `"wait":301`):                          "wait",
		`{"workflow":"w","scheme":"token","secret":"` + secret + `"}`: "write it as one ${secret:NAME}",
		`{"workflow":"w","scheme":"token","secret":"${secret:NO}"}`:   "SATAY_SECRET_NO is unset",
	} {
		response := s.Put("/v1/hooks/h", body)
		require.Contains(t, response.Problem(http.StatusUnprocessableEntity).Detail, cause)
		require.NotContains(t, response.Body, secret)
	}
	require.JSONEq(t, `{"hooks":[]}`, s.Get("/v1/hooks").Body)

	s.Put("/v1/hooks/h", hookBody("w", "hmac", `"header":"X-Sig"`, `"wait":2`)).Expect(http.StatusCreated)
	s.Post("/hooks/h", "{}").Problem(http.StatusUnauthorized)
	s.Stop()
	s.Restart()
	shown := s.Get("/v1/hooks/h").Body
	require.Contains(t, shown, `"secret":"${secret:DOOR}"`)
	require.Contains(t, shown, `"algorithm":"sha256"`)
	require.Contains(t, lastRefusal(s.Client, "h"), "no X-Sig header", "a stop saves it")
	require.JSONEq(t, shown, s.Put("/v1/hooks/h", shown).Expect(http.StatusOK).Body)
	require.Contains(t, s.Post("/v1/plan", `{"hooks":{"h":`+hookBody("w", "hmac", `"header":"X-Sig"`)+`}}`).Body,
		`"fields":["wait"]`)

	putHook(s.Client, "h", "w")
	s.Stop()
	s.Restart(harness.Env("SATAY_SECRET_DOOR="))
	s.AwaitLog("cannot read a hook's secret", "hook=h")
	for _, token := range []string{hookToken, ""} {
		s.Post("/hooks/h", "{}", "Authorization: Bearer "+token).Problem(http.StatusUnauthorized)
	}
	require.Contains(t, lastRefusal(s.Client, "h"), "SATAY_SECRET_DOOR is unset")

	s.Delete("/v1/hooks/h").Expect(http.StatusNoContent)
	require.Equal(t, "UnknownHookError", s.Get("/v1/hooks/h").Problem(http.StatusNotFound).Code)
	s.Delete("/v1/hooks/h").Problem(http.StatusNotFound)
}

func TestACallerWithoutTheSecretLearnsNothingAndTheHookShowsWhy(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, hookSecret, harness.Flags("--no-auth", "--max-value-size", "4KiB"),
		harness.Env("SATAY_LOG_LEVEL=debug"))
	s.PutWorkflow("w", script(`return 1;`))
	putHook(s.Client, "hidden", "w")
	awaitMetrics(t, s, `satay_hook_deliveries_total{outcome="refused",workflow="w"} 0`)
	for body, cause := range map[string]string{"{}": "its token does not match", sized(5 << 10): "too large"} {
		known := s.WithToken(secret).Post("/hooks/hidden", body)
		known.Problem(http.StatusUnauthorized, http.StatusRequestEntityTooLarge)
		known.Header.Del("Date")
		for _, name := range []string{"unknown", "no%20name"} {
			unknown := s.WithToken(hookToken).Post("/hooks/"+name, body)
			unknown.Header.Del("Date")
			require.Equal(t, []any{known.Status, known.Header, known.Body}, []any{unknown.Status, unknown.Header, unknown.Body})
		}
		require.Contains(t, lastRefusal(s.Client, "hidden"), cause)
	}
	require.Empty(t, s.Runs(""))

	deliver(t, s.Client, "hidden", "{}", "started", "Host: tunnel.example")
	s.Delete("/v1/workflows/w").Expect(http.StatusNoContent)
	s.WithToken(hookToken).Post("/hooks/hidden", "{}").Problem(http.StatusNotFound)
	require.Contains(t, lastRefusal(s.Client, "hidden"), "verified, but not stored: there is no workflow")
	require.NotContains(t, awaitMetrics(t, s,
		`satay_hook_deliveries_total{outcome="refused",workflow="w"} 2`,
		`satay_hook_deliveries_total{outcome="started",workflow="w"} 1`,
		`satay_hook_deliveries_total{outcome="failed",workflow="w"} 1`), "hidden")

	s.Stop()
	require.NotEmpty(t, s.LogLines("a hook refused a delivery", "hidden"))
	require.Empty(t, append(s.LogLines(secret), s.LogLines(hookToken)...))
}

func TestADeliveryBecomesAnInputWithoutItsCredentials(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, hookSecret, harness.Flags("--redact-patterns", "none", "--max-value-size", "1MiB"))
	s.PutWorkflow("w", script(`return 1;`))
	putHook(s.Client, "h", "w")
	var input struct {
		Body, Query json.RawMessage
		Headers     map[string]string
		Encoding    string
	}
	read := func(runID string) {
		input.Encoding = ""
		require.NoError(t, json.Unmarshal(inputOf(s.Client, runID), &input))
	}
	zip := func(text string) string {
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, _ = w.Write([]byte(text))
		require.NoError(t, w.Close())
		return zipped.String()
	}
	const form, parts = "application/x-www-form-urlencoded", "multipart/form-data; boundary=b"
	const part = "--b\r\nContent-Disposition: form-data; name="
	for _, c := range []struct{ contentType, body, want, encoding string }{
		{"application/json", "", `null`, ""},
		{"application/vnd.x+json", " 1.0\n", `1.0`, ""},
		{"text/plain; charset=iso-8859-1", "\uFEFF[ 9007199254740993, \"é\" ]", `[9007199254740993,"é"]`, ""},
		{form, `{"a": 1}`, `{"a":1}`, ""},
		{"application/json", `{"a": 1`, `"{\"a\": 1"`, ""},
		{"text/xml", "<a>1</a>", `"<a>1</a>"`, ""},
		{form, "a=1;2&b=x+%C3%A9&b=100%&b&c[]=1", `{"a":"1;2","b":["x é","100%",""],"c[]":["1"]}`, ""},
		{form + "; charset=windows-1252", "n=Zo%EB", `{"n":"Zoë"}`, ""},
		{form, "n=Zo%EB", `"n=Zo%EB"`, ""},
		{"application/octet-stream", "\xff\x00", `"/wA="`, "base64"},
		{parts, part + "a\r\n\r\n1\r\n" + part + "f; filename=f.bin\r\n\r\n\xff\r\n--b--\r\n",
			`{"a":"1","f":{"filename":"f.bin","content_type":"","base64":"/w=="}}`, ""},
		{parts, "no parts", `"no parts"`, ""},
	} {
		read(deliver(t, s.Client, "h", c.body, "started", "Content-Type: "+c.contentType))
		require.Equal(t, c.want, string(input.Body))
		require.Equal(t, c.encoding, input.Encoding)
	}
	read(deliver(t, s.Client, "h", zip(`{"a":1}`), "started", "Content-Encoding: gzip"))
	require.Equal(t, `{"a":1}`, string(input.Body))
	s.WithToken(hookToken).Post("/hooks/h", zip(sized(2<<20)), "Content-Encoding: gzip").
		Problem(http.StatusRequestEntityTooLarge)

	response := s.WithToken("").Post("/hooks/h?shop=a&shop=b&api_key=k&token="+hookToken, "{}", "X-Event: paid",
		"X-Event: late", "Cookie: c", "X-Api-Key: k", "X-Hub-Signature: s", "X-Original-Uri: /hooks/h?token="+hookToken)
	run := s.Result(response.Expect(http.StatusOK).Header.Get("Satay-Run-Id"))
	require.Equal(t, map[string]string{"hook": "h"}, run.Labels)
	input.Headers = nil
	read(run.ID)
	require.Equal(t, `{"shop":["a","b"]}`, string(input.Query))
	require.Equal(t, "paid, late", input.Headers["x-event"])
	for _, name := range []string{"cookie", "x-api-key", "x-hub-signature", "x-original-uri"} {
		require.NotContains(t, input.Headers, name)
	}
	requireNoReadShows(t, s.Client, hookToken)
}

func inputOf(c *harness.Client, runID string) json.RawMessage {
	var page struct {
		Events []struct {
			Payload struct {
				Input json.RawMessage `json:"input_ref"`
			}
		}
	}
	c.Get("/v1/runs/" + runID + "/events?limit=1").Expect(http.StatusOK).Decode(&page)
	return page.Events[0].Payload.Input
}

func TestWithWaitTheAnswerIsTheBareResult(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, hookSecret)
	s.PutWorkflow("w", script(`
		if (input.body.next) return ctx.continueAsNew({ body: input.body.next });
		if (input.body.fail) throw new Error("no");
		return input.body.say;`))
	putHook(s.Client, "h", "w", `"wait":30`, `"id":"{body.id}"`)
	for _, c := range [][2]string{
		{`{"id":1,"say":{"text":"hi","password":"p"}}`, `{"text":"hi","password":"` + mask + `"}`},
		{`{"id":1,"say":"a repeat"}`, `{"text":"hi","password":"` + mask + `"}`},
		{`{"next":{"say":"later"}}`, `"later"`}, {`{"fail":true}`, ``}, {`{}`, ``},
	} {
		response := s.WithToken(hookToken).Post("/hooks/h", c[0]).Expect(http.StatusOK)
		require.Equal(t, c[1], strings.TrimSpace(response.Body))
	}

	// A run that completes without reading a delivery does not answer for it.
	s.Put("/v1/workflows/w", `{"when_full":"join","source":`+harness.Quote(script(`
		return input.body.say ?? ctx.waitForEvent("go");`))+`}`).Expect(http.StatusOK)
	putHook(s.Client, "h", "w", `"wait":0.01`)
	busy := deliver(t, s.Client, "h", `{}`, "started")
	putHook(s.Client, "h", "w", `"wait":30`)
	var joined *harness.Response
	var waiting sync.WaitGroup
	waiting.Go(func() { joined, _ = s.WithToken(hookToken).Try(t.Context(), "POST", "/hooks/h", `{"say":"mine"}`) })
	awaitMetrics(t, s, `satay_hook_deliveries_total{outcome="joined",workflow="w"} 1`)
	s.Send(busy, "go", `"another's"`)
	waiting.Wait()
	require.NotNil(t, joined)
	require.JSONEq(t, `"mine"`, joined.Body)
	requireResult(t, `"mine"`, s.Run(joined.Header.Get("Satay-Run-Id")))
}

func TestUnderEachLaneSettingADeliveryReachesCodeOnce(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, hookSecret, harness.ManualClock())
	put := func(name, settings, body string) {
		s.Put("/v1/workflows/"+name, `{"lane":"{body.customer}",`+settings+`,"source":`+harness.Quote(script(body))+`}`).
			Expect(http.StatusCreated)
		putHook(s.Client, name, name, `"id":"{body.id}"`)
	}
	event := func(id, customer string) string { return fmt.Sprintf(`{"id":%q,"customer":%q}`, id, customer) }
	finish := func(runID string) harness.Run {
		for range 4 {
			s.Advance(60)
		}
		return s.Run(runID)
	}

	t.Run("a joined delivery is an event, once", func(t *testing.T) {
		put("join", `"when_full":"join"`, `const seen = [input.body.id];
			for (let next; (next = await ctx.waitForEvent("hook:join", { timeout: 60 })); ) seen.push(next.body.id);
			return seen;`)
		run := deliver(t, s.Client, "join", event("failed", "ann"), "started")
		require.Equal(t, run, deliver(t, s.Client, "join", event("paid", "ann"), "joined"))
		require.Equal(t, run, deliver(t, s.Client, "join", event("paid", "bob"), "repeated"))
		require.Equal(t, run, deliver(t, s.Client, "join", event("failed", "ann"), "repeated"))
		requireResult(t, `["failed","paid"]`, finish(run))

		putHook(s.Client, "join", s.PutWorkflow("other", script(`return 1;`)).Name, `"id":"{body.id}"`)
		require.Equal(t, run, deliver(t, s.Client, "join", event("paid", "ann"), "repeated"))
	})
	t.Run("one that is left unread becomes an input, and only that", func(t *testing.T) {
		put("deaf", `"when_full":"join"`, `
			if (input.body.id === "a") return ctx.sleep(60);
			const next = () => ctx.waitForEvent("hook:deaf", { timeout: 60 });
			return [input.body.id, (await next())?.body.id, await next()];`)
		first := deliver(t, s.Client, "deaf", event("a", "ann"), "started")
		large := `{"id":"b","customer":"ann","note":` + sized(600<<10) + `}`
		deliver(t, s.Client, "deaf", large, "joined")
		deliver(t, s.Client, "deaf", event("c", "ann"), "joined")
		finish(first)
		second := deliver(t, s.Client, "deaf", event("b", "ann"), "repeated")
		require.Equal(t, second, deliver(t, s.Client, "deaf", event("c", "ann"), "repeated"))
		requireResult(t, `["b","c",null]`, finish(second))
		require.Len(t, s.Runs("label=hook:deaf"), 2)
	})
	t.Run("none is rejected", func(t *testing.T) {
		put("reject", `"when_full":"reject"`, `return ctx.waitForEvent("hook:reject", { timeout: 60 });`)
		first := deliver(t, s.Client, "reject", event("a", "ann"), "started")
		second := deliver(t, s.Client, "reject", event("b", "ann"), "started")
		require.Equal(t, "queued", s.Run(second).Status)
		requireResult(t, "null", finish(first))
		requireResult(t, "null", finish(second))
	})
	t.Run("a batch has each once, and one without a lane has its own", func(t *testing.T) {
		put("batch", `"batch":{"size":9,"period":60}`,
			`return [input.map((one) => one.body.id), await ctx.waitForEvent("hook:batch", { timeout: 60 })];`)
		run := deliver(t, s.Client, "batch", event("a", "ann"), "started")
		deliver(t, s.Client, "batch", event("b", "ann"), "joined")
		deliver(t, s.Client, "batch", event("b", "ann"), "repeated")
		ping := deliver(t, s.Client, "batch", `{"id":"ping"}`, "started")
		deliver(t, s.Client, "batch", event("odd", "a\nb"), "started")
		requireResult(t, `[["a","b"],null]`, finish(run))
		requireResult(t, `[["ping"],null]`, finish(ping))
		require.Equal(t, []string{"missing_lane"}, warningCodes(s.Run(ping)))
	})
}
