package api

import (
	"context"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/views"
)

// addDescendants tallies the children that a journal names, theirs in turn, and the runs that continue any of them.
// Each counts once, and only one journal is in memory at a time.
func (s *server) addDescendants(ctx context.Context, tally *views.Tally, runID string, outline []journal.Event) error {
	seen, todo := map[string]bool{runID: true, "": true}, childrenIn(outline)
	for len(todo) > 0 {
		id := todo[0]
		if todo = todo[1:]; seen[id] {
			continue
		}
		seen[id] = true
		child, err := s.Store.Outline(ctx, id)
		if journal.Refused(err, journal.NotFound) {
			continue // It has been deleted.
		} else if err != nil {
			return err
		}
		tally.AddChild(child)
		end, _ := child[len(child)-1].Body.(journal.WorkflowCompleted)
		todo = append(append(todo, end.ContinuedAs), childrenIn(child)...)
	}
	return nil
}

// childrenIn lists the runs that the tree of a journal names as children.
func childrenIn(outline []journal.Event) (runIDs []string) {
	for _, node := range views.Tree(outline).Nodes {
		if node.ChildRunID != "" {
			runIDs = append(runIDs, node.ChildRunID)
		}
	}
	return runIDs
}
