package tests

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

const pageOrigin = "https://app.example.com"

func TestAFeedTokenOpensOnlyItsFeedAndItsEventsAndIsInNoLog(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock(),
		harness.Env("SATAY_LOG_LEVEL=debug", "SATAY_ALLOW_REVEAL=on", "SATAY_CORS_ORIGINS=HTTPS://App.example.com:443/"))
	s.PutWorkflow("a", script(`
		ctx.onEvent("ask", ({ fail }) => {
			if (fail) throw Object.assign(new RangeError("inner message", { cause: new Error("inner") }), { x: "inner" });
			return "yes";
		});
		ctx.emit("v", 1);
		await ctx.waitForEvent("end");
		if (input) return ctx.continueAsNew(null);`))
	s.StartRun("a", "true", `"run_id":"a"`)
	s.StartRun("a", "null", `"run_id":"other"`)
	token := s.FeedToken("a", `"events":["ask","end"]`)
	brief := s.FeedToken("a", `"ttl":60`)
	page, nobody := s.WithToken(token), s.WithToken("")
	ask := harness.EventBody("ask", "{}")

	may := whoMay()
	for _, operation := range operations(t) {
		for _, id := range []string{"a", "other", "missing"} {
			fillIn := strings.NewReplacer("{id}", id, "{name}", "a", "{identity}", "a:0", "{token}", token)
			method, path, _ := strings.Cut(fillIn.Replace(operation), " ")
			switch {
			case id == "a" && (operation == "GET /v1/runs/{id}/feed" || operation == "POST /v1/runs/{id}/events"):
			case operation == "POST /hooks/{name}" || slices.Contains(may[operation], "none"): // These take no token.
				require.Equal(t, nobody.Do(method, path, "").Status, page.Do(method, path, "").Status, operation)
			default:
				page.Do(method, path, ask).Problem(http.StatusForbidden)
				if operation != "GET /v1/runs/{id}/feed" {
					nobody.Do(method, path+"?token="+token, ask).Problem(http.StatusUnauthorized)
				}
			}
		}
	}

	const feed, events = "/v1/runs/a/feed", "/v1/runs/a/events"
	require.Contains(t, page.Post(events+harness.Wait, ask).Expect(http.StatusOK).Body, `"reply":"yes"`)
	failing := harness.EventBody("ask", `{"fail":true}`)
	require.Contains(t, s.Post(events+harness.Wait, failing).Expect(http.StatusOK).Body, "inner message")
	refusal := page.Post(events+harness.Wait, failing).Expect(http.StatusOK)
	require.Contains(t, refusal.Body, `"error":{"type":"RangeError"}`)
	// A page cannot use up a key of the backend's, nor learn of one.
	const key = "Idempotency-Key: paid"
	require.Contains(t, page.Post(events, ask, key).Expect(http.StatusAccepted).Body, `"repeated":false`)
	require.Contains(t, s.Post(events, failing, key).Expect(http.StatusAccepted).Body, `"repeated":false`)
	require.Contains(t, page.Post(events+harness.Wait, ask, key).Expect(http.StatusOK).Body, `"reply":"yes"`)
	require.Contains(t, page.Post(events, ask, key).Expect(http.StatusAccepted).Body, `"repeated":true`)
	page.Post(events, harness.EventBody("unlisted", "{}")).Problem(http.StatusForbidden)
	s.WithToken(brief).Post(events, ask).Problem(http.StatusForbidden)
	page.Get(feed + "?reveal=true").Problem(http.StatusForbidden)
	for _, wrong := range []string{s.Token(), "", token[:len(token)-2], token[:20] + brief[20:]} {
		nobody.Get(feed + "?token=" + wrong).Problem(http.StatusUnauthorized)
	}
	for _, body := range []string{`{"ttl":0}`, `{"ttl":1e9}`, `{"events":[""]}`, `{"events":"ask"}`} {
		s.Post("/v1/runs/a/tokens", body).Problem(http.StatusUnprocessableEntity)
	}

	expiring := s.WithToken(brief).Feed("a")
	require.Len(t, expiring.Next(1), 1)
	s.Advance(60)
	nobody.Get(feed + "?token=" + brief).Problem(http.StatusUnauthorized)
	page.Send("a", "end", "{}")
	require.Empty(t, expiring.Rest())

	successor := s.Get("/v1/runs/a/result" + harness.Wait + "&follow=false").Run().ContinuedAs
	s.WithToken(s.FeedToken(successor)).Get(feed).Problem(http.StatusForbidden)
	page.Send(successor, "end", "{}")
	answer := nobody.Get(feed+"?token="+token, "Origin: "+pageOrigin).Expect(http.StatusOK)
	require.Contains(t, answer.Body, feedCompleted)
	require.Equal(t, pageOrigin, answer.Header.Get("Access-Control-Allow-Origin"))
	require.Empty(t, page.Get(feed, "Origin: "+pageOrigin+".test").Header.Get("Access-Control-Allow-Origin"))

	for _, id := range []string{"a", successor} {
		s.Delete("/v1/runs/"+id).Expect(http.StatusOK, http.StatusNoContent)
	}
	s.StartRun("a", "null", `"run_id":"a"`)
	page.Get(feed).Problem(http.StatusUnauthorized)
	page.Post(events, ask).Problem(http.StatusUnauthorized)

	metrics := nobody.Get("/metrics").Expect(http.StatusOK).Body
	s.Stop()
	require.Contains(t, metrics, `route="/v1/runs/{id}/feed"`)
	require.NotContains(t, s.Log()+metrics, "satay_feed_")
}

func TestOriginsThatWouldNotMeanWhatTheySayAreRefusedAtStart(t *testing.T) {
	t.Parallel()
	for _, origin := range []string{"app.example.com", "https://*.example.com", pageOrigin + "/chat", "null"} {
		require.Contains(t, refusedStart(t, harness.Flags("--cors-origins", origin)), "is not an origin")
	}
	require.Contains(t, refusedStart(t, harness.Flags("--no-auth", "--cors-origins", "*")), "any web page")
}
