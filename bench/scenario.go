package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
)

// system is something to measure.
type system struct {
	name string
	// available says why the system cannot run on this machine. It is nil for one that needs nothing installed.
	available func() error
	// start brings up a fresh copy, with an empty store, ready to run workflows. The caller stops it.
	start func(context.Context, *rig) (*service, error)
}

// figures are one system's measurements in one round.
type figures map[string]float64

// scenario is one experiment, and the table that reports it.
type scenario struct {
	name    string
	systems []system // The first is the baseline.
	measure func(context.Context, *rig, *service) (figures, error)
	rows    []row
}

// row reports the median of one figure over the rounds.
type row struct {
	title, figure, format string
	// relative divides by the baseline's figure from the same round, which cancels out the machine's drift.
	relative bool
}

// run measures the systems in turn within each round, so that a noisy minute falls on all of them.
func (s scenario) run(ctx context.Context, r *rig, out io.Writer) error {
	s.systems = slices.DeleteFunc(slices.Clone(s.systems), func(sys system) bool {
		if sys.available == nil {
			return false
		}
		err := sys.available()
		if err != nil {
			fmt.Fprintf(out, "\n%s: skipped %q: %v\n", s.name, sys.name, err)
		}
		return err != nil
	})
	if len(s.systems) == 0 {
		return nil
	}
	rounds := make([][]figures, r.rounds)
	for round := range rounds {
		for _, sys := range s.systems {
			fmt.Fprintf(os.Stderr, "%s, round %d of %d: %s\n", s.name, round+1, r.rounds, sys.name)
			measured, err := s.measureFresh(ctx, r, sys)
			if err != nil {
				return fmt.Errorf("%s on %s: %w", s.name, sys.name, err)
			}
			rounds[round] = append(rounds[round], measured)
		}
	}
	fmt.Fprintf(out, "\n%s: medians of %d round(s); %d cores, %s/%s, %s\n\n",
		s.name, r.rounds, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	return s.report(out, rounds)
}

func (s scenario) measureFresh(ctx context.Context, r *rig, sys system) (figures, error) {
	svc, err := sys.start(ctx, r)
	if err != nil {
		return nil, err
	}
	measured, err := s.measure(ctx, r, svc)
	return measured, errors.Join(err, svc.stop())
}

// report writes a Markdown table. rounds is indexed by round, then by system.
func (s scenario) report(out io.Writer, rounds [][]figures) error {
	table := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	line := func(cells []string) { fmt.Fprintf(table, "| %s\t|\n", strings.Join(cells, "\t| ")) }

	header := []string{s.name}
	for _, sys := range s.systems {
		header = append(header, sys.name)
	}
	line(header)
	line(slices.Repeat([]string{"---"}, len(header)))
	for _, row := range s.rows {
		cells := []string{row.title}
		for i := range s.systems {
			cells = append(cells, fmt.Sprintf(row.format, row.median(rounds, i)))
		}
		line(cells)
	}
	return table.Flush()
}

func (r row) median(rounds [][]figures, system int) float64 {
	values := make([]float64, len(rounds))
	for i, round := range rounds {
		values[i] = round[system][r.figure]
		if r.relative {
			values[i] /= round[0][r.figure]
		}
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
