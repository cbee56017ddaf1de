package tests

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// outage gives a reply until it is over, and echoes from then on.
type outage struct{ over atomic.Bool }

func (o *outage) reply(during http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if o.over.Load() {
			harness.Echo(w, r)
			return
		}
		during(w, r)
	}
}

// keysByBody gives the idempotency key that each body was sent with.
func keysByBody(requests []harness.Request) map[string]string {
	keys := map[string]string{}
	for _, request := range requests {
		keys[request.Body] = request.Key()
	}
	return keys
}

func TestOneListFindsAndOneBulkRetryCompletesAllThatAnOutageFailed(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	var down outage
	n := volume(3000)
	charge, ship := harness.NewHandler(t), harness.NewHandler(t, down.reply(harness.Fail("Down", "no")))
	s.PutTask("charge", charge.URL)
	s.PutTask("ship", ship.URL)
	s.PutSteps("order", "charge", "ship")
	concurrently(t, n, func(i int) error {
		return s.TryInto(nil, http.MethodPost, "/v1/runs"+harness.Wait, harness.StartBody("order", strconv.Itoa(i)))
	})
	execute(s.Client, "other", `throw new Error("a bug");`)
	down.over.Store(true)

	var page struct{ Runs []harness.Run }
	s.Get("/v1/runs?status=failed&error_type=Down&retried=false&limit=5000").Expect(http.StatusOK).Decode(&page)
	report := s.RetryAll(`{"status":"failed","error_type":"Down","retried":false}`)

	require.Len(t, page.Runs, n)
	require.Equal(t, []int{n, 0}, []int{report.Retried, report.Refused})
	ship.Await(2 * n)
	harness.Until(t, "no run is running", func() bool { return len(s.Runs("status=running&limit=5000")) == 0 })
	sources := map[string]string{}
	for _, run := range s.Runs("status=completed&limit=5000") {
		sources[run.ID] = run.ForkedFrom
	}
	for i, retried := range report.Runs {
		require.Equal(t, page.Runs[i].ID, sources[retried.RetriedAs])
	}
	require.Equal(t, []int{n, 2 * n}, []int{charge.Count(), ship.Count()})
	require.Equal(t, keysByBody(ship.Requests()[:n]), keysByBody(ship.Requests()[n:]))
}

func TestABulkRetryReportsEachRunAndADryRunStoresNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	var down outage
	s.PutTask("ship", harness.NewHandler(t, down.reply(harness.Fail("Down", "no"))).URL)
	s.PutTask("refund", harness.NewHandler(t).URL)
	s.PutWorkflow("flow", script(`
		try { return await tasks.ship(1); } catch (e) { if (input) await tasks.refund(); throw e; }`))
	for _, id := range []string{"first", "refunded", "last"} {
		s.Execute("flow", fmt.Sprint(id == "refunded"), `"run_id":"`+id+`"`, `"labels":{"team":"a"}`)
	}
	s.Execute("flow", "false", `"run_id":"foreign"`)
	down.over.Store(true)
	const filter = `{"status":"failed","labels":{"team":"a"}}`
	outcomes := func(report harness.RetryReport) (lines []string) {
		for _, run := range report.Runs {
			lines = append(lines, run.ID+" "+run.Outcome+" "+run.Code)
		}
		return lines
	}
	want, before := []string{"last retried ", "refunded refused MayHaveCompensatedError", "first retried "}, s.Runs("")

	require.Equal(t, want, outcomes(s.RetryAll(filter, `"dry_run":true`)))
	require.Equal(t, before, s.Runs(""))
	limited := s.RetryAll(filter, `"limit":1`)
	require.Equal(t, want[:1], outcomes(limited))
	require.True(t, limited.More)
	all := s.RetryAll(filter)

	require.Equal(t, want, outcomes(all))
	require.Equal(t, limited.Runs[0], all.Runs[0])
	requireResult(t, "1", s.Result(all.Runs[2].RetriedAs))
	require.Equal(t, []string{"last", "first"}, runIDs(s.Runs("retried=true")))
	require.Equal(t, []string{"foreign", "refunded"}, runIDs(s.Runs("retried=false&status=failed")))
}

func TestAskingTwiceForARetryGivesTheSameRun(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, harness.HangUp, harness.Echo)
	putCall(s.Client, "pay", h.URL)
	source := s.Execute("pay", "1")
	journal, retries := s.Events(source.ID), make([]harness.Run, 20)

	concurrently(t, len(retries), func(i int) error {
		return s.TryInto(&retries[i], http.MethodPost, "/v1/runs/"+source.ID+"/retry"+harness.Wait, "")
	})
	s.Restart()

	retries = append(retries, s.Retry(source.ID))
	require.Equal(t, []string{s.Run(source.ID).RetriedAs}, slices.Compact(runIDs(retries)))
	requireResult(t, "1", retries[0])
	require.Equal(t, slices.Repeat([]string{digest(source.ID, "pay", "0")}, 2), collect(h.Requests(), harness.Request.Key))
	require.Equal(t, journal, s.Events(source.ID))
	var call struct {
		Key string `json:"idempotency_key"`
	}
	s.Get("/v1/runs/" + retries[0].ID + "/tasks/pay:0").Expect(http.StatusOK).Decode(&call)
	require.Equal(t, digest(source.ID, "pay", "0"), call.Key, "the retry shows the key that it sent")
}

func TestARetryOfAFanOutRepeatsOnlyWhatFailedOrNeverStarted(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	for options, want := range map[string][]string{"collect: true": {"1", "3"}, "concurrency: 1": {"1", "2", "3", "4"}} {
		var down outage
		h := harness.NewHandler(t, down.reply(failFor("1", "3")))
		s.PutTask("load", h.URL)
		source := execute(s.Client, "flow", `return ctx.map(tasks.load, `+numbers(5)+`, { key: String, `+options+` });`)
		down.over.Store(true)

		retry := s.Retry(source.ID)

		requireResult(t, numbers(5), retry)
		require.ElementsMatch(t, want, collect(sentBy(h, retry.ID), func(r harness.Request) string { return r.Body }))
		require.Contains(t, keysSentBy(h, retry.ID), digest(source.ID, "load", "key:1"))
	}
}

func TestEachLoadKeepsItsFirstKeyThoughTheTransformsFinishInAnotherOrder(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	var down outage
	load := harness.NewHandler(t, down.reply(harness.HangUp))
	s.PutTask("load", load.URL)
	put := func(transform string) harness.Workflow {
		return s.PutWorkflow("flow", script(`
			const one = async (item) => tasks.load(await tasks.`+transform+`(item));
			return ctx.map(one, ["a", "b", "c", "d"], { key: String });`))
	}
	// drive lets the transforms end in the given order. Until the outage is over, that of "a" fails, last of all.
	drive := func(path, body string, order ...string) harness.Run {
		gates := map[string]*harness.Gate{}
		for _, item := range order {
			gates[harness.Quote(item)] = harness.NewGate()
		}
		url := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
			item, _ := io.ReadAll(r.Body) // A Handler holds it in memory.
			reply := harness.OK(string(item))
			if string(item) == `"a"` && !down.over.Load() {
				reply = harness.HangUp
			}
			gates[string(item)].Then(reply)(w, r)
		}).URL
		s.PutTask("transform", url)
		s.PutTask("mended", url)
		id := s.Post(path, body).Run().ID
		for _, item := range order {
			before := load.Count()
			gates[harness.Quote(item)].Open()
			if item != "a" || down.over.Load() {
				load.Await(before + 1)
			}
		}
		return s.Result(id)
	}
	put("transform")
	source := drive("/v1/runs", harness.StartBody("flow", "null"), "d", "b", "c", "a")
	requireFailure(t, "ConnectionError", source)
	second := drive("/v1/runs", harness.StartBody("flow", "null"), "c", "d", "b", "a") // A run has only one retry.
	down.over.Store(true)

	// On the same version only "a" is transformed again. The other results are reused, and come in their first order.
	same := drive("/v1/runs/"+second.ID+"/retry", `{"force":true}`, "a")
	// A fork that reuses no results, and a retry that calls another task, take the transforms in a new order.
	fork := drive("/v1/runs/"+source.ID+"/fork", `{"fork_point_seq":1,"reuse_keys":true}`, "c", "a", "d", "b")
	mended := `{"force":true,"code_version":"` + put("mended").CodeVersion + `"}`
	retry := drive("/v1/runs/"+source.ID+"/retry", mended, "a", "c", "d", "b")

	for _, run := range []harness.Run{same, fork, retry} {
		requireResult(t, `["a","b","c","d"]`, run)
		keys := keysByBody(sentBy(load, run.ID))
		require.NotContains(t, keysSentBy(load, run.ForkedFrom), keys[`"a"`])
		delete(keys, `"a"`)
		require.Len(t, keys, 3)
		require.Equal(t, keysByBody(sentBy(load, run.ForkedFrom)), keys)
	}
}

func TestARunThatMayHaveCompensatedIsRetriedOnlyByForce(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	var down outage
	h := putChain(t, s.Client)
	s.PutTask("ship", harness.NewHandler(t, down.reply(harness.Fail("Down", "no"))).URL)
	s.PutWorkflow("parent", script(`return ctx.workflows.flow();`))
	own := execute(s.Client, "flow", `
		await tasks.a("charge");
		try { return await tasks.ship(1); } catch (e) { await tasks.b("refund"); throw e; }`)
	parent := s.Execute("parent", "null")
	down.over.Store(true)

	for _, source := range []harness.Run{own, parent} {
		before := s.Runs("")
		problem := s.Post("/v1/runs/"+source.ID+"/retry", "").Problem(http.StatusConflict)

		require.Contains(t, problem.Detail, "b:0")
		require.Contains(t, problem.Detail, "force")
		require.Equal(t, before, s.Runs(""))
		requireResult(t, "1", s.Retry(source.ID, `"force":true`))
	}
	require.Equal(t, 4, h.Count())
}

func TestARetryOfACancelledRunResendsTheCallInFlightWithItsKey(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := putChain(t, s.Client, harness.Echo, harness.Hang, harness.Hang, harness.Echo)
	s.PutSteps("flow", "a", "b")
	source := s.StartRun("flow", "1").ID
	h.Await(2)
	s.Cancel(source)

	retry := s.Post("/v1/runs/"+source+"/retry", "").Expect(http.StatusCreated).Run().ID
	h.Await(3)
	s.Restart()

	requireResult(t, "1", s.Result(retry))
	require.Equal(t, slices.Repeat([]string{digest(source, "b", "0")}, 2), keysSentBy(h, retry))
}

func TestARetryReachesIntoFailedChildrenAndKeepsTheirResultsAndKeys(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	var down outage
	charge, ship := harness.NewHandler(t), harness.NewHandler(t, down.reply(failFor("1")))
	s.PutTask("charge", charge.URL)
	s.PutTask("ship", ship.URL)
	s.PutWorkflow("order", script(`return tasks.ship(await tasks.charge(input), { key: input });`))
	s.PutWorkflow("batch", script(`return ctx.map(ctx.workflows.order, [0, 1, 2], { key: String });`))
	source := execute(s.Client, "top", `return ctx.workflows.batch();`)
	requireFailure(t, "Locked", source)
	first := keysByBody(ship.Requests())
	second := s.Retry(source.ID)
	requireFailure(t, "Locked", second)
	down.over.Store(true)

	report := s.RetryAll(`{"status":"failed","retried":false}`)

	require.Equal(t, 1, report.Retried, "children are retried only with their parents: %+v", report)
	requireResult(t, "[0,1,2]", s.Result(s.Run(second.ID).RetriedAs))
	require.Equal(t, 3, charge.Count())
	require.Equal(t, []string{first["1"], first["1"]}, collect(ship.Requests()[3:], harness.Request.Key))
}

func TestARetryFollowsAChildThatContinuedAndLeavesADetachedOneAlone(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	var down outage
	charge, ship := harness.NewHandler(t), harness.NewHandler(t, down.reply(harness.HangUp))
	putCall(s.Client, "charge", charge.URL)
	s.PutTask("ship", ship.URL)
	s.PutWorkflow("order", script(`return input ? tasks.ship(input) : ctx.continueAsNew(await tasks.charge(1));`))
	source := execute(s.Client, "parent", `
		const [shipped] = await Promise.all([ctx.workflows.order(), ctx.workflows.charge(2, { detach: true })]);
		return shipped;`)
	requireFailure(t, "ConnectionError", source)
	down.over.Store(true)

	requireResult(t, "1", s.Retry(source.ID))

	require.Len(t, s.Runs("workflow=charge"), 1)
	require.Len(t, charge.Await(2), 2)
	require.Equal(t, ship.Requests()[0].Key(), ship.Requests()[1].Key())
}

func TestAKillDuringABulkRetryRetriesNoRunTwice(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	var down outage
	n := volume(200)
	h := harness.NewHandler(t, down.reply(harness.Fail("Down", "no")))
	putCall(s.Client, "ship", h.URL)
	concurrently(t, n, func(i int) error {
		return s.TryInto(nil, http.MethodPost, "/v1/runs"+harness.Wait, harness.StartBody("ship", strconv.Itoa(i)))
	})
	down.over.Store(true)
	const filter = `{"status":"failed"}`
	var caller sync.WaitGroup
	caller.Go(func() { _ = s.TryInto(nil, http.MethodPost, "/v1/retries", `{"filter":`+filter+`}`) }) // It may be cut off.
	h.Await(n + 1)

	s.Kill()
	caller.Wait()
	s.Restart()

	for _, run := range s.RetryAll(filter).Runs {
		require.Equal(t, "completed", s.Result(run.RetriedAs).Status)
	}
	require.Len(t, s.Runs("limit=1000"), 2*n)
	require.Equal(t, keysByBody(h.Requests()[:n]), keysByBody(h.Requests()[n:]))
}
