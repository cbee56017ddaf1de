package views

import (
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// RunTree is what a run did and when.
type RunTree struct {
	StartedAt time.Time
	// Ended is the run's status if the journal has its end, and otherwise "".
	Ended      journal.Status
	FinishedAt time.Time
	// Fork is the run's own RunForked event, or nil.
	Fork    *Cut
	Nodes   []*Node
	Resumes []journal.Event
	Usage   Usage
}

// Tree folds a run's journal, which is never empty and need not have its values.
func Tree(outline []journal.Event) RunTree {
	f := foldAll(outline)
	tree := RunTree{StartedAt: outline[0].Time, Nodes: f.nodes}
	last := &outline[len(outline)-1]
	if end, ok := last.Body.(journal.Ending); ok {
		tree.Ended, tree.FinishedAt = end.Status(), last.Time
	}
	var copiedThrough int64
	if len(f.cuts) > 0 {
		tree.Fork = &f.cuts[len(f.cuts)-1]
		copiedThrough = tree.Fork.Seq
	}
	for i := range outline {
		if journal.Is[journal.WorkflowResumed](outline[i]) {
			tree.Resumes = append(tree.Resumes, outline[i])
		}
	}
	tree.Usage = totalUsage(outline, copiedThrough)
	return tree
}
