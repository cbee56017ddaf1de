package released

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/satay-go/satay/tests/harness"
)

const (
	day = 24 * 60 * 60
	// daysToFinish is how far the clock must go for every stored run to end.
	daysToFinish = 3
	// unforeseen stands for an id or a key that was made up after the store was opened.
	unforeseen = "new"
)

// outcome is what came of a store's runs. It holds nothing that may differ between two right executions.
type outcome struct {
	// Ends has the end of each stored run, or of its last successor or retry.
	Ends map[string]end `json:"ends"`
	// Sent has the requests that the handlers got after the store was opened.
	Sent []call `json:"sent"`
}

type end struct {
	Status    string `json:"status"`
	Result    string `json:"result"`
	ErrorType string `json:"error_type"`
	Day       string `json:"day"`
}

// finish takes the runs of a store that has just been opened to their ends.
func finish(t *testing.T, s *harness.Server, h *handlers, r record) outcome {
	t.Helper()
	h.held.Open()
	h.late.Open()
	for _, p := range r.Prompts {
		s.Post(p.Path, p.Body, p.Headers...).Expect(p.Status)
	}
	settleAll(s)
	for range daysToFinish {
		s.Advance(day)
		settleAll(s)
	}

	o := outcome{Ends: map[string]end{}}
	for _, id := range r.RunIDs {
		run := s.Run(id)
		for run.ContinuedAs != "" || run.RetriedAs != "" {
			run = s.Run(cmp.Or(run.ContinuedAs, run.RetriedAs))
		}
		o.Ends[id] = end{run.Status, shorten(string(run.Result)), run.Error.Type, run.FinishedAt.Format(time.DateOnly)}
	}
	for _, c := range h.calls() {
		if !slices.Contains(r.RunIDs, c.RunID) {
			c.RunID = unforeseen
			if !slices.ContainsFunc(r.Sent, func(earlier call) bool { return earlier.Key == c.Key }) {
				c.Key = unforeseen
			}
		}
		c.Body = shorten(c.Body)
		o.Sent = append(o.Sent, c)
	}
	return o
}

// settleAll takes every run as far as it goes today, and then those that have been made meanwhile.
func settleAll(s *harness.Server) {
	for settled, more := map[string]bool{}, true; more; {
		more = false
		for _, run := range s.Runs("") {
			if !settled[run.ID] {
				settled[run.ID], more = true, true
				if run.FinishedAt.IsZero() {
					s.Settle(run.ID)
				}
			}
		}
	}
}

// shorten replaces a large value by its digest, which keeps a failure readable.
func shorten(value string) string {
	if len(value) < 2000 {
		return value
	}
	return fmt.Sprintf("%d bytes with SHA-256 %x", len(value), sha256.Sum256([]byte(value)))
}
