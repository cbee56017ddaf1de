package tests

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// retryPlan is the part of an answer that says what a retry or fork would do.
type retryPlan struct {
	Cut *struct {
		Before       string `json:"before"`
		ForkPointSeq int    `json:"fork_point_seq"`
	} `json:"cut"`
	WouldSend []sentCall `json:"would_send"`
	MaySend   []sentCall `json:"may_send"`
}

type sentCall struct {
	RunID    string `json:"run_id"`
	Identity string `json:"identity"`
	Task     string `json:"task_name"`
	SameKey  bool   `json:"same_key"`
}

func asDryRun(t require.TestingT, body string) string {
	members := map[string]any{}
	if body != "" {
		require.NoError(t, json.Unmarshal([]byte(body), &members))
	}
	members["dry_run"] = true
	out, err := json.Marshal(members)
	require.NoError(t, err)
	return string(out)
}

// retry makes a dry run, and then the retry that it is of.
func (s *stage) retry(body string) {
	s.t.Helper()
	path := "/v1/runs/" + s.runID + "/retry"
	s.plan, s.seen = retryPlan{}, s.handler.Count()
	var request struct{ Harmless []string }
	require.NoError(s.t, json.Unmarshal([]byte(asDryRun(s.t, body)), &request))
	s.harmless = request.Harmless
	s.Post(path, asDryRun(s.t, body)).Expect(http.StatusOK).Decode(&s.plan)
	require.Empty(s.t, s.Run(s.runID).RetriedAs, "a dry run stores nothing")
	s.runID = s.Post(path, body).Expect(http.StatusCreated).Run().ID
	forked := s.Events(s.runID).Of("RunForked")
	require.Equal(s.t, s.plan.Cut.ForkPointSeq, forked[len(forked)-1].Payload.ForkPoint)
}

func (s *stage) requireRefused(body string) {
	s.t.Helper()
	for _, body := range []string{body, asDryRun(s.t, body)} {
		var plan retryPlan
		answer := s.Post("/v1/runs/"+s.runID+"/retry", body)
		require.Equal(s.t, "MayHaveCompensatedError", answer.Problem(http.StatusConflict).Code)
		answer.Decode(&plan)
		require.NotNil(s.t, plan.Cut, "%s", answer)
		require.NotNil(s.t, plan.WouldSend, "%s", answer)
	}
}

// sentAgain pairs each request of the last retry that repeats an idempotency key with the first that had it.
func (s *stage) sentAgain() (pairs [][2]harness.Request) {
	earlier := s.handler.Requests()[:s.seen]
	for _, r := range s.requests() {
		if i := slices.IndexFunc(earlier, func(old harness.Request) bool { return old.Key() == r.Key() }); i >= 0 {
			pairs = append(pairs, [2]harness.Request{earlier[i], r})
		}
	}
	return pairs
}

// requireSentAsPlanned requires that the last retry, if there was one, sent again what its dry run named, with the
// first keys and the first bytes, and besides only what the dry run said it may.
func (s *stage) requireSentAsPlanned() {
	s.t.Helper()
	if s.plan.Cut == nil {
		return
	}
	var sent []string
	for _, pair := range s.sentAgain() {
		task := pair[0].Header.Get("Satay-Task")
		isOfTask := func(call sentCall) bool { return call.Task == task }
		if callName(pair[0]) == callName(pair[1]) {
			require.Equal(s.t, pair[0].Body, pair[1].Body)
		}
		if !slices.ContainsFunc(s.plan.WouldSend, isOfTask) && slices.ContainsFunc(s.plan.MaySend, isOfTask) &&
			!slices.Contains(s.harmless, task) {
			continue
		}
		sent = append(sent, task)
	}
	require.ElementsMatch(s.t, collect(s.plan.WouldSend, func(call sentCall) string {
		require.True(s.t, call.SameKey)
		return call.Task
	}), sent, "what the dry run named, and what was sent again")
}
