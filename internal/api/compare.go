package api

import (
	"cmp"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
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
	out := c.Response().Writer.(*redactingWriter)
	for {
		var part Comparison
		if part.Rows, rows, err = s.showSomeRows(c, rows, echoes); err != nil {
			return err
		}
		if len(rows) == 0 && !out.sent {
			return reply(c, http.StatusOK, part)
		}
		document, err := encode(part)
		if err = cmp.Or(err, s.refreshEchoes(c.Request().Context())); err != nil {
			return err
		}
		if !out.sent {
			c.Response().Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
			c.Response().WriteHeader(http.StatusOK)
		}
		if out.sendPart(document, len(rows) == 0); len(rows) == 0 || c.Request().Context().Err() != nil {
			return nil
		}
	}
}

// comparePartBytes is about how many bytes of values a comparison holds before it sends what it has.
const comparePartBytes = 1 << 20

// showSomeRows loads and shows the first of the rows, lets go of their values, and returns the rest.
func (s *server) showSomeRows(
	c echo.Context, rows []views.Row, echoes *redaction.Echoes,
) (shown []ComparisonRow, rest []views.Row, err error) {
	for size := 0; len(rows) > 0 && size < comparePartBytes; rows = rows[1:] {
		row := &rows[0]
		if err := s.loadValues(c, row.Values()...); err != nil {
			return nil, nil, err
		}
		for _, v := range row.Values() {
			size += v.Size()
		}
		verdict := Verdict(row.Verdict())
		s.hideEchoesOfNode(row.A, echoes)
		s.hideEchoesOfNode(row.B, echoes)
		shown = append(shown, ComparisonRow{
			Identity: row.Identity, Kind: NodeKind(row.Kind), Verdict: verdict, A: showSide(row.A), B: showSide(row.B),
		})
		*row = views.Row{}
	}
	return shown, rows, nil
}

func showSide(node *views.Node) *ComparisonSide {
	if node == nil {
		return nil
	}
	return &ComparisonSide{
		Status:   NodeStatus(node.Status),
		Input:    node.Input.Data,
		Output:   node.Output.Data,
		Error:    showError(node.Error),
		Attempts: convert(node.Attempts, showAttempt),
	}
}
