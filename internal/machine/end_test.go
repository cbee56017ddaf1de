package machine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/redaction"
)

func TestErrorsAndReasonsThatQuoteJSONAreRedacted(t *testing.T) {
	t.Parallel()
	const want = `bad order {"id":7,"password":"` + redaction.Mask + `"}`
	s := serviceWith(t, `throw new Error("bad order " + JSON.stringify({id: 7, password: "hunter2"}));`)
	s.config.Redactor = redaction.New(redaction.DefaultPatterns, nil)
	r := s.start("a", &machine.Start{Workflow: "w"})
	require.Equal(t, want, r.Error.Message)
	require.Equal(t, r.Error, r.events[len(r.events)-1].Failure())

	s.deploy("stack", module(`function f() { throw new Error("m") }
		Object.defineProperty(f, "name", {value: '{"token":"hunter2"}'}); f();`))
	require.Contains(t, s.start("b", &machine.Start{Workflow: "stack"}).Error.Stack, `{"token":"`+redaction.Mask+`"}`)

	s.deploy("waits", module("await tasks.x();"))
	r = s.start("c", &machine.Start{Workflow: "waits"})
	s.step(r, cancel(`bad order {"id":7,"password":"hunter2"}`))
	require.Equal(t, want, eventsOf[journal.WorkflowCancelled](r)[0].body.Reason)
}
