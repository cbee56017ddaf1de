package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/recovery"
)

const defaultRunsPerCheck = 1000

func (s *server) PauseRun(c echo.Context, id RunID) error {
	var request PauseRunRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	return s.setRunPaused(c, id, journal.SetPaused{Paused: true, Reason: valueOr(request.Reason, "")})
}

func (s *server) ResumeRun(c echo.Context, id RunID) error {
	return s.setRunPaused(c, id, journal.SetPaused{})
}

func (s *server) setRunPaused(c echo.Context, id RunID, signal journal.SetPaused) error {
	run, err := s.Signals.SetPaused(c.Request().Context(), id, signal)
	if err != nil {
		return err
	}
	return s.replyRun(c, http.StatusOK, &run)
}

func (s *server) UpgradeRun(c echo.Context, id RunID) error {
	var request UpgradeRunRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	run, err := s.Recovery.Upgrade(c.Request().Context(), id,
		valueOr(request.CodeVersion, ""), valueOr(request.DryRun, false))
	if err != nil {
		return err
	}
	return s.replyRun(c, http.StatusOK, &run)
}

func (s *server) CheckWorkflow(c echo.Context, name Name, _ CheckWorkflowParams) error {
	var request CheckWorkflowRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	if (request.Source == nil) == (request.Steps == nil) {
		return invalidf(`either "source" is required, or "steps", but not both`)
	}
	filter, err := s.storeFilter(new(valueOr(request.Filter, RunFilter{})))
	if err != nil {
		return err
	}
	if filter.Workflow != "" && filter.Workflow != name {
		return invalidf(`the filter's "workflow" is not the one in the path; leave it out`)
	}
	filter.Workflow = name
	workflow, program, err := s.Catalog.Compile(name, valueOr(request.Source, ""), valueOr(request.Steps, nil))
	if err != nil {
		return err
	}
	checked, more, err := s.Recovery.Check(c.Request().Context(),
		&recovery.Bulk{Filter: filter, Limit: valueOr(request.Limit, defaultRunsPerCheck)}, program)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK,
		CheckReport{CodeVersion: workflow.CodeVersion, More: more, Runs: convert(checked, s.showChecked)})
}

func (s *server) showChecked(checked *recovery.Checked) CheckedRun {
	found := &checked.Compared
	shown := CheckedRun{
		RunID: checked.RunID, Status: RunStatus(checked.Status), Verdict: CheckedRunVerdict(found.Verdict),
		Difference: orNull(found.Difference),
	}
	if found.Was != nil && found.WouldBe != nil {
		shown.Values = &CheckedValues{
			Was:     s.Redactor.WithoutEchoes(found.Was, checked.Echoes),
			WouldBe: s.Redactor.WithoutEchoes(found.WouldBe, checked.Echoes),
		}
	}
	return shown
}
