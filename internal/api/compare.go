package api

import (
	"cmp"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/views"
)

const (
	defaultRowsPerPage = 1000
	// A page of a comparison, and a part of one that is sent whole, end with the row that brings so many bytes of values.
	comparePageBytes = 4 << 20
	comparePartBytes = 1 << 20
)

func (s *server) CompareRuns(c echo.Context, id RunID, params CompareRunsParams) (err error) {
	ctx, a, b := c.Request().Context(), views.Side{RunID: id}, views.Side{RunID: params.To}
	if a.Events, err = s.Store.LightJournal(ctx, a.RunID); err != nil {
		return err
	}
	if b.Events, err = s.Store.LightJournal(ctx, b.RunID); journal.Refused(err, journal.NotFound) {
		return problemf(http.StatusNotFound, journal.UnknownRunError,
			`query parameter "to" names no run; GET /v1/runs lists them`)
	} else if err != nil {
		return err
	}
	echoes := journal.EchoesOf(a.Events, journal.EchoesOf(b.Events).List()...)
	if params.Limit == nil && params.Cursor == nil {
		return s.streamRows(c, views.Compare(a, b), echoes)
	}

	rows, at, ok := views.CompareFrom(a, b, valueOr(params.Cursor, ""))
	if !ok {
		return invalidf("cursor is not one that a comparison of these runs gave; " +
			"pass next_cursor from the page before, or leave it out")
	}
	var page Comparison
	limit := min(len(rows), valueOr(params.Limit, defaultRowsPerPage))
	if page.Rows, err = s.showRows(c, rows[:limit], comparePageBytes, echoes); err != nil {
		return err
	}
	if len(page.Rows) < len(rows) {
		page.NextCursor = new(at.Cursor(len(page.Rows)))
	}
	return reply(c, http.StatusOK, page)
}

// streamRows answers with all the rows, and holds the values of only a few at a time.
func (s *server) streamRows(c echo.Context, rows []views.Row, echoes *redaction.Echoes) error {
	ctx, out := c.Request().Context(), c.Response().Writer.(*redactingWriter)
	for {
		shown, err := s.showRows(c, rows, comparePartBytes, echoes)
		if err != nil {
			return err
		}
		if rows = rows[len(shown):]; len(rows) == 0 && !out.sent {
			return reply(c, http.StatusOK, Comparison{Rows: shown})
		}
		document, err := encode(Comparison{Rows: shown})
		if err = cmp.Or(err, s.refreshEchoes(ctx)); err != nil {
			return err
		}
		if !out.sent {
			c.Response().Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
			c.Response().WriteHeader(http.StatusOK)
		}
		if out.sendPart(document, len(rows) == 0); len(rows) == 0 || ctx.Err() != nil {
			return nil
		}
	}
}

// showRows loads and shows the first of the rows, until they have so many bytes of values. It empties those rows, so
// that the values can be freed.
func (s *server) showRows(
	c echo.Context, rows []views.Row, bytes int, echoes *redaction.Echoes,
) (shown []ComparisonRow, err error) {
	var values []*journal.Value
	count := 0
	for size := 0; count < len(rows) && size < bytes; count++ {
		for _, v := range rows[count].Values() {
			values, size = append(values, v), size+v.Size()
		}
	}
	if err := s.loadValues(c, values...); err != nil {
		return nil, err
	}
	for _, row := range rows[:count] {
		verdict := Verdict(row.Verdict())
		s.hideEchoesOfNode(row.A, echoes)
		s.hideEchoesOfNode(row.B, echoes)
		shown = append(shown, ComparisonRow{
			Identity: row.Identity, Kind: NodeKind(row.Kind), Verdict: verdict, A: showSide(row.A), B: showSide(row.B),
		})
	}
	clear(rows[:count])
	return shown, nil
}

func showSide(node *views.Node) *ComparisonSide {
	if node == nil {
		return nil
	}
	side := &ComparisonSide{
		Status:   NodeStatus(node.Status),
		Input:    node.Input.Data,
		Output:   node.Output.Data,
		Error:    showError(node.Error),
		Attempts: convert(node.Attempts, showAttempt),
	}
	if node.Kind == journal.KindWait || node.Kind == journal.KindSend {
		side.Key = orNull(node.Key)
	}
	if length, known := node.Length(); known {
		side.Seconds = new(length.Seconds())
	}
	return side
}
