// Package released tests that what users stored with a release opens whole, and that its unfinished runs carry on.
//
// Each folder in testdata has the stores that one released commit made. "make released-stores" adds such a folder.
package released

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// manualClock makes the date of the test irrelevant: a store keeps the manual clock's time. There is no seed, as on a
// user's service, so random numbers can only come out the same by way of the journal.
var manualClock = harness.Env("SATAY_CLOCK=manual")

func TestAReleasedStoreOpensWholeAndItsRunsCarryOn(t *testing.T) {
	t.Parallel()
	releases, err := os.ReadDir("testdata")
	require.NoError(t, err)
	require.NotEmpty(t, releases)
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) {
			t.Parallel()
			files, r := readFixture(t, filepath.Join("testdata", release.Name(), fixtureName()))
			h := newHandlers(t)
			s := harness.Start(t, manualClock, restore(t, files, r.HandlerURL, h.URL).option())

			assertCarriesOn(t, s, h, r)
		})
	}
}

// assertCarriesOn checks that a server has all that the release stored, and finishes its runs as the release did.
func assertCarriesOn(t *testing.T, s *harness.Server, h *handlers, r record) {
	t.Helper()
	assertReadsBack(t, s, h, r)
	got := finish(t, s, h, r)

	assertNoWorkRepeated(t, r, h.calls())
	for _, id := range r.RunIDs {
		assert.Equal(t, r.Outcome.Ends[id], got.Ends[id], "the end of %s", id)
	}
	want := byWorkflow(slices.DeleteFunc(r.Outcome.Sent, isCleanupThatWasDropped))
	for workflow, sent := range byWorkflow(slices.DeleteFunc(got.Sent, isCleanupThatWasDropped)) {
		assert.ElementsMatch(t, want[workflow], sent, "the requests of %s", workflow)
		delete(want, workflow)
	}
	assert.Empty(t, want, "requests that were not sent")

	// 5ace3e4 gave this event to the wait that had lost the first turn's race, so its outcome is no guide.
	s.Send(racingRun, "m", `"hello"`)
	assert.Equal(t, `{"turn":2,"message":"hello"}`, string(s.Settle(racingRun).Result))
}

// isCleanupThatWasDropped picks out a call that 5ace3e4 never made, as the function had ended before the code that
// makes it could run. To finish that cleanup is as right as to leave it.
func isCleanupThatWasDropped(c call) bool {
	return c.Workflow == "two_branches" && strings.Contains(c.Body, "second half of the room")
}

func byWorkflow(calls []call) map[string][]call {
	groups := map[string][]call{}
	for _, c := range calls {
		groups[c.Workflow] = append(groups[c.Workflow], c)
	}
	return groups
}

// assertReadsBack checks that all that the release answered is still there, with the same values.
func assertReadsBack(t *testing.T, s *harness.Server, h *handlers, r record) {
	t.Helper()
	s.Advance(0) // A call that was in flight is pending for a moment, until it has its slot again.
	var ids []string
	for _, run := range s.Runs("") {
		ids = append(ids, run.ID)
	}
	assert.Equal(t, r.RunIDs, ids)
	for path, answer := range r.Answers {
		want := decode(t, bytes.ReplaceAll(answer, []byte(r.HandlerURL), []byte(h.URL)))
		got := decode(t, []byte(s.Get(path).Expect(http.StatusOK).Body))
		if hadCallInFlight(r, path) {
			dropResending(want, got)
		}
		for _, difference := range differences("", want, got) {
			t.Errorf("GET %s: %s", path, difference)
		}
	}
}

// hadCallInFlight reports whether a path is about a run that was killed in the middle of a call.
func hadCallInFlight(r record, path string) bool {
	rest, _ := strings.CutPrefix(path, "/v1/runs/")
	runID, _, _ := strings.Cut(rest, "/")
	return bytes.Contains(r.Answers["/v1/runs/"+runID+"/tree"], []byte(`"outcome":"running"`))
}

// dropResending takes out of a journal or a tree what the server has added since its start, by sending calls again.
func dropResending(before, now any) {
	was, _ := before.(map[string]any)
	is, _ := now.(map[string]any)
	if was["outcome"] == "running" && is["outcome"] == "interrupted" {
		is["outcome"] = "running"
	}
	for _, name := range []string{"events", "resumes", "nodes", "attempts"} {
		old, _ := was[name].([]any)
		list, ok := is[name].([]any)
		if !ok || len(list) < len(old) {
			continue
		}
		if name != "nodes" {
			is[name] = list[:len(old)]
		}
		for i := range old {
			dropResending(old[i], list[i])
		}
	}
}

func decode(t *testing.T, data []byte) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value))
	return value
}

// differences lists what is lost or changed in got. An object may have gained members.
func differences(at string, want, got any) (found []string) {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			for name, member := range want {
				if _, ok := got[name]; !ok {
					found = append(found, at+"."+name+" is missing")
					continue
				}
				found = append(found, differences(at+"."+name, member, got[name])...)
			}
			return found
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				found = append(found, differences(fmt.Sprintf("%s[%d]", at, i), want[i], got[i])...)
			}
			return found
		}
	default:
		if want == got {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %.300s and is %.300s", at, fmt.Sprint(want), fmt.Sprint(got))}
}

// assertNoWorkRepeated holds the requests to the promises themselves, whatever the release made of its own store.
func assertNoWorkRepeated(t *testing.T, r record, sent []call) {
	t.Helper()
	for _, earlier := range r.Sent {
		var page struct{ Events harness.Journal }
		require.NoError(t, json.Unmarshal(r.Answers[journalPath(earlier.RunID)], &page))
		completed := slices.ContainsFunc(page.Events.Of("TaskCompleted"), func(event harness.Event) bool {
			return event.Identity() == earlier.Identity
		})
		for _, c := range sent {
			if c.Key == earlier.Key || c.RunID == earlier.RunID && c.Identity == earlier.Identity {
				name := earlier.Identity + " of " + earlier.RunID
				assert.False(t, completed, "%s had completed, and was sent again", name)
				assert.Equal(t, earlier.Key, c.Key, "the key of %s", name)
				assert.Equal(t, shorten(earlier.Body), shorten(c.Body), "the body of %s", name)
			}
		}
	}
}

func journalPath(runID string) string { return "/v1/runs/" + runID + "/events" }
