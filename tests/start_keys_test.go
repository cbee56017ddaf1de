package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/tests/harness"
)

func TestConcurrentStartsWithOneKeyMakeOneRun(t *testing.T) {
	t.Parallel()
	for name, member := range map[string]string{"key": `"idempotency_key":"order-1"`, "run_id": `"run_id":"order-1"`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.Start(t)
			h := harness.NewHandler(t, harness.OK(`"first"`), harness.OK(`"again"`))
			putCall(s.Client, "work", h.URL)
			body := harness.StartBody("work", "1", member)

			responses := make([]*harness.Response, 50)
			var callers errgroup.Group
			for i := range responses {
				callers.Go(func() (err error) {
					responses[i], err = s.Try(t.Context(), http.MethodPost, "/v1/runs"+harness.Wait, body)
					return err
				})
			}
			require.NoError(t, callers.Wait())
			responses = append(responses, s.Post("/v1/runs", body))
			s.Restart()
			responses = append(responses, s.Post("/v1/runs", body))

			runs := s.Runs("")
			require.Len(t, runs, 1)
			statuses := map[int]int{}
			for _, response := range responses {
				statuses[response.Status]++
				require.Equal(t, runs[0].ID, response.Run().ID)
				require.Equal(t, "/v1/runs/"+runs[0].ID, response.Header.Get("Location"))
				requireResult(t, `"first"`, response.Run())
			}
			require.Equal(t, map[int]int{http.StatusCreated: 1, http.StatusOK: 51}, statuses)
			require.Equal(t, 1, h.Count())
		})
	}
}

func TestAStartKeyIsTheSameInTheHeaderQuotedOrBareAndInTheBody(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("flow", script(`return 1;`))
	body := harness.StartBody("flow", "1")

	run := s.Post("/v1/runs", body, "Idempotency-Key: order 1").Expect(http.StatusCreated).Run()

	require.Equal(t, run.ID, s.Post("/v1/runs", body, `Idempotency-Key: "order 1"`).Expect(http.StatusOK).Run().ID)
	require.Equal(t, run.ID, s.StartRun("flow", "1", `"idempotency_key":"order 1"`).ID)
	s.Post("/v1/runs", harness.StartBody("flow", "1", `"idempotency_key":"a"`), "Idempotency-Key: b").Problem(422)
}

func TestAStartKeyIsScopedToItsWorkflowAndARunIDIsNot(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("a", script(`return 1;`))
	s.PutWorkflow("b", script(`return 2;`))

	requireResult(t, "1", s.Execute("a", "null", `"idempotency_key":"k"`))
	requireResult(t, "2", s.Execute("b", "null", `"idempotency_key":"k"`))

	require.Equal(t, "Order_1.a:b-c", s.Execute("a", "null", `"run_id":"Order_1.a:b-c"`).ID)
	s.Post("/v1/runs", harness.StartBody("b", "null", `"run_id":"Order_1.a:b-c"`)).Problem(422)
}

func TestTheSameKeyWithADifferentInputIsRefused(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("flow", script(`return input;`))

	for _, member := range []string{`"idempotency_key":"k"`, `"run_id":"mine"`} {
		run := s.Execute("flow", `{"id":9007199254740993,"to":{"a":1,"b":[1,2]}}`, member)

		respaced := "{ \"to\": {\"b\": [1, 2], \"a\": 1},\n\"id\": 9007199254740993 }"
		require.Equal(t, run.ID, s.StartRun("flow", respaced, member).ID)
		for _, other := range []harness.Raw{
			`{"id":9007199254740992,"to":{"a":1,"b":[1,2]}}`, `{"id":9007199254740993,"to":{"a":1,"b":[2,1]}}`, `null`,
		} {
			problem := s.Post("/v1/runs", harness.StartBody("flow", other, member)).Problem(422)
			require.Contains(t, problem.Detail, run.ID)
		}
	}
	require.Len(t, s.Runs(""), 2)
}

func TestARepeatHandsBackTheRecordedFailureEvenAfterADeploy(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, harness.Fail("Declined", "no funds"), harness.Echo)
	putCall(s.Client, "work", h.URL)
	first := s.Execute("work", "1", `"idempotency_key":"k"`)
	requireFailure(t, "Declined", first)

	s.PutSteps("work", "work", "work")
	require.Equal(t, first, s.StartRun("work", "1", `"idempotency_key":"k"`))
	s.Delete("/v1/workflows/work").Expect(http.StatusNoContent)
	require.Equal(t, first, s.StartRun("work", "1", `"idempotency_key":"k"`), "a repeat is not a new start")

	require.Equal(t, 1, h.Count())
}

func TestASecondTriggerWithoutAKeyIsANewRunWithNewKeys(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	putCall(s.Client, "work", h.URL)

	require.NotEqual(t, s.Execute("work", "1").ID, s.Execute("work", "1").ID)

	require.NotEqual(t, h.Requests()[0].Key(), h.Requests()[1].Key())
}
