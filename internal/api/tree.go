package api

import (
	"cmp"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/views"
)

func (s *server) GetRunTree(c echo.Context, id RunID, params GetRunTreeParams) error {
	// Whether a live run is waiting depends on its children too, so the journal alone does not say.
	run, err := s.Store.Run(c.Request().Context(), id)
	if err != nil {
		return err
	}
	outline, err := s.Store.Outline(c.Request().Context(), id)
	if err != nil {
		return err
	}
	s.hideEchoes(outline)
	tree := views.Tree(outline)
	if valueOr(params.Children, false) {
		tally := views.NewTally(&tree, outline)
		if err := s.addDescendants(c.Request().Context(), tally, id, outline); err != nil {
			return err
		}
		tree.Usage = tally.Usage()
	}
	shown := Tree{
		RunID:        run.ID,
		WorkflowName: run.Workflow,
		Status:       RunStatus(cmp.Or(tree.Ended, run.Status)),
		StartedAt:    tree.StartedAt,
		FinishedAt:   timeOrNull(tree.FinishedAt),
		FailedBy:     orNull(tree.FailedBy),
		Nodes:        convert(tree.Nodes, func(node **views.Node) Node { return showNode(*node) }),
		Resumes: convert(tree.Resumes, func(e *journal.Event) Resume {
			return Resume{Seq: e.Seq, TS: e.Time, Interrupted: e.Body.(journal.WorkflowResumed).Interrupted}
		}),
		Usage:         tree.Usage.Total,
		UsageOwn:      tree.Usage.Own,
		UsageCopied:   tree.Usage.Copied,
		UsageChildren: tree.Usage.Children,
		UsageByTask: convert(tree.Usage.ByTask, func(share *views.Share) TaskUsage {
			return TaskUsage{TaskName: share.Name, Usage: share.Total}
		}),
		UsageByModel: convert(tree.Usage.ByModel, func(share *views.Share) ModelUsage {
			return ModelUsage{Model: share.Name, Usage: share.Total}
		}),
	}
	if e := tree.Fork; e != nil {
		shown.Fork = &ForkPoint{SourceRunID: e.SourceRunID, ForkPointSeq: e.ForkPointSeq, ForkedAt: e.Time}
	}
	if tree.Cancel != nil {
		shown.Cancel = &RunCancel{Reason: tree.Cancel.Reason, ByDeadline: tree.Cancel.ByDeadline}
	}
	if valueOr(params.Detail, false) {
		if err := s.addDetail(c.Request().Context(), &shown, &run, outline); err != nil {
			return err
		}
	}
	return reply(c, http.StatusOK, shown)
}

func showNode(node *views.Node) Node {
	return Node{
		Identity:    node.Identity,
		Kind:        NodeKind(node.Kind),
		Name:        orNull(node.Name),
		Ordinal:     node.Ordinal,
		Key:         orNull(node.Key),
		Map:         node.Map,
		Item:        orNull(node.Item),
		Status:      NodeStatus(node.Status),
		Seq:         node.Seq,
		ScheduledAt: node.ScheduledAt,
		FinishedAt:  timeOrNull(node.FinishedAt),
		FireAt:      timeOrNull(node.FireAt),
		Error:       showError(node.Error),
		Reused:      node.Reused,
		ChildRunID:  orNull(node.ChildRunID),
		Attempts:    convert(node.Attempts, showAttemptSummary),
	}
}

func showAttemptSummary(attempt *views.Attempt) AttemptSummary {
	return AttemptSummary{
		Attempt:    attempt.Attempt,
		Outcome:    AttemptOutcome(attempt.Outcome),
		StartedAt:  attempt.StartedAt,
		AcceptedAt: timeOrNull(attempt.AcceptedAt),
		FinishedAt: timeOrNull(attempt.FinishedAt),
		Error:      showError(attempt.Error),
		Status:     orNull(attempt.Status),
		NextDelay:  attempt.NextDelay,
	}
}
