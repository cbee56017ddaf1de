package tests

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// Every secret of this test holds plantedMark, so that one search finds any of them.
const (
	plantedMark   = "zq7x"
	headerSecret  = "acct/" + plantedMark + "+header"
	literalSecret = plantedMark + "-literal-key"
)

// relay takes its input's value through the listed moves. Each keeps all that it had, and adds secrets.
const relay = `
	let { value, moves } = input;
	const account = (v) => JSON.stringify(v).match(/acct.[a-z0-9]+.header/)?.[0] ?? "none yet";
	for (const [i, move] of moves.entries()) {
		const key = account(value) + i;
		switch (move) {
		case "call": value = await tasks.answer(value, { key }); break;
		case "fail": value = await tasks.refuse(value, { key }).catch(({ body: { error, ...rest } }) => rest); break;
		case "echo":
			value = await tasks.decline(value).catch(async (e) => {
				console.log(e, e.body, JSON.stringify(e.body), "of " + e.body.echoes);
				return [value, e.body, await tasks.answer(e)];
			});
			break;
		case "callback": value = await tasks.later(value); break;
		case "event": value = [value, await ctx.waitForEvent("more")]; break;
		case "log": console.log("for " + account(value), value, JSON.stringify(value)); break;
		case "spell": value = { value, url: "/to?a=" + encodeURIComponent(account(value)), [account(value)]: 1 }; break;
		case "child": value = await ctx.workflows.relay({ value, moves: ["call", "return"] }, { key }); break;
		case "failing child":
			value = await ctx.workflows.relay({ value, moves: ["call", "throw"] })
				.catch((e) => [e.name, e.data, e.cause.data, e.cause.message.slice(3)]);
			break;
		case "continue": return ctx.continueAsNew({ value, moves: moves.slice(i + 1) });
		case "sink": await tasks.sink(value); break;
		case "return": return value;
		case "throw":
			const cause = Object.assign(new Error("of " + account(value)), { value });
			throw Object.assign(new Error("for " + account(value), { cause }), { name: account(value), value });
		}
	}`

var relayMoves = []string{
	"call", "fail", "callback", "echo", "event", "log", "spell", "child", "failing child", "continue",
}

// planter makes up values that hold secrets, and remembers those.
type planter struct {
	mu      sync.Mutex
	random  *rand.Rand
	planted []string
}

func (p *planter) value() harness.Raw {
	p.mu.Lock()
	defer p.mu.Unlock()
	secret := fmt.Sprintf("%s%012x", plantedMark, p.random.Uint64()>>16)
	p.planted = append(p.planted, secret)
	value := fmt.Sprintf(pick(p.random,
		`{"password":%q}`, `{"X-Api-Key":[%q]}`, `{"t\u006fken":{"a":%q}}`, `{"Set-Cookie":%q}`, `{"idJWT":%q}`,
		`{"passphrase":%q}`, `{"name":"DB_PASSWORD","value":%q}`, `{"Value":{"a":%q},"Key":"api key"}`,
		`{"tokens_left":{"n":3,"next":%q}}`, `{"usage":{"token":3,"secret":%q}}`), secret)
	for range p.random.IntN(3) {
		value = fmt.Sprintf(pick(p.random, `[1.5,%s]`, `{"a":%s,"token_count":2}`, `{"key":"k","result":%s}`), value)
	}
	return value
}

func (p *planter) take() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	planted := p.planted
	p.planted = nil
	return planted
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

var plantedSecret = regexp.MustCompile(plantedMark + `[0-9a-f]{12}`)

// echoesOf repeats each planted secret of a request under harmless names: as a value, inside one, and as a name.
func echoesOf(request []byte) string {
	secrets := plantedSecret.FindAllString(string(request), -1)
	slices.Sort(secrets)
	var echoes []string
	for _, secret := range slices.Compact(secrets) {
		echoes = append(echoes, fmt.Sprintf(`%q,{"url":"/of/%[1]s/x",%[1]q:1}`, secret))
	}
	return "[" + strings.Join(echoes, ",") + "]"
}

// answerWithSecrets repeats a request's body and credentials under harmless names, beside a new secret.
func answerWithSecrets(t *testing.T, s *harness.Server, p *planter) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		got, _ := io.ReadAll(r.Body)
		if r.Header.Get("Satay-Task") == "decline" {
			harness.Reply(402, `{"error":{"type":"Declined"},"echoes":`+echoesOf(got)+`}`)(w, r)
			return
		}
		account, key := r.Header.Get("Account"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		members := fmt.Sprintf(`"got":%s,"account":%q,"sent":%q,"new":%s`, got, account, key, p.value())
		switch r.Header.Get("Satay-Task") {
		case "refuse":
			harness.Reply(422, `{"error":{"type":"Refused","message":"no `+account+`"},`+members+`}`,
				`Satay-Usage: {"for":"`+account+`"}`)(w, r)
		case "later":
			path := strings.TrimPrefix(r.Header.Get("Satay-Callback-Url"), s.URL())
			if _, err := s.Try(context.WithoutCancel(r.Context()), "POST", path, `{"result":{`+members+`}}`); err != nil {
				t.Error(err)
			}
			w.WriteHeader(http.StatusAccepted)
		default:
			harness.OK("{"+members+"}")(w, r)
		}
	}
}

func TestPlantedSecretsReachEveryHandlerAndNoReader(t *testing.T) {
	t.Parallel()
	const seed = 1
	collector := harness.NewCollector(t)
	s := harness.Start(t, harness.ExportTo(collector.URL),
		harness.Env("SATAY_LOG_LEVEL=debug", "SATAY_SECRET_ACCT="+headerSecret))
	random, p := rand.New(rand.NewPCG(seed, 0)), &planter{random: rand.New(rand.NewPCG(seed, 1))}
	h, sink := harness.NewHandler(t, answerWithSecrets(t, s, p)), harness.NewHandler(t)
	headers := `"headers":{"Account":"${secret:ACCT}","Authorization":"Bearer ` + literalSecret + `"}`
	s.PutTask("answer", h.URL, headers)
	s.PutTask("refuse", h.URL, headers, `"retries":0`)
	s.PutTask("later", h.URL, headers, `"mode":"callback"`)
	s.PutTask("decline", h.URL, `"retries":0`)
	s.PutTask("sink", sink.URL)
	s.PutWorkflow("relay", script(relay))
	// finish gives a run its events, and requires that the sink gets all that was planted on the way.
	finish := func(run harness.Run, moves, planted []string) {
		for _, move := range moves {
			if move == "event" {
				s.Send("", "more", p.value())
			}
		}
		require.NotContains(t, s.Get("/v1/runs/"+run.ID+"/result"+harness.Wait).Expect(http.StatusOK).Body, plantedMark)
		requests := sink.Requests()
		require.NotEmpty(t, requests, "%+v", s.Result(run.ID).Error)
		if slices.ContainsFunc(moves, func(m string) bool { return slices.Contains(relayMoves[:4], m) }) {
			planted = append(planted, headerSecret, literalSecret)
		}
		for _, secret := range append(planted, p.take()...) {
			require.Contains(t, requests[len(requests)-1].Body, secret, "seed %d, moves %q", seed, moves)
		}
	}

	for i := range len(relayMoves) {
		// Each move is thus made once by a run that holds echoes.
		moves := []string{pick(random, relayMoves...), "echo", relayMoves[i]}
		moves = append(moves, pick(random, relayMoves...), "sink", pick(random, "return", "throw"))
		listed, err := json.Marshal(moves)
		require.NoError(t, err)
		input, inInput := `{"value":`+p.value()+`,"moves":`+string(listed)+`}`, p.take()
		run := s.StartRun("relay", input, `"labels":{"jwt":"`+plantedMark+`"}`)
		finish(run, moves, slices.Clone(inInput))
		if i%3 == 0 {
			shown := string(s.Events(run.ID)[0].Payload.Input)
			finish(s.StartFork(run.ID, `"fork_point_seq":1`, `"workflow_input":`+shown), moves, inInput)
		}
	}

	for _, request := range append(h.Requests(), sink.Requests()...) {
		require.NotContains(t, request.Body, mask)
	}
	require.NotContains(t, s.Get("/metrics").Body, plantedMark)
	collector.AwaitSpans(len(s.Runs("")) + h.Count())
	s.Restart(harness.Env("SATAY_SECRET_ACCT=changed-since"))
	requireNoReadShows(t, s.Client, plantedMark)
	require.Contains(t, s.Log(), "for "+mask)
	require.Empty(t, s.LogLines(plantedMark))
	require.NotContains(t, strings.Join(bodies(collector.Handler), ""), plantedMark)
}

func TestAnEchoReachesHandlersAndNoReaderAcrossAKillAndARetry(t *testing.T) {
	t.Parallel()
	const (
		id   = plantedMark + "_12345"
		body = `{"amount":5000,"id":"` + id + `"}`
	)
	s := harness.Start(t)
	decline := harness.NewHandler(t, harness.Reply(402, body))
	sink := harness.NewHandler(t, harness.Hang, harness.Echo)
	flaky := harness.NewHandler(t, harness.Reply(500, "no such "+id), harness.OK("1"))
	s.PutTask("decline", decline.URL, `"retries":0`)
	s.PutTask("sink", sink.URL)
	s.PutTask("flaky", flaky.URL, `"retries":0`)
	s.PutWorkflow("pay", script(`
		const e = await tasks.decline(input).catch((e) => e);
		const seen = await tasks.sink(e.body);
		console.log(e, seen);
		await tasks.flaky(e);
		return seen;`))
	s.PutWorkflow("fail", script(`await ctx.workflows.uncaught(input).catch((e) => tasks.sink(e.data.body))`))
	s.PutWorkflow("uncaught", script(`await tasks.decline(input)`))
	s.PutWorkflow("same", script(`return input`))
	const input = `{"authorization":` + body + `}`

	run := s.StartRun("pay", input)
	sink.Await(1)
	s.Restart()
	require.Equal(t, "failed", s.Result(run.ID).Status)
	retry := s.Retry(run.ID)
	require.Equal(t, 1, decline.Count())
	require.Equal(t, "completed", s.Execute("fail", input).Status)

	require.Equal(t, []string{body, body, body}, bodies(sink))
	require.Contains(t, flaky.Await(2)[1].Body, body)
	require.JSONEq(t, `{"amount":"`+mask+`","id":"`+mask+`"}`, string(retry.Result))
	require.Empty(t, retry.Warnings)

	// Here the failure comes after the retry's cut, so it is taken from a twin.
	gate := harness.NewGate()
	s.PutTask("late", harness.NewHandler(t, gate.Then(harness.Reply(402, body))).URL, `"retries":0`)
	s.PutTask("early", harness.NewHandler(t, harness.Reply(500, ""), harness.OK("1")).URL, `"retries":0`)
	s.PutWorkflow("both", script(`
		const declined = tasks.late(input).catch((e) => tasks.sink(e.body).then(() => e));
		const early = tasks.early(1);
		await Promise.allSettled([declined, early]);
		await early;
		await tasks.sink((await declined).body);`))
	both := s.StartRun("both", input)
	s.AwaitEvents(both.ID, "TaskFailed", 1)
	gate.Open()
	require.Equal(t, "failed", s.Result(both.ID).Status)
	require.True(t, s.Events(s.Retry(both.ID).ID).Of("TaskFailed")[0].Payload.Reused)
	require.Equal(t, []string{body, body}, bodies(sink)[3:])

	requireNoReadShows(t, s.Client, plantedMark)
	require.Empty(t, s.LogLines(plantedMark))
	require.Equal(t, body, string(s.Execute("same", body).Result), "other runs show the same texts")

	s.Restart(harness.Env("SATAY_WRITE_REDACTION=on"))
	s.Fork(retry.ID, `"before_task":"flaky"`)
	require.NotContains(t, flaky.Await(3)[2].Body, id, "a copy loses its echoes to write redaction")
}

// requireNoReadShows makes every GET of openapi.yaml that takes nothing, or a run's id, for all runs.
func requireNoReadShows(t *testing.T, c *harness.Client, text string) {
	t.Helper()
	ids := runIDs(c.Runs(""))
	for _, operation := range operations(t) {
		path, isRead := strings.CutPrefix(operation, "GET ")
		// The feed of a run that has failed never ends. It has tests of its own.
		if !isRead || !strings.HasPrefix(path, "/v1/") || strings.Contains(path, "{name}") ||
			strings.HasSuffix(path, "/feed") {
			continue
		}
		for _, id := range ids {
			target := strings.NewReplacer("{id}", id, "{identity}", "sink:0", "/compare", "/compare?to="+ids[0]).Replace(path)
			response := c.Get(target).Expect(http.StatusOK, http.StatusNotFound)
			require.False(t, strings.Contains(response.Body, text), "%s", response)
			if target == path {
				break
			}
		}
	}
}
