package api

import (
	"context"
	"slices"

	"github.com/satay-go/satay/internal/journal"
)

// addDetail adds what a tree has only with detail=true.
func (s *server) addDetail(ctx context.Context, tree *Tree, run *journal.Run, outline []journal.Event) error {
	named := []string{
		run.ParentRunID, run.ForkedFrom, run.RetriedAs, run.ContinuedAs, journal.Created(outline).ContinuedFrom,
	}
	named = slices.DeleteFunc(named, func(id string) bool { return id == "" })
	stored, err := s.Store.RelatedRuns(ctx, named)
	if err != nil {
		return err
	}
	tree.DeletedRuns = new(slices.DeleteFunc(named, func(id string) bool { return stored[id].ID != "" }))
	tree.Feed = new(feedOf(outline))
	return s.addChildRuns(ctx, tree.Nodes)
}

func feedOf(outline []journal.Event) []FeedEntry {
	feed := []FeedEntry{}
	for i := range outline {
		switch e := &outline[i]; b := e.Body.(type) {
		case journal.WorkflowStateSet:
			feed = append(feed, FeedEntry{Seq: e.Seq, TS: e.Time})
		case journal.WorkflowEmitted:
			feed = append(feed, FeedEntry{Seq: e.Seq, TS: e.Time, Type: &b.Type})
		}
	}
	return feed
}

func (s *server) addChildRuns(ctx context.Context, nodes []Node) error {
	var children []string
	for i := range nodes {
		if id := nodes[i].ChildRunID; id != nil {
			children = append(children, *id)
		}
	}
	latest, err := s.Store.LatestRuns(ctx, children)
	for i := range nodes {
		if last, stored := latest[valueOr(nodes[i].ChildRunID, "")]; stored {
			nodes[i].ChildRun = &ChildRun{RunID: last.ID, Status: RunStatus(last.Status)}
		}
	}
	return err
}
