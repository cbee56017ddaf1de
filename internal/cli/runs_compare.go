package cli

import (
	"context"
	"fmt"
	"io"
	"iter"

	satay "github.com/satay-go/satay/clients/go"
)

// valueWidth is the most characters of a value that a table shows.
const valueWidth = 32

type runsCompare struct {
	A string `arg:"" help:"The id of one run."`
	B string `arg:"" help:"The id of the other."`
	remote
}

func (c *runsCompare) Run(ctx context.Context, out console) error {
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	rows := client.Comparison(ctx, c.A, satay.CompareRunsParams{To: c.B})
	if c.JSON {
		return printComparison(out.stdout, rows)
	}
	list := newTable(out.stdout, 1, "IDENTITY", "VERDICT", "A", "B")
	for row, err := range rows {
		if err != nil {
			return err
		}
		list.row(row.Identity, string(row.Verdict), sideCell(row.A), sideCell(row.B))
	}
	return list.Flush()
}

// printComparison prints one JSON document, a row at a time. After an error it is left unclosed.
func printComparison(w io.Writer, rows iter.Seq2[satay.ComparisonRow, error]) error {
	const opening = `{"rows":[`
	before, closing := opening, opening+"]}"
	for row, err := range rows {
		if err != nil {
			return err
		}
		text, err := safeJSON(row)
		if err == nil {
			_, err = fmt.Fprintf(w, "%s%s", before, text)
		}
		if err != nil {
			return err
		}
		before, closing = ",", "]}"
	}
	_, err := fmt.Fprintln(w, closing)
	return err
}

// sideCell is what went into a call and what came of it.
func sideCell(side *satay.ComparisonSide) string {
	if side == nil {
		return ""
	}
	end := string(side.Status)
	if side.Error != nil {
		end += " with " + side.Error.Type
	} else if side.Status == satay.NodeStatusCompleted {
		end = shortened(string(side.Output), valueWidth)
	}
	return shortened(string(side.Input), valueWidth) + " → " + end
}
