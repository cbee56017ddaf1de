package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/views"
)

func (s *server) CompareRuns(c echo.Context, id RunID, params CompareRunsParams) error {
	a, err := s.Store.Journal(c.Request().Context(), id)
	if err != nil {
		return err
	}
	b, err := s.Store.Journal(c.Request().Context(), params.To)
	if journal.Refused(err, journal.NotFound) {
		return problemf(http.StatusNotFound, journal.UnknownRunError,
			`query parameter "to" names no run; GET /v1/runs lists them`)
	} else if err != nil {
		return err
	}
	rows := views.Compare(views.Side{RunID: id, Events: a}, views.Side{RunID: params.To, Events: b})
	echoes := journal.EchoesOf(a, journal.EchoesOf(b).List()...)
	for i := range rows {
		s.hideEchoesOfNode(rows[i].A, echoes)
		s.hideEchoesOfNode(rows[i].B, echoes)
	}
	return reply(c, http.StatusOK, Comparison{Rows: convert(rows, showRow)})
}

func showRow(row *views.Row) ComparisonRow {
	return ComparisonRow{
		Identity: row.Identity,
		Kind:     NodeKind(row.Kind),
		Verdict:  Verdict(row.Verdict),
		A:        showSide(row.A),
		B:        showSide(row.B),
	}
}

func showSide(node *views.Node) *ComparisonSide {
	if node == nil {
		return nil
	}
	return &ComparisonSide{
		Status:   NodeStatus(node.Status),
		Input:    node.Input,
		Output:   node.Output,
		Error:    showError(node.Error),
		Attempts: convert(node.Attempts, showAttempt),
	}
}
