package studio_test

import (
	"net/http"
	"path"
	"testing"

	"github.com/satay-go/satay/tests/harness"
)

// stage fills a demo with runs of every look.
func stage(t *testing.T) (s *harness.Server, fork string) {
	s = harness.Start(t, harness.Flags("--demo"), harness.Env("SATAY_SECRET_DOOR=a-long-secret-for-the-door"))
	const labels = `"labels":{"customer":"acme","region":"sg"}`
	s.PutTask("reserve_stock", harness.NewHandler(t).URL)
	s.PutTask("check_fraud", harness.NewHandler(t, harness.Fail("Busy", "try again"), harness.OK(`{"risk":0.02}`)).URL,
		`"retries":2`, `"backoff":{"base":0.05,"cap":0.05}`)
	s.PutTask("charge_card", harness.NewHandler(t, harness.Fail("GatewayError", "the bank did not answer")).URL,
		`"retries":2`, `"backoff":{"base":0.1,"cap":0.1}`, `"side_effect":true`, `"idempotent":true`,
		`"headers":{"Authorization":"Bearer abc"}`)
	s.PutTask("notify", harness.NewHandler(t, harness.Fail("RateLimited", "slow down", "Retry-After: 3000")).URL,
		`"retries":5`, `"side_effect":true`)
	s.PutWorkflow("checkout", `export default async function (order, { tasks, map, sleep }) {
  await map(tasks.reserve_stock, order.items, { key: (sku) => sku, concurrency: 2 });
  await Promise.all([tasks.check_fraud(order), sleep(0.05)]);
  // The key makes a retry safe.
  return tasks.charge_card({ amount: order.amount, currency: "SGD", card_token: order.card_token });
}
`)
	s.PutWorkflow("refund",
		script(`await Promise.all([tasks.notify(input), ctx.waitForEvent("decision", { timeout: 86400 })]);`))
	s.Put("/v1/crons/morning_quote",
		`{"cron":"30 6 29 2 *","timezone":"Asia/Singapore","workflow":"quote","input":1}`).Expect(201)
	s.Put("/v1/crons/weekly_load", `{"cron":"0 0 * * 1","workflow":"elt","paused":true}`).Expect(201)

	const question = `"question":"How much for chicken and ketupat?"`
	s.Execute("agent", harness.Object(question, `"style":"brief"`), `"run_id":"agent-1"`)
	fork = s.Fork("agent-1", `"before_task":"write_answer"`,
		`"workflow_input":`+harness.Object(question, `"style":"itemised"`)).ID
	s.StartRun("approval", `{"amount":120}`)
	s.StartRun("refund", `{"order":1041}`, `"run_id":"refund-1041"`, labels)
	s.AwaitEvents("refund-1041", "TaskAttemptFailed", 1)
	s.Execute("checkout", `{"amount":48.5,"card_token":"t","items":["chicken","mutton","ketupat","sauce"]}`,
		`"run_id":"order-1042"`, labels)
	stageLiveRuns(t, s)
	stageTrouble(s)
	return s, fork
}

// stageLiveRuns adds runs that wait, queue, are paused or clean up. Their workflows have newer versions.
func stageLiveRuns(t *testing.T, s *harness.Server) {
	const booking = `try {
  await ctx.waitForEvent("confirmed");
} finally {
  await ctx.waitForEvent("refunded", { shield: true });
}
return `
	s.PutWorkflow("booking", script(booking+`"boked";`))
	for _, id := range []string{"booking-1", "booking-2", "booking-3"} {
		s.AwaitStatus(s.StartRun("booking", "null", `"run_id":"`+id+`"`).ID, "waiting")
	}
	s.Post("/v1/runs/booking-2/pause", `{"reason":"an audit"}`).Expect(200)
	s.Post("/v1/runs/booking-3/cancel", `{"graceful":true,"reason":"the customer left"}`).Expect(200)
	s.PutWorkflow("booking", script(booking+`"booked";`))

	printer := harness.NewHandler(t, harness.Reply(http.StatusAccepted, ""))
	s.PutTask("print", printer.URL, `"mode":"callback"`, `"timeout":3600`, `"lane":"{doc}"`, `"lane_concurrency":1`)
	s.PutWorkflow("render", script(`ctx.setState({ stage: "printing" });
ctx.emit("note", "The cover is done.");
await Promise.all([tasks.print(input), tasks.print(input), ctx.waitForEvent("proofread", { key: "7" })]);`))
	s.StartRun("render", `{"doc":"menu"}`, `"run_id":"render-1"`)
	s.AwaitEvents("render-1", "TaskAttemptAccepted", 1)
	token := path.Base(printer.Requests()[0].Header.Get("Satay-Callback-Url"))
	s.Post("/v1/callbacks/"+token+"/heartbeat", `{"progress":{"pages":12}}`).Expect(200)
	s.Send("render-1", "proofread", `{"by":"ada"}`, `"key":"8"`)
	s.PutWorkflow("render", script(`await ctx.sleep(60);`))
}

// stageTrouble adds a map with failed items, a cron whose workflow is gone, and a hook that has refused a delivery.
func stageTrouble(s *harness.Server) {
	s.PutWorkflow("import", script(`await ctx.map(async (i) => {
  await tasks.reserve_stock(i);
  if (i % 4 === 3) throw new TypeError("row " + i + " has no price");
}, [...Array(12).keys()], { key: (i) => "row-" + i, collect: true });
throw new RangeError("too many bad rows");`))
	s.Execute("import", "null", `"run_id":"import-1"`)

	s.PutWorkflow("digest", script(`return 1;`))
	s.Put("/v1/crons/digest", `{"cron":"0 7 29 2 *","workflow":"digest","input":{"list":"all"}}`).Expect(201)
	s.Delete("/v1/workflows/digest").Expect(204)

	for _, name := range []string{"payments", "shipping"} {
		s.Put("/v1/hooks/"+name, `{"workflow":"booking","scheme":"token","secret":"${secret:DOOR}"}`).Expect(201)
	}
	s.WithToken("wrong").Post("/hooks/payments", `{}`).Expect(401)
}

// losingStarts gives the origin of a proxy that loses the answer to every start of a run.
func losingStarts(t *testing.T, s *harness.Server) string {
	return lossyProxy(t, s, func(answer *http.Response) error {
		if answer.Request.Method == http.MethodPost && answer.Request.URL.Path == "/v1/runs" {
			return errLost
		}
		return nil
	})
}
