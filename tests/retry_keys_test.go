package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

// shop is a service on the manual clock with three tasks: charge always answers, and prep and ship fail until healed.
type shop struct {
	*harness.Server
	down    outage
	charges *harness.Handler
}

func newShop(t *testing.T, options ...harness.Option) *shop {
	s := &shop{Server: harness.Start(t, append(options, harness.ManualClock())...), charges: harness.NewHandler(t)}
	failing := harness.NewHandler(t, s.down.reply(harness.Fail("Down", "no")))
	s.PutTask("charge", s.charges.URL)
	s.PutTask("prep", failing.URL)
	s.PutTask("ship", failing.URL)
	s.PutTask("ok", harness.NewHandler(t).URL)
	return s
}

// finish moves the clock until a run has ended.
func (s *shop) finish(run harness.Run) harness.Run {
	for run = s.Settle(run.ID); run.Status == "waiting"; run = s.Settle(run.ID) {
		s.Advance(10)
	}
	return run
}

func (s *shop) run(name, body string) harness.Run {
	s.PutWorkflow(name, script(body))
	return s.finish(s.StartRun(name, "null"))
}

func (s *shop) startRetry(runID, body string) *harness.Response {
	return s.Post("/v1/runs/"+runID+"/retry", body)
}

func (s *shop) retry(runID, body string) harness.Run {
	s.Advance(10) // So that an input that holds the time differs.
	return s.finish(s.startRetry(runID, body).Expect(http.StatusCreated).Run())
}

// requireOneKeyEach requires that n different charges were sent, each under a key of its own and under no other.
// Charges are told apart by how their bodies start.
func (s *shop) requireOneKeyEach(t *testing.T, n, prefix int) {
	t.Helper()
	keys, charges := map[string]string{}, map[string]string{}
	for _, request := range s.charges.Requests() {
		charge := request.Body[:min(prefix, len(request.Body))]
		if key, sent := keys[charge]; sent {
			require.Equal(t, key, request.Key(), "%s went out under two keys", charge)
		}
		if other, used := charges[request.Key()]; used {
			require.Equal(t, other, charge, "two charges shared a key")
		}
		keys[charge], charges[request.Key()] = request.Key(), charge
	}
	require.Len(t, keys, n)
}

func TestACallNeverTakesTheKeyOfOneThatIsStillToCome(t *testing.T) {
	t.Parallel()
	for name, body := range map[string]string{
		"branches": `const [a] = await Promise.allSettled([
			(async () => { await tasks.prep(); await tasks.charge(["A", Date.now()]); })(),
			(async () => { await ctx.sleep(5); await tasks.charge(["B", Date.now()]); })()]);
			if (a.reason) throw a.reason;`,
		"a loop that skips": `let failed;
			for (const w of ["A", "B"]) {
				try { await (w === "A" ? tasks.prep() : tasks.ok()); await tasks.charge([w]); } catch (e) { failed = e; }
			}
			if (failed) throw failed;`,
		"maps that swap": `const pay = (w) => ctx.map(() => tasks.charge([w]), [1], { key: String });
			const [a] = await Promise.allSettled([tasks.prep().then(() => pay("A")), ctx.sleep(5).then(() => pay("B"))]);
			if (a.reason) throw a.reason;`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShop(t)
			failed := s.run("order", body)
			s.down.over.Store(true)
			requireResult(t, "null", s.retry(failed.ID, `{"force":true}`))
			s.requireOneKeyEach(t, 2, len(`["A"`))
		})
	}
}

func TestInputsThatRedactionMadeAlikeDoNotSwapKeys(t *testing.T) {
	t.Parallel()
	s := newShop(t, writeRedaction)
	failed := s.run("order", `await ctx.map(async (w) => {
		await (w === "A" ? tasks.prep() : ctx.sleep(5));
		await tasks.charge({ token: w });
	}, ["A", "B"], { key: String });`)
	s.down.over.Store(true)
	requireResult(t, "null", s.retry(failed.ID, `{"force":true}`))
	s.requireOneKeyEach(t, 2, 100)
}

func TestAParentIsNotRetriedWhileItsChildsRetryIsLive(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.PutWorkflow("pay", script(`await tasks.prep(); await ctx.sleep(5); return tasks.charge(1);`))
	parent := s.run("order", `return ctx.workflows.pay();`)
	failedAgain := s.retry(s.AwaitChildren(parent.ID, 1)[0], ``)
	s.down.over.Store(true)

	report := s.RetryAll(`{"workflow":"pay","retried":false}`)
	require.Equal(t, []int{0, 1}, []int{report.Retried, report.Refused}, "a child's retry goes with the parent too")
	live := s.startRetry(failedAgain.ID, ``).Expect(http.StatusCreated).Run()
	require.Equal(t, "ChildBusyError", s.startRetry(parent.ID, `{"force":true}`).Problem(http.StatusConflict).Code)

	s.finish(live)
	requireResult(t, "1", s.retry(parent.ID, ``))
	require.Equal(t, 1, s.charges.Count())
}

func TestAChildWhoseInputHoldsTheTimeIsNotRepeated(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]string{"awaited": `{}`, "detached": `{ detach: true }`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShop(t)
			s.PutWorkflow("pay", script(`await tasks.charge(input.n); await ctx.sleep(5);
				if (input.n < 2) ctx.continueAsNew({ n: input.n + 1 });`))
			failed := s.run("order", `const [a] = await Promise.allSettled([
				tasks.prep(), ctx.workflows.pay({ n: 0, at: Date.now() }, `+options+`), ctx.sleep(0)]);
				if (a.reason) throw a.reason;`)
			s.down.over.Store(true)
			s.PutWorkflow("order", script(`await Promise.all([
				tasks.prep(), ctx.workflows.pay({ n: 0, at: "later" }, `+options+`), ctx.sleep(0)]);`))
			newest := s.Get("/v1/workflows/order").Expect(http.StatusOK)
			var workflow harness.Workflow
			newest.Decode(&workflow)

			requireResult(t, "null", s.retry(failed.ID, `{"code_version":"`+workflow.CodeVersion+`"}`))
			harness.Until(t, "no run is live", func() bool {
				s.Advance(10)
				return len(s.Runs("status=running"))+len(s.Runs("status=waiting")) == 0
			})
			require.Equal(t, 3, s.charges.Count())
		})
	}
}

func TestAFailedChildIsRetriedOnItsOwnVersionUnlessItsInputChanged(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	const pay = `await tasks.charge(input); await tasks.ship();`
	s.PutWorkflow("pay", script(pay+`return ["old", input];`))
	same, changed := s.run("order", `return ctx.workflows.pay(1);`), s.run("order", `return ctx.workflows.pay(2);`)
	s.PutWorkflow("pay", script(pay+`return ["new", input];`))
	mended := s.PutWorkflow("order", script(`return ctx.workflows.pay(3);`))
	s.down.over.Store(true)

	requireResult(t, `["old",1]`, s.retry(same.ID, ``))
	requireResult(t, `["new",3]`, s.retry(changed.ID, `{"code_version":"`+mended.CodeVersion+`"}`))

	require.Equal(t, []string{"1", "2", "3"}, bodies(s.charges))
}

func TestKeysFollowARunThatContinuesAsNew(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.PutWorkflow("pay", script(`await tasks.charge(input); if (input < 2) ctx.continueAsNew(input + 1);`))
	source := s.run("order", `await ctx.workflows.pay(0);`)
	requireResult(t, "null", s.finish(s.StartFork(source.ID, `"fork_point_seq":1`, `"reuse_keys":true`)))
	require.Equal(t, 6, s.charges.Count())
	s.requireOneKeyEach(t, 3, 100)
}

func TestARetryGoesOnFromWhereItsChildsRetryAndItsSuccessorsGot(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.PutWorkflow("pay", script(`await tasks.prep(); await tasks.charge(input);
		return input < 1 ? ctx.continueAsNew(input + 1) : "paid";`))
	parent := s.run("order", `return ctx.workflows.pay(0);`)
	s.down.over.Store(true)
	requireResult(t, `"paid"`, s.Result(s.retry(s.AwaitChildren(parent.ID, 1)[0], ``).ID))
	requireResult(t, `"paid"`, s.retry(parent.ID, ``))
	require.Equal(t, 2, s.charges.Count())
}

func TestAParentWhoseChildWasDeletedIsRetriedOnlyByForce(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.PutWorkflow("pay", script(`await tasks.charge(1); await tasks.ship();`))
	parent := s.run("order", `await ctx.workflows.pay();`)
	s.Delete("/v1/runs/" + s.AwaitChildren(parent.ID, 1)[0]).Expect(http.StatusNoContent)
	s.down.over.Store(true)
	require.Equal(t, "ChildDeletedError", s.startRetry(parent.ID, ``).Problem(http.StatusConflict).Code)
	requireResult(t, "null", s.retry(parent.ID, `{"force":true}`))
}

func TestAChildWhoseDeletionWasCutShortCountsAsDeleted(t *testing.T) {
	clusterTest(t)
	url := newDatabase(t)
	s := newShop(t, harness.Database(url), steadyLease)
	s.PutWorkflow("pay", script(`await tasks.charge(1); await tasks.ship();`))
	parent := s.run("order", `await ctx.workflows.pay();`)
	child := s.AwaitChildren(parent.ID, 1)[0]
	require.NoError(t, pgtest.Exec(url, `DELETE FROM journal WHERE first_seq = 1 AND run_id = '`+child+`'`))

	require.Equal(t, "ChildDeletedError", s.startRetry(parent.ID, ``).Problem(http.StatusConflict).Code)
	require.Contains(t, s.startRetry(child, ``).Problem(http.StatusNotFound).Detail, "delete it again")
	s.Delete("/v1/runs/" + child).Expect(http.StatusNoContent)
	require.Equal(t, 1, s.charges.Count())
}

func TestWhatAForkReusedOrWouldHaveIsPassedOn(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.down.over.Store(true)
	source := s.run("order", `await tasks.prep(); await tasks.charge(1);`)
	s.down.over.Store(false)
	failed := s.finish(s.StartFork(source.ID, `"before_task":"prep"`, `"reuse_results":true`))
	s.down.over.Store(true)
	requireResult(t, "null", s.retry(failed.ID, ``))
	require.Equal(t, 1, s.charges.Count())

	reused := s.finish(s.StartFork(source.ID, `"before_task":"prep"`, `"reuse_results":true`))
	s.finish(s.StartFork(reused.ID, `"before_task":"charge"`, `"reuse_keys":true`))
	require.Equal(t, 2, s.charges.Count())
	s.requireOneKeyEach(t, 1, 100)
}

func TestARefundWithinAMapItemCountsAsCompensation(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	failed := s.run("order", `await ctx.map(async (w, options) => {
		await tasks.charge(w, options);
		try { await tasks.ship(w, options); } catch (e) { await tasks.ok("refund", options); throw e; }
	}, ["A"], { key: String });`)
	require.Equal(t, "MayHaveCompensatedError", s.startRetry(failed.ID, ``).Problem(http.StatusConflict).Code)
}
