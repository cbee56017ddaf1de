package tests

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// stage runs workflows one move at a time. Its clock is manual, and each task answers by callback when told to, so
// between two moves nothing is under way and the service may be killed.
type stage struct {
	*harness.Server
	t        *testing.T
	handler  *harness.Handler
	answered map[string]bool // by callback path
	seen     int             // the requests that belong to earlier runs
	runID    string
	// plan is what the dry run of the last retry said, and harmless what its request did.
	plan     retryPlan
	harmless []string
	// kills says to kill the service after every move.
	kills bool
}

func newStage(t *testing.T, tasks ...string) *stage {
	s := &stage{
		Server: harness.Start(t, harness.ManualClock()), t: t, handler: harness.NewHandler(t, accept),
		answered: map[string]bool{},
	}
	for _, task := range tasks {
		s.PutTask(task, s.handler.URL, callbackMode, `"timeout":31536000`)
	}
	return s
}

// begin starts the run that the moves are about.
func (s *stage) begin(workflow string, input harness.Raw) {
	s.seen, s.runID, s.plan = s.handler.Count(), s.StartRun(workflow, input).ID, retryPlan{}
	s.rest()
}

func (s *stage) rest() {
	for id := s.runID; id != ""; id = s.Run(id).ContinuedAs {
		s.Settle(id)
	}
	if s.kills {
		s.Restart()
	}
}

// callName is a request's task and input, such as "mail 7".
func callName(r harness.Request) string {
	return stamp.ReplaceAllString(strings.TrimSuffix(r.Header.Get("Satay-Task")+" "+r.Body, " null"), "$1")
}

// stamp matches an input such as {"n":7,"at":…}, whose other members differ from run to run.
var stamp = regexp.MustCompile(`\{"n":(\d+),"at":.*`)

// requests are those since the run began, by name.
func (s *stage) requests() []harness.Request {
	requests := s.handler.Requests()[s.seen:]
	slices.SortStableFunc(requests, func(a, b harness.Request) int { return strings.Compare(callName(a), callName(b)) })
	return requests
}

func (s *stage) unanswered() []harness.Request {
	return slices.DeleteFunc(s.requests(), func(r harness.Request) bool { return s.answered[callbackPath(r)] })
}

// answer completes a call with its input, or fails it.
func (s *stage) answer(r harness.Request, ok bool) {
	body := `{"result":` + r.Body + `}`
	if !ok {
		body = fmt.Sprintf(`{"attempt":%d,"error":{"type":"Declined","message":%s}}`, r.Attempt(), harness.Quote(callName(r)))
	}
	s.answered[callbackPath(r)] = true
	s.Post(callbackPath(r), body).Expect(http.StatusOK)
}

// play makes moves, which are separated by semicolons:
//
//	ok CALL, fail CALL   answer the call of that name
//	ok                   answer the first open call, until none is left
//	open CALL, CALL…     require that exactly these calls are open
//	tick SECONDS
//	send TYPE PAYLOAD
//	cancel, kill         cancel the run, gracefully or at once
//	pause, resume        do that to the run
//	is STATUS            require that status
//	retry BODY           retry the run; the moves that follow are about the retry
//	refused BODY         require that such a retry is refused
func (s *stage) play(moves string) {
	s.t.Helper()
	for move := range strings.SplitSeq(moves, ";") {
		switch verb, rest, _ := strings.Cut(strings.TrimSpace(move), " "); {
		case verb == "":
			continue
		case verb == "open":
			require.Equal(s.t, rest, strings.Join(collect(s.unanswered(), callName), ", "), "the open calls")
			continue
		case verb == "is":
			require.Equal(s.t, rest, s.Run(s.runID).Status, s.outcome())
			continue
		case verb == "refused":
			s.requireRefused(rest)
			continue
		case verb == "retry":
			s.retry(rest)
		case verb == "ok" && rest == "":
			for open := s.unanswered(); len(open) > 0; open = s.unanswered() {
				s.answer(open[0], true)
				s.rest()
			}
			continue
		case verb == "ok" || verb == "fail":
			open := s.unanswered()
			at := slices.IndexFunc(open, func(r harness.Request) bool { return callName(r) == rest })
			require.GreaterOrEqual(s.t, at, 0, "%q is not among the open calls %q", rest, collect(open, callName))
			s.answer(open[at], verb == "ok")
		case verb == "tick":
			seconds, err := strconv.ParseFloat(rest, 64)
			require.NoError(s.t, err)
			s.Advance(seconds)
		case verb == "send":
			eventType, payload, _ := strings.Cut(rest, " ")
			s.Send(s.runID, eventType, payload)
		case verb == "cancel":
			cancelGracefully(s.Client, s.runID)
		case verb == "pause" || verb == "resume":
			s.Post("/v1/runs/"+s.runID+"/"+verb, "").Expect(http.StatusOK)
		case verb == "kill":
			s.Cancel(s.runID)
		default:
			require.FailNow(s.t, "unknown move "+move)
		}
		s.rest()
	}
}

// sent names all the requests since the run, or its last retry, began.
func (s *stage) sent() string { return strings.Join(collect(s.requests(), callName), ", ") }

// outcome is the status of the run, or of its last successor, with its result or its error.
func (s *stage) outcome() string {
	run := s.Run(s.runID)
	for run.ContinuedAs != "" {
		run = s.Run(run.ContinuedAs)
	}
	switch {
	case run.Error.Type != "":
		return run.Status + " " + run.Error.Type + ": " + run.Error.Message
	case run.Status == "completed":
		return "completed " + string(run.Result)
	}
	return run.Status
}

// story is a workflow, what happens to its run, and what must come of that.
type story struct {
	name, body, input string
	// child is the body of the workflow "child".
	child string
	// mended is the body of the newest version, which is put once the run has begun.
	mended        string
	moves         string
	sent, outcome string
	// warning is part of the code and message of the run's only warning, or "" if it must have none.
	warning string
}

// tell plays each story twice: straight through, and with a kill after every move.
func tell(t *testing.T, stories []story) {
	for _, story := range stories {
		t.Run(story.name, func(t *testing.T) {
			t.Parallel()
			s := newStage(t, "a", "b", "c")
			if story.child != "" {
				s.PutWorkflow("child", script(story.child))
			}
			for _, s.kills = range []bool{false, true} {
				s.PutWorkflow("story", script(story.body))
				if s.begin("story", orNull(story.input)); story.mended != "" {
					s.PutWorkflow("story", script(story.mended))
				}
				s.play(story.moves)
				require.Equal(t, story.outcome, s.outcome(), "kills: %t", s.kills)
				require.Equal(t, story.sent, s.sent(), "kills: %t", s.kills)
				s.requireSentAsPlanned()
				if warnings := s.Run(s.runID).Warnings; story.warning == "" {
					require.Empty(t, warnings)
				} else {
					require.Len(t, warnings, 1)
					require.Contains(t, warnings[0].Code+": "+warnings[0].Message, story.warning)
				}
			}
		})
	}
}

func orNull(value harness.Raw) harness.Raw {
	if value == "" {
		return "null"
	}
	return value
}
