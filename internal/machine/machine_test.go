package machine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/redaction"
)

// serviceWith has the tasks x and y, and the given body as the workflow w.
func serviceWith(t *testing.T, body string) *service {
	s := newService(t, newSandbox(t))
	t.Cleanup(s.close)
	s.tasks["x"], s.tasks["y"] = machine.Policy{}, machine.Policy{}
	s.deploy("w", module(body))
	return s
}

func (s *service) succeed(r *run, call string) {
	s.step(r, s.finish(r, r.requests[call], &journal.Outcome{}))
}

func TestAReplayThatDivergesEndsTheStepAndSendsNothing(t *testing.T) {
	t.Parallel()
	s := serviceWith(t, "await tasks.x(); await tasks.x();")
	r := s.start("a", &machine.Start{Workflow: "w"})
	s.deploy("other", module("await tasks.y(); await tasks.x();"))
	s.programs[r.CodeVersion] = s.programs[s.newest["other"]]
	r.drop()
	s.load(r)
	ready := r.machine.Step(s.now, s.finish(r, r.requests["x:0"], &journal.Outcome{})(r.machine))
	require.Equal(t, journal.NondeterminismError, ready.Diverged.Type)
	require.Regexp(t, "x:0.*y:0", ready.Diverged.Message)
	require.Empty(t, ready.Attempts)
}

func TestOnlyANewTurnCountsAsCodeThatRan(t *testing.T) {
	t.Parallel()
	s := serviceWith(t, "await tasks.x({password: 1});")
	s.config.Values.Scrub = redaction.New(redaction.DefaultPatterns, nil)
	var ran []bool
	s.committed = func(_ *run, step *machine.Ready) { ran = append(ran, step.RanCode) }
	r := s.start("a", &machine.Start{Workflow: "w"})
	s.step(r, s.crash(r))
	s.step(r, unseen(s.finish(r, r.requests["x:0"], &journal.Outcome{})))
	s.step(r, advance)
	require.Equal(t, []bool{true, false, false, true}, ran)
}

func TestARunThatIsBehindCanBeFailedWithoutItsCode(t *testing.T) {
	t.Parallel()
	s := serviceWith(t, "await tasks.x(); console.log('seen');")
	r := s.start("a", &machine.Start{Workflow: "w"})
	s.step(r, unseen(s.finish(r, r.requests["x:0"], &journal.Outcome{})))
	r.drop()
	s.step(r, given(machine.Fail{Err: journal.Errorf(journal.LimitExceededError, "given up")}))
	require.Equal(t, journal.Failed, r.Status)
	require.Empty(t, r.logs)
	require.Empty(t, r.rows)
}

func TestAJournalsTimesStayInOrderWhenTheClockStepsBack(t *testing.T) {
	t.Parallel()
	s := serviceWith(t, "await tasks.x(); return new Date();")
	r := s.start("a", &machine.Start{Workflow: "w"})
	s.now = s.now.Add(-time.Hour)
	s.succeed(r, "x:0")
	require.Equal(t, `"2026-01-01T00:00:00.000Z"`, string(r.Result.Data))
}

func TestWhatIsKeptWithARunIsBounded(t *testing.T) {
	t.Parallel()
	s := serviceWith(t, `for (let i = 0; i < 1000; i++) tasks["t" + i](); throw new Error("é".repeat(1e5));`)
	r := s.start("a", &machine.Start{Workflow: "w"})
	require.Len(t, r.Warnings, 100)
	require.Equal(t, strings.Repeat("é", 4<<10)+"…", r.Error.Message)
}

func TestWhatPredatesWriteRedactionIsNotPassedOn(t *testing.T) {
	t.Parallel()
	s := serviceWith(t, "if (!input) { await workflows.child(); await workflows.child(); continueAsNew(1); }")
	s.deploy("child", module("return {token: '"+secret+"'};"))
	r := s.start("a", &machine.Start{
		Workflow: "w", Labels: map[string]string{"token": secret},
		Stubs: map[string][]machine.Stub{"x": {{Result: []byte(`{"token":"` + secret + `"}`)}}},
	})
	s.step(s.runs["a/child:0"], advance)
	s.config.Values.Scrub = redaction.New(redaction.DefaultPatterns, nil)
	s.step(r, s.offers(r)...)
	s.step(s.runs["a/child:1"], advance)
	s.step(r, s.offers(r)...)

	require.Equal(t, map[string]string{"token": redaction.Mask}, s.runs["a+"].Labels)
	for _, events := range [][]journal.Event{r.events[1:], s.runs["a/child:1"].events, s.runs["a+"].events} {
		for _, e := range events {
			require.NotContains(t, publicForm(t, &e).String(), secret)
		}
	}
}
