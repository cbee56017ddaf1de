package studio_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/chromium"
	"github.com/satay-go/satay/tests/harness"
)

const blockedSubmit = "dialog [type=submit][aria-disabled=true]"

// openDialog goes to a run's page, and presses one of the buttons at its head.
func (b *tab) openDialog(runID, button string) {
	b.t.Helper()
	b.visit("/runs/" + runID)
	b.click(".page-head button", button)
}

func (b *tab) closeDialog() {
	b.t.Helper()
	b.click("dialog button", "Close")
	b.count(0, "dialog")
}

var errLost = errors.New("lost on the way back")

// lossyProxy gives the origin of a proxy that shows each answer to fate, and sends a 502 instead if that fails.
func lossyProxy(t *testing.T, s *harness.Server, fate func(*http.Response) error) string {
	target, err := url.Parse(s.URL())
	require.NoError(t, err)
	lossy := httputil.NewSingleHostReverseProxy(target)
	lossy.ModifyResponse, lossy.ErrorLog = fate, log.New(io.Discard, "", 0)
	proxy := httptest.NewServer(lossy)
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func TestAnEventAnswersOnlyTheWaitThatWasShown(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("buy", script(`ctx.onEvent("note", () => { throw new RangeError("too long"); });
		await null;
		return [await ctx.waitForEvent("ok"), await ctx.waitForEvent("ok"), await ctx.waitForEvent("later")];`))
	id := s.StartRun("buy", "null").ID
	s.AwaitStatus(id, "waiting")
	b := open(t, s)
	b.visit("/runs/" + id + "?step=@wait:ok:0")

	b.click(".panel button", "Send")
	b.see("dialog", "the wait @wait:ok:0")
	b.press(kb.Enter)
	b.submit("Send")
	b.see("dialog [role=alert]", "Type the payload")
	b.fill("Payload", `"mine"`)
	b.fill("Type", "ok")
	b.press(kb.Enter)
	s.Send(id, "ok", `"theirs"`)
	b.see("dialog [role=alert]", "wait that this would answer is over")
	b.see(blockedSubmit)
	b.closeDialog()

	b.openDialog(id, "Send an event")
	b.fill("Type", "later")
	b.fill("Payload", `"early"`)
	b.see("dialog", "Nothing in the run waits for this")
	b.see(blockedSubmit)
	b.click("dialog label", "Send it anyway")
	b.submit("Send")
	b.see("dialog [role=alert]", "stored unread")

	// The next dialog is open before the browser has told of this one's end.
	require.True(t, eval[bool](b, `async () => {
		const told = new Promise((resolve) => document.querySelector("dialog").addEventListener("close", resolve));
		`+find+`("dialog button", ["Close"])[0].click();
		await null;
		`+find+`(".page-head button", ["Send an event"])[0].click();
		await told;
		await new Promise((resolve) => setTimeout(resolve));
		return document.querySelector("dialog") !== null;
	}`))
	b.fill("Type", "note")
	b.fill("Payload", "{}")
	b.submit("Send")
	b.see("dialog [role=alert]", "handler failed with RangeError: too long")
	b.closeDialog()

	// While the run is paused the page cannot know that the wait has its answer, but the service does.
	b.expect("409")
	s.Post("/v1/runs/"+id+"/pause", "{}").Expect(200)
	b.openDialog(id, "Send an event")
	b.fill("Type", "ok")
	b.fill("Payload", `"mine"`)
	s.Send(id, "ok", `"theirs too"`)
	b.submit("Send")
	b.see("dialog [role=alert]", "another event has already come")
	b.closeDialog()
	b.openDialog(id, "Resume")
	b.submit("Resume")
	require.Equal(t, `["theirs","theirs too","early"]`, string(s.Result(id).Result))
}

func TestALiveRunIsPausedUpgradedAndCancelledOnlyAsShown(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	refund := harness.NewHandler(t, harness.Hang)
	s.PutTask("refund", refund.URL, `"timeout":3600`)
	saga := func(event, result string) string {
		return s.PutWorkflow("saga", script(`try { await ctx.waitForEvent("`+event+`"); }
catch (e) { await tasks.refund(1, { shield: true }); throw e; }
return `+result+`;`)).CodeVersion
	}
	first := saga("go", "1")
	s.Advance(1)
	mended := saga("go", "2")
	b := open(t, s)
	b.expect("409")

	b.visit("/workflows/saga?version=" + first)
	b.click("button", "Start a run")
	b.submit("Start")
	b.seeStatus("waiting")
	id := s.Runs("")[0].ID
	require.Equal(t, first, s.Run(id).CodeVersion)

	b.openDialog(id, "Pause")
	b.fill("Reason", "wrong amount")
	b.submit("Pause")
	b.seeStatus("paused")
	require.Contains(t, s.Timeline(id), "wrong amount")

	s.Advance(1)
	saga("other", "2")
	b.openDialog(id, "Upgrade")
	b.see("dialog .notice.bad", "other")
	b.see(blockedSubmit)
	b.choose("Workflow version", mended)
	b.see("dialog .notice", "agrees with all")
	b.see("dialog del", "return 1;")
	b.see("dialog ins", "return 2;")
	b.count(2, "dialog :is(ins, del)")
	require.Equal(t, first, s.Run(id).CodeVersion)
	b.submit("Upgrade")
	b.count(0, "dialog")
	require.Equal(t, mended, s.Run(id).CodeVersion)
	b.openDialog(id, "Resume")
	b.submit("Resume")
	b.seeStatus("waiting")

	b.openDialog(id, "Cancel")
	s.Post("/v1/runs/"+id+"/cancel", `{"graceful":true}`).Expect(200)
	refund.Await(1)
	b.see("dialog", "cleaning up, and will end by itself")
	b.click(blockedSubmit)
	require.Equal(t, "running", s.Run(id).Status)
	b.click("dialog label", "End it now")
	b.submit("Stop the clean-up")
	b.seeStatus("cancelled")
}

func TestACancelSparesACleanUpThatBeganWhileItWasOnItsWay(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("saga", script(saga))
	target, err := url.Parse(s.URL())
	require.NoError(t, err)
	// The run in this channel is cancelled gracefully just before the next POST reaches the service.
	overtaken, forward := make(chan string, 1), httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && len(overtaken) > 0 {
			s.Post("/v1/runs/"+<-overtaken+"/cancel", `{"graceful":true}`)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	for _, id := range []string{"one", "many"} {
		s.AwaitStatus(s.StartRun("saga", "null", `"run_id":"`+id+`"`).ID, "waiting")
	}
	b := newTab(chromium.Tab(t), t, proxy.URL)
	b.do(chromedp.Navigate(proxy.URL + "/?token=" + url.QueryEscape(s.Token())))

	b.openDialog("one", "Cancel")
	overtaken <- "one"
	b.submit("Cancel the run")
	b.see("dialog [role=alert]", "has been left to that")

	b.visit("/runs")
	b.click(`[aria-label="Select many"]`)
	b.click(".selection-bar button", "Cancel")
	b.see("dialog", "1 run would be cancelled")
	overtaken <- "many"
	b.submit("Cancel 1 run")
	b.see("dialog li", "many", "begun to clean up")
	b.see("dialog [role=status]", "0 runs cancelled")
	require.Len(t, s.Runs("status=waiting"), 2)
}

func TestAForkOrRetryShowsWhatItWouldSendAndThenDoesThat(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	insert := harness.NewHandler(t)
	s.PutTask("insert", insert.URL)
	const load = `await ctx.map(tasks.insert, ["a", "b", "c"], { key: (row) => row });`
	shown := s.PutWorkflow("load", script(load)).CodeVersion
	source := s.Execute("load", "1").ID
	b := open(t, s)
	b.expect("409")

	b.visit("/runs/" + source + "?step=" + url.QueryEscape(s.Tree(source).Nodes[2].Identity))
	b.click(".panel button", "Fork from here")
	b.see("dialog .notice.warn", "It sends 3 calls again", "effects happen again")
	b.fill("Input", "2")
	b.see("dialog .notice", "kept ran with the old input")
	b.click("dialog label", "Reuse results")
	b.see("dialog .notice", "It sends 1 call again")
	s.Advance(1)
	s.PutWorkflow("load", script(load+`return "deployed meanwhile";`))
	b.submit("Fork")
	require.Equal(t, shown, s.Result(b.followFork(source)).CodeVersion)
	require.Equal(t, 4, insert.Count())

	s.PutWorkflow("large", script(`return tasks.insert(input.length);`))
	large := s.Execute("large", "["+strings.Repeat("1234567,", 10_000)+"0]").ID
	b.openDialog(large, "Fork")
	b.see("dialog", "It keeps the input, which has 80,003 characters")
	b.count(0, "textarea")
	b.submit("Fork")
	require.Equal(t, "10001", string(s.Result(b.followFork(large)).Result))

	ship := harness.NewHandler(t, harness.Fail("Lost", "no van"), harness.OK("1"))
	s.PutTask("ship", ship.URL)
	s.PutTask("alert", harness.NewHandler(t).URL)
	s.PutWorkflow("send", script(`try { return await tasks.ship(1); } catch (e) { await tasks.alert(1); throw e; }`))
	failed := s.Execute("send", "null").ID
	b.openDialog(failed, "Retry")
	b.see("dialog [role=alert]", "list it as harmless", "then force the retry")
	b.choose("Go on from", "end")
	b.see("dialog [role=alert]", "a mended version", "the last or the first failure")
	b.choose("Go on from", "first_failure")
	b.fill("Harmless tasks", "alert, other")
	b.submit("Retry")
	require.Equal(t, "completed", s.Result(b.followFork(failed)).Status)
	require.Equal(t, 2, ship.Count())
}

func TestAnActionWhoseAnswerIsLostOrLateIsFollowedUpAndDoneOnce(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("twice", script(`return [await ctx.waitForEvent("pay"), await ctx.waitForEvent("pay")];`))
	// The answer to the next POST gets the next of these, if there is one.
	fates, release := make(chan func() error, 1), make(chan error)
	origin := lossyProxy(t, s, func(answer *http.Response) error {
		if answer.Request.Method == http.MethodPost && len(fates) > 0 {
			return (<-fates)()
		}
		return nil
	})
	t.Cleanup(func() { close(release) })
	b := newTab(chromium.Tab(t), t, origin)
	b.expect("502")
	submitAndHold := func(button string) {
		b.see("dialog [type=submit][aria-disabled=false]") // Its dry run is over.
		fates <- func() error { return <-release }
		b.submit(button)
	}
	submitAndLose := func(button string) {
		submitAndHold(button)
		release <- errLost
		b.see("dialog [role=alert]", "not known whether this was done", "HTTP 502")
		b.count(0, "dialog :is(input, textarea, select):enabled")
	}

	b.do(chromedp.Navigate(origin + "/?token=" + url.QueryEscape(s.Token()) + "#/workflows/twice"))
	b.click("button", "Start a run")
	submitAndLose("Start")
	b.submit("Send it again")
	b.click(".notice button", "Send it")
	b.fill("Payload", "1")
	submitAndLose("Send")
	b.closeDialog()
	b.see(".follow-up", "Send an event", "not known whether")
	b.click(".follow-up button", "Send it again")
	b.see(".follow-up", "has taken the event")
	b.click(".follow-up button", "Dismiss")
	runs := s.Runs("")
	require.Len(t, runs, 1)
	s.Send(runs[0].ID, "pay", "2")
	require.Equal(t, "[1,2]", string(s.Result(runs[0].ID).Result))

	b.click(".page-head button", "Fork")
	submitAndHold("Fork")
	b.visit("/tasks")
	b.see(".follow-up", "no answer yet")
	release <- nil
	b.see(".follow-up", "fork has been made")
	require.Contains(t, b.address(), "#/tasks")
	b.click(".follow-up a", "Open the run")
	b.followFork(runs[0].ID)
	require.Len(t, s.Runs(""), 2)

	s.PutTask("load", harness.NewHandler(t, harness.Fail("Down", "no"), harness.Fail("Down", "no"), harness.OK("1")).URL)
	s.PutSteps("nightly", "load")
	for i := range 2 {
		s.Execute("nightly", fmt.Sprint(i))
	}
	b.visit("/runs?workflow=nightly")
	b.click("button", "Retry matching")
	submitAndLose("Retry 2 runs")
	b.count(0, "dialog", "Dry run")
	b.submit("Send it again")
	b.see("dialog [role=status]", "2 runs retried")
	require.Len(t, s.Runs("workflow=nightly"), 4)
}
