package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// These are the stories in which the service must take some deliveries, starts or events, and turn others away.

var providerSecret = signingSecret("load")

func (l *load) defineEntryStories() {
	put := func(name, body string, settings ...string) { l.node.PutWorkflow(name, script(body), settings...) }
	put("signed", `return tasks.add(input.body.n);`)
	l.node.Put("/v1/hooks/signed", `{"workflow":"signed","scheme":"standard","secret":"${secret:PROVIDER}"}`).
		Expect(http.StatusCreated)
	put("sole", `await ctx.waitForEvent("go"); return tasks.add(input);`, `"when_full":"reject"`)
	put("informed", `
		await ctx.waitForEvent("go");
		await ctx.sleep(0.002);
		const { gain } = await ctx.waitForEvent("news");
		return (await ctx.waitForEvent("news", { timeout: 0.002 })) ?? tasks.add(input + gain);`)
}

// deliverSigned makes a delivery twice, and one whose signature is of another body. If that one made a run, finish
// would find that nobody had asked for it.
func deliverSigned(c *caller, n int) {
	signer, err := standardwebhooks.NewWebhook(providerSecret)
	require.NoError(c, err)
	provider, body := c.withToken(""), fmt.Sprintf(`{"n":%d}`, n)
	sign := func(id, body string) []string {
		now := time.Now()
		signature, err := signer.Sign(id, now, []byte(body))
		require.NoError(c, err)
		return []string{"Webhook-Id: " + id, fmt.Sprint("Webhook-Timestamp: ", now.Unix()), "Webhook-Signature: " + signature}
	}
	id := provider.post("/hooks/signed", body, sign(strconv.Itoa(n), body)...).Header.Get("Satay-Run-Id")
	c.promised.Store(id, strconv.Itoa(n+1))
	provider.postRefused(http.StatusUnauthorized, "/hooks/signed", body, sign(strconv.Itoa(c.number()), "{}")...)
	again := provider.post("/hooks/signed", body, sign(strconv.Itoa(n), body)...).Header
	require.Equal(c, []string{"repeated", id}, []string{again.Get("Satay-Delivery"), again.Get("Satay-Run-Id")})
	c.pace(id)
}

// findLaneBusy has a start rejected while another run has its lane, and taken once that run has ended.
func findLaneBusy(c *caller, n int) {
	lane, m := fmt.Sprint(`"lane":`, n), c.number()
	first := c.start("sole", n, strconv.Itoa(n+1), lane)
	refusal := c.postRefused(http.StatusConflict, "/v1/runs", harness.StartBody("sole", strconv.Itoa(m), lane, keyOf(m)))
	require.Contains(c, refusal.Body, `"LaneBusyError"`)
	require.Len(c, c.runsOf(c.get(fmt.Sprint("/v1/runs?workflow=sole&lane=", n))), 1, "the lane of %s", first)
	require.Equal(c, first, c.start("sole", n, strconv.Itoa(n+1), lane), "a repeated start finds its run")
	c.send(first, "go", n, 1)
	c.result(first)
	second := c.start("sole", m, strconv.Itoa(m+1), lane)
	c.send(second, "go", m, 1)
	c.pace(second)
}

// letEventsExpire sends three events before their wait begins, of which only the last lives long enough. The event that
// lets the run go on has a ttl of 0 too, but is waited for.
func letEventsExpire(c *caller, n int) {
	id := c.start("informed", n, strconv.Itoa(n+4))
	c.awaitEvent(id, "EventWaitStarted")
	c.send(id, "news", n, 1, `"ttl":0`)
	c.send(id, "news", n, 2, `"ttl":0.01`)
	c.send(id, "news", n, 3, `"ttl":3600`)
	c.until(func(r *harness.Response) bool {
		var unread struct{ Events []json.RawMessage }
		c.decode(r, &unread)
		return len(unread.Events) == 1
	}, http.MethodGet, "/v1/events?run_id="+id, "")
	c.send(id, "go", n, 4, `"ttl":0`)
	c.pace(id)
}
