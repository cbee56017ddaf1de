package tests

import (
	"net/http"
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// withMasks spells out each § as the mask in quotes.
func withMasks(text string) string { return strings.ReplaceAll(text, "§", `"`+mask+`"`) }

// putAccountFlow defines the workflow "pay", which passes on the account that a handler repeats from its header.
func putAccountFlow(t *testing.T, c *harness.Client) (payer *harness.Handler) {
	payer = harness.NewHandler(t)
	c.PutTask("look", harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
		harness.OK(`{"account":"`+r.Header.Get("Account")+`"}`)(w, r)
	}).URL, `"headers":{"Account":"${secret:ACCT}"}`)
	c.PutTask("pay", payer.URL)
	c.PutWorkflow("pay", script(`
		const { account } = await tasks.look();
		await ctx.waitForEvent("go");
		console.log("paying", account);
		return tasks.pay({ to: account }, { key: account });`))
	return payer
}

func TestARepeatedSecretReachesTheNextHandlerAndNoReadEvenOnceItIsChanged(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Env("SATAY_SECRET_ACCT="+secret), harness.Flags("--allow-reveal"))
	payer := putAccountFlow(t, s.Client)
	run := s.StartRun("pay", "null")
	s.AwaitEvents(run.ID, "EventWaitStarted", 1)

	s.Restart(harness.Env("SATAY_SECRET_ACCT=changed-since", "SATAY_REDACT_PATTERNS=none"))
	s.Send(run.ID, "go", "null")

	requireResult(t, withMasks(`{"to":§}`), s.Result(run.ID))
	require.Equal(t, []string{`{"to":"` + secret + `"}`}, bodies(payer))
	requireNoReadShows(t, s.Client, secret)
	require.NotContains(t, s.Get("/v1/runs/"+run.ID+"?reveal=true").Expect(http.StatusOK).Body, secret)
	s.AwaitLog("paying " + mask)
	if s.Stop(); !harness.OnPostgres() {
		show := exec.CommandContext(t.Context(), harness.CLIBinary(t), "runs", "show", run.ID, "--data-dir", s.DataDir())
		timeline, err := show.CombinedOutput()
		require.NoError(t, err, "%s", timeline)
		require.Contains(t, string(timeline), "key="+mask)
	}
}

func TestANodeThatNeverHadASecretHidesItsEcho(t *testing.T) {
	clusterTest(t)
	c := newCluster(t, newDatabase(t), 2)
	a, b := c.nodes[0], c.nodes[1]
	a.Restart(harness.Env("SATAY_SECRET_ACCT=" + secret))
	b.Restart(harness.Env("SATAY_SECRET_ACCT=another-value"))
	payer := putAccountFlow(t, a.Client)

	run := a.StartRun("pay", "null")

	journal := b.Stream(run.ID).Through("TaskCompleted")
	require.Equal(t, withMasks(`{"account":§}`), string(journal[len(journal)-1].Payload.Output))
	a.Stop()
	b.Send(run.ID, "go", "null")
	requireResult(t, withMasks(`{"to":§}`), b.Result(run.ID))
	require.Equal(t, []string{`{"to":"` + secret + `"}`}, bodies(payer))
	b.AwaitLog("paying " + mask)
}

func TestTheMaskIsRefusedAsAValue(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	callback := "POST /v1/callbacks/" + awaitCallback(t, s.Client, "r")
	for _, c := range []struct{ route, body, member string }{
		{"POST /v1/runs", `{"workflow":"long","input":{"to":[1,{"iban":§}]}}`, "input.to.1.iban"},
		{"POST /v1/runs", `{"workflow":"long","input":"\u002a**REDACTED***"}`, "input"},
		{"POST /v1/runs", `{"workflow":"long","labels":{"token":§}}`, "labels.token"},
		{"POST /v1/runs", `{"workflow":"long","stubs":{"long":[{"result":§}]}}`, "stubs.long.0.result"},
		{"POST /v1/events", `{"event_type":"e","payload":{"pin":§}}`, "payload.pin"},
		{"POST /v1/events", `{"event_type":"e","key":§}`, "key"},
		{"POST /v1/runs/r/events", `{"event_type":"e","payload":[§]}`, "payload.0"},
		{"PUT /v1/crons/c", `{"cron":"0 0 1 1 *","workflow":"long","input":{"token":§}}`, "input.token"},
		{callback, `{"result":{"token":§}}`, "result.token"},
	} {
		method, target, _ := strings.Cut(c.route, " ")
		require.Contains(t, s.Do(method, target, withMasks(c.body)).Problem(422).Detail, `field "`+c.member+`"`)
	}
	plan := s.Post("/v1/plan", withMasks(`{"crons":{"c":{"cron":"0 0 1 1 *","workflow":"long","input":[§]}}}`))
	require.Contains(t, plan.Expect(http.StatusOK).Body, "input.0")
	require.Len(t, s.Runs(""), 1)
	s.StartRun("long", `"the log said `+mask+`"`)
}

func TestInAForksInputTheMaskStandsForTheSourcesValue(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t), harness.NewHandler(t)
	putCall(s.Client, "call", h.URL)
	source := s.Execute("call", `{"api_token":"`+secret+`","n":1}`)
	edited := strings.Replace(string(s.Events(source.ID)[0].Payload.Input), `"n":1`, `"n":2`, 1)

	fork := s.Fork(source.ID, `"before_task":"call"`, `"workflow_input":`+edited)
	s.Fork(fork.ID, `"before_task":"call"`, withMasks(`"workflow_input":{"api_token":§,"n":§}`))

	want := `{"api_token":"` + secret + `","n":2}`
	require.Equal(t, []string{want, want}, bodies(h)[1:])
	refused := s.Post("/v1/runs/"+source.ID+"/fork", withMasks(`{"before_task":"call","workflow_input":{"shown":§}}`))
	require.Contains(t, refused.Problem(422).Detail, "workflow_input.shown")
}

func TestOnlyNoneTurnsRedactionOff(t *testing.T) {
	t.Parallel()
	for _, list := range []string{
		"password;secret", "password secret", "token,password\r", `"password"`, ",", "password,", "off", "None", "none,jwt",
	} {
		require.Contains(t, refusedStart(t, harness.Env("SATAY_REDACT_PATTERNS="+list)), "--redact-patterns: pattern", list)
	}
	const input = `{"password":1,"iban":2}`
	s := harness.Start(t, harness.Env("SATAY_REDACT_PATTERNS="))
	s.PutWorkflow("echo", script(`return input;`))
	run := s.Execute("echo", input)
	requireResult(t, withMasks(`{"password":§,"iban":2}`), run)

	s.Restart(harness.Env("SATAY_REDACT_PATTERNS=none"))
	requireResult(t, input, s.Run(run.ID))
	s.Restart(harness.Flags("--redact-patterns", "jwt, iban", "--redact-patterns", "password"))
	requireResult(t, withMasks(`{"password":§,"iban":§}`), s.Run(run.ID))
}

func TestCountsStayAndMoreCredentialsAreMasked(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	const counts = `"token_count":1201,"totalTokenCount":1202,"prompt_tokens_details":{"cached":1203,"by":[{"n":1204}]},` +
		`"token_type":"Bearer"`

	t.Run("counts", func(t *testing.T) {
		c := s.In(t)
		putCall(c, "model", harness.NewHandler(t, harness.OK("{"+counts+"}", `Satay-Usage: {"token":7}`)).URL)
		run := c.Execute("model", "null")
		requireResult(t, "{"+counts+"}", run)
		require.Contains(t, c.Get("/v1/runs/"+run.ID+"/tree").Body, `"usage_own":{"token":7}`)

		const message = "Bearer: 1201 + 1202 + 1203 + 1204 is too many"
		putCall(c, "limit", harness.NewHandler(t, harness.Fail("TooLong", message)).URL, `"retries":0`)
		requireFailure(t, "TooLong", c.Execute("limit", "{"+counts+"}"), message)
	})
	t.Run("credentials", func(t *testing.T) {
		c := s.In(t)
		c.PutWorkflow("echo", script(`return input;`))
		shown := `{"passphrase":§,"Set-Cookie":§,"jwt":§,"token_secret":§,` +
			`"env":[{"name":"DB_PASSWORD","value":§},{"value":§,"name":"API_KEY"},{"name":"DB_HOST","value":"db"}]}`
		requireResult(t, withMasks(shown), c.Execute("echo", strings.ReplaceAll(shown, "§", "123456")))
	})
}

func TestAFailuresBodyKeepsAnIdThatBeginsItsSecret(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	const id = "pi_3MtwBwLkdIwHu7ix"
	declined := harness.Reply(402, `{"id":"`+id+`","client_secret":"`+id+`_secret_Yr"}`)
	s.PutTask("charge", harness.NewHandler(t, declined).URL, `"retries":0`)

	requireResult(t, `"`+id+`"`, execute(s.Client, "flow", `return tasks.charge().catch((e) => e.body.id);`))
}

func TestACallbacksErrorLosesTheSensitiveValuesOfItsInput(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t), harness.NewHandler(t, harness.Reply(http.StatusAccepted, ""))
	putCall(s.Client, "login", h.URL, `"mode":"callback"`, `"retries":0`)
	run := s.StartRun("login", `{"password":"`+secret+`"}`)
	token := path.Base(h.Await(1)[0].Header.Get("Satay-Callback-Url"))

	s.Post("/v1/callbacks/"+token, `{"error":{"type":"Weak","message":"`+secret+` is weak"},"attempt":1}`).
		Expect(http.StatusOK)

	requireFailure(t, "Weak", s.Result(run.ID), mask+" is weak")
	require.Empty(t, s.LogLines(secret))
}
