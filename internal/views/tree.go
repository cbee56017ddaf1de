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
	// FailedBy is the identity of the op whose error failed the run, or "".
	FailedBy string
	// Cancel is the latest request to stop, or nil.
	Cancel *Cancel
}

// Cancel is why a run was asked to stop.
type Cancel struct {
	Reason     string
	ByDeadline bool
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
		switch b := outline[i].Body.(type) {
		case journal.WorkflowResumed:
			tree.Resumes = append(tree.Resumes, outline[i])
		case journal.WorkflowCancelRequested:
			tree.Cancel = &Cancel{Reason: b.Reason, ByDeadline: b.Deadline}
		case journal.WorkflowCancelled:
			tree.Cancel = &Cancel{Reason: b.Reason}
		case journal.WorkflowFailed:
			tree.FailedBy = b.Cause
		}
	}
	tree.Usage = totalUsage(outline, copiedThrough)
	return tree
}
