package tests

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// verdict is the handler's answer to a call, which follows from the call's id alone. Of the calls that are open, the
// one of the lowest rank gets its outcome first.
type verdict struct {
	ID    string `json:"id"`
	Rank  uint64 `json:"rank"`
	Fails bool   `json:"fails"`
}

func verdictOn(salt uint64, body string) (v verdict) {
	_ = json.Unmarshal([]byte(body), &v) // The programs send only objects.
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, digest(fmt.Sprint(salt), v.ID))
	v.Rank = hash.Sum64() >> 12 // so that it fits a JavaScript number
	v.Fails = v.Rank%7 == 0
	return v
}

// nodeRun is what a program did in Node, where nothing is abandoned and an uncaught error stops no other code.
type nodeRun struct {
	Calls []struct {
		Body string
		Turn int
	}
	Turn      int // in which the function ended
	Result    json.RawMessage
	Error     string
	Unhandled []string
}

func runInNode(t *testing.T, url string, programs []string) (runs []nodeRun) {
	input, err := json.Marshal(map[string]any{"url": url, "programs": programs})
	require.NoError(t, err)
	var stderr bytes.Buffer
	node := exec.CommandContext(t.Context(), "node", "node/run-programs.js")
	node.Stdin, node.Stderr = bytes.NewReader(input), &stderr
	out, err := node.Output()
	require.NoError(t, err, stderr.String())
	require.NoError(t, json.Unmarshal(out, &runs))
	return runs
}

// SATAY_TEST_PROGRAMS sets how many programs are tried.
func TestRandomProgramsDoWhatTheyDoInNode(t *testing.T) {
	t.Parallel()
	harness.Need(t, "node")
	random := harness.Random(t)
	salt := random.Uint64()
	h := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		answer, _ := json.Marshal(verdictOn(salt, string(body)))
		harness.Reply(http.StatusAccepted, string(answer))(w, r)
	})
	programs := make([]string, harness.Setting(t, "SATAY_TEST_PROGRAMS", volume(25)))
	for i := range programs {
		programs[i] = randomProgram(random)
	}
	inNode := runInNode(t, h.URL, programs)

	s := newStage(t)
	s.handler = h
	s.PutTask("work", h.URL, callbackMode)
	for i, program := range programs {
		s.PutWorkflow("program", program)
		s.begin("program", "null")
		for open := s.unanswered(); s.Run(s.runID).FinishedAt.IsZero(); open = s.unanswered() {
			require.NotEmpty(t, open, "the run is stuck:\n%s", program)
			next := slices.MinFunc(open, func(a, b harness.Request) int {
				return cmp.Compare(verdictOn(salt, a.Body).Rank, verdictOn(salt, b.Body).Rank)
			})
			v := verdictOn(salt, next.Body)
			outcome := `{"result":` + harness.Quote(v.ID) + `}`
			if v.Fails {
				outcome = `{"attempt":1,"error":{"type":"Error","message":` + harness.Quote(v.ID) + `}}`
			}
			s.answered[callbackPath(next)] = true
			// A call that lost a race may have been abandoned since.
			if answer := s.Post(callbackPath(next), outcome); !strings.HasPrefix(v.ID, racedMark) {
				answer.Expect(http.StatusOK)
			}
			s.rest()
		}
		requireAsInNode(t, &inNode[i], s.Run(s.runID), collect(s.requests(), func(r harness.Request) string {
			return r.Body
		}), program)
	}
}

// requireAsInNode allows only the differences that the manual states: an uncaught error ends the run at once, the
// losers of races are abandoned at the function's end, and an unhandled rejection fails the run when that would end.
func requireAsInNode(t *testing.T, node *nodeRun, run harness.Run, sent []string, program string) {
	t.Helper()
	var want []string
	for _, call := range node.Calls {
		afterEnd, raced := call.Turn >= node.Turn, strings.Contains(call.Body, `"`+racedMark)
		if !afterEnd || node.Error == "" && (!raced || slices.Contains(sent, call.Body)) {
			want = append(want, call.Body)
		}
	}
	require.ElementsMatch(t, want, sent, program)

	failure := run.Error.Message
	if run.Error.Type == "AggregateError" {
		failure = run.Error.Type
	}
	switch {
	case node.Error != "":
		require.Equal(t, node.Error, failure, program)
	case len(node.Unhandled) > 0:
		require.Contains(t, node.Unhandled, failure, program)
	default:
		require.Equal(t, "completed", run.Status, "%+v\n%s", run.Error, program)
		require.JSONEq(t, string(node.Result), string(run.Result), program)
	}
}
