package tests

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestValuesSurviveAsInputArgumentAndResult(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	for name, value := range map[string]harness.Raw{
		"above_2_53":     `9007199254740993`,
		"above_2_64":     `18446744073709551617`,
		"nested_big":     `{"id":-9007199254740993,"ids":[18446744073709551617]}`,
		"nul":            `"a\u0000b"`,
		"escaped_escape": `"\\u0000"`,
		"lone_surrogate": `"\udc59"`,
		"html":           `"<&>"`,
		"unicode":        `"日本語🙂"`,
		"proto":          `{"__proto__":{"admin":true},"constructor":1}`,
		"member_order":   `{"z":1,"a":{"y":2,"b":3}}`,
		"falsy":          `[null,false,0,"",{},[]]`,
		"null":           `null`,
		"deepest":        nested(200),
		"large":          harness.Quote(strings.Repeat("0123456789", 30_000)),
	} {
		t.Run(name, func(t *testing.T) {
			c, h := s.In(t), harness.NewHandler(t)
			putCall(c, "echo", h.URL)

			run := c.Execute("echo", value)

			requireResult(t, value, run)
			requireResult(t, value, c.Run(run.ID))
			require.Equal(t, []string{value}, bodies(h))
			journal := c.Events(run.ID)
			var call struct{ Input, Output json.RawMessage }
			c.Get("/v1/runs/" + run.ID + "/tasks/echo:0").Expect(http.StatusOK).Decode(&call)
			for _, stored := range []json.RawMessage{
				journal.Of("WorkflowCreated")[0].Payload.Input, journal.Of("TaskScheduled")[0].Payload.Input,
				journal.Of("TaskCompleted")[0].Payload.Output, journal.Of("WorkflowCompleted")[0].Payload.Output,
				call.Input, call.Output,
			} {
				require.Equal(t, value, string(stored))
			}
		})
	}
}

func TestTheJournalKeepsNumberTextAndMemberOrderAsSent(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	const value = `{"z":135.0,"2":1e3,"1":0.10,"tiny":1e-400}`
	putCall(s.Client, "work", harness.NewHandler(t, harness.OK(value)).URL)

	journal := s.Events(s.Execute("work", value).ID)

	require.Equal(t, value, string(journal.Of("WorkflowCreated")[0].Payload.Input))
	require.Equal(t, value, string(journal.Of("TaskCompleted")[0].Payload.Output))
}

func TestJavaScriptsRulesHoldInWorkflowCode(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	for name, test := range map[string]struct{ input, expression, want string }{
		"bigint":    {`9007199254740993`, `[typeof input, input + 2n]`, `["bigint",9007199254740995]`},
		"safe":      {`9007199254740991`, `typeof input`, `"number"`},
		"float":     {`135.0`, `input`, `135`},
		"undefined": {`null`, `undefined`, `null`},
		"proto":     {`{"__proto__":{"admin":true}}`, `[input.admin, {}.admin]`, `[null,null]`},
		"nul":       {`"a\u0000b"`, `input.length`, `3`},
	} {
		t.Run(name, func(t *testing.T) {
			c := s.In(t)
			c.PutWorkflow(name, script("return "+test.expression+";"))
			requireResult(t, test.want, c.Execute(name, test.input))
		})
	}
	for _, expression := range []string{"NaN", "{ a: [Infinity] }", "-Infinity"} {
		requireFailure(t, "TypeError", execute(s.Client, "flow", "return "+expression+";"))
	}
}

func TestALargeValueReplaysWholeAfterARestart(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, harness.Echo, harness.Hang, harness.Echo)
	s.PutTask("echo", h.URL)
	s.PutSteps("twice", "echo", "echo")
	value := harness.Quote(strings.Repeat("日本語 and more ", 40_000))
	run := s.StartRun("twice", value)
	h.Await(2)

	s.Restart()

	requireResult(t, value, s.Result(run.ID))
	require.Equal(t, []string{value, value, value}, bodies(h))
}
