package tester

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/project"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/webhook"
)

// stubs answers a test's attempts. The engine itself takes a task's outcomes in turn, in each run. Those that name an
// input are shared by all the test's runs, so the engine sends them here.
type stubs struct {
	forStart satay.Stubs
	byInput  map[string][]project.Outcome

	mu   sync.Mutex
	used map[*project.Outcome]bool
	// unmatched describes the first attempt that had no outcome.
	unmatched string
}

func newStubs(given map[string][]project.Outcome) *stubs {
	s := &stubs{forStart: satay.Stubs{}, byInput: map[string][]project.Outcome{}, used: map[*project.Outcome]bool{}}
	for task, outcomes := range given {
		if slices.ContainsFunc(outcomes, func(o project.Outcome) bool { return o.Input != nil }) {
			s.byInput[task], s.forStart[task] = outcomes, []satay.Stub{{Real: new(true)}}
			continue
		}
		for _, o := range outcomes {
			stub := satay.Stub{Result: o.Result}
			if e := o.Error; e != nil {
				stub.Error = &satay.StubError{
					Status: orNil(e.Status), Body: e.Body, Type: e.Type, Message: orNil(e.Message), Final: orNil(e.Final),
				}
			}
			s.forStart[task] = append(s.forStart[task], stub)
		}
	}
	if len(given) == 0 {
		s.forStart["none"] = []satay.Stub{{Real: new(true)}} // Only a run that has a stub fails at an unstubbed task.
	}
	return s
}

// answer takes the first unused outcome for an input, or else the last. Those with no input are for any other.
func (s *stubs) answer(task string, input []byte) journal.Outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	var fitting, others []*project.Outcome
	got := decode(input)
	for i := range s.byInput[task] {
		if o := &s.byInput[task][i]; o.Input == nil {
			others = append(others, o)
		} else if len(differences("", decode(o.Input), got)) == 0 {
			fitting = append(fitting, o)
		}
	}
	if len(fitting) == 0 {
		fitting = others
	}
	if len(fitting) == 0 {
		message := fmt.Sprintf("no outcome of the task %q is for the input %s", task, show(got))
		s.unmatched = cmp.Or(s.unmatched, message)
		return journal.Outcome{Error: &journal.Error{Type: journal.UnstubbedTaskError, Message: message}, Final: true}
	}
	o := fitting[len(fitting)-1]
	if i := slices.IndexFunc(fitting, func(o *project.Outcome) bool { return !s.used[o] }); i >= 0 {
		o = fitting[i]
	}
	if s.used[o] = true; o.Error == nil {
		return journal.Outcome{Result: o.Result}
	}
	e := o.Error
	return journal.Outcome{
		Error:  webhook.StubbedError(redaction.New(nil, nil), e.Type, e.Message, e.Status, e.Body),
		Status: e.Status, Body: e.Body, Final: e.Final,
	}
}

func (s *stubs) firstUnmatched() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unmatched
}
