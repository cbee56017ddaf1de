package cli

import (
	"context"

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
	comparison, err := satay.Resend(ctx, client, func(ctx context.Context) (*satay.Comparison, error) {
		return satay.Decode[satay.Comparison](client.API.CompareRuns(ctx, c.A, &satay.CompareRunsParams{To: c.B}))
	})
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(out.stdout, comparison)
	}
	rows := newTable(out.stdout, 1, "IDENTITY", "VERDICT", "A", "B")
	for _, row := range comparison.Rows {
		rows.row(row.Identity, string(row.Verdict), sideCell(row.A), sideCell(row.B))
	}
	return rows.Flush()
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
