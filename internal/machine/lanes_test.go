package machine_test

import (
	"cmp"
	"encoding/json"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// The store decides where a run goes and when it begins. In a scenario the script says that.

func (s *service) Settings(workflow string) *flow.Workflow {
	return cmp.Or(s.settings[workflow], &flow.Workflow{})
}

func (s *service) Placed(runID string) flow.Placement { return s.placed[runID] }

func (s *scenario) doLanes(c command) {
	switch w := c.words; w[0] {
	case "settings":
		s.settings[w[1]] = &flow.Workflow{}
		require.NoError(s.t, json.Unmarshal([]byte(w[2]), s.settings[w[1]]))
	case "place": // The run of that id, once it is made, will queue, join the last word's run, or be rejected for it.
		actions := map[string]flow.Action{"queue": flow.Queue, "join": flow.Join, "reject": flow.Reject}
		s.placed[w[1]] = flow.Placement{Action: actions[w[2]], RunID: w[len(w)-1]}
	case "merge":
		r := s.run(w[1])
		r.drop()
		r.events = append(r.events, journal.Event{
			Seq: int64(len(r.events) + 1), Time: s.now, Body: journal.StartMerged{}, Value: journal.JSON([]byte(w[2])),
		})
		s.describeOpening(r)
	case "begin":
		s.step(s.run(w[1]), given(machine.Begin{}))
	}
}

// place gives a new run the rows that the store adds for it, and reports whether it has begun.
func (s *service) place(r *run) bool {
	if at := journal.Created(r.events).DeadlineAt; !at.IsZero() {
		r.rows[journal.DeadlineItem] = journal.Work{Item: journal.DeadlineItem, State: journal.WorkTimer, DueAt: at}
	}
	if s.placed[r.ID].Action == flow.Queue {
		r.Status, r.rows[journal.BeginItem] = journal.Queued, journal.Work{Item: journal.BeginItem, State: journal.WorkQueued}
	}
	return r.Status != journal.Queued
}

// join has a run await one that stands in for its child.
func (s *service) join(r *run, child *journal.NewRun) {
	link := *journal.Created(child.Events).Parent
	link.ChildRunID = child.Joins
	r.joined[child.Joins], r.children[child.Joins] = &link, journal.Waiting
}

// tellJoined signals the end of a run to those that have joined it.
func (s *service) tellJoined(ended *run) {
	for _, r := range s.order {
		for id := range r.joined {
			if s.successor(s.runs[id]) == ended {
				r.changed[id] = true
			}
		}
	}
}
