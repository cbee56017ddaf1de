package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// row reports the median of one figure over the rounds.
type row struct {
	title, figure, format string
	// relative divides by the ceiling's figure from the same round, which cancels out the machine's drift.
	relative bool
	target   target
}

// ratio reports one system's figure over the best of its rivals' from the same round. With no rivals it is the
// figure itself.
type ratio struct {
	title, figure, format string
	of                    system
	rivals                []system
	lowerIsBetter         bool
	target                target
}

// target is what a figure should be. The zero value sets none.
type target struct {
	words string
	value float64
	met   func(float64) bool
}

func atLeast(v float64) target { return target{"at least", v, func(x float64) bool { return x >= v }} }
func atMost(v float64) target  { return target{"at most", v, func(x float64) bool { return x <= v }} }
func over(v float64) target    { return target{"over", v, func(x float64) bool { return x > v }} }
func under(v float64) target   { return target{"under", v, func(x float64) bool { return x < v }} }

func (t target) text(format string) string {
	if t.met == nil {
		return ""
	}
	return t.words + " " + fmt.Sprintf(format, t.value)
}

func (t target) mark(format string, figure float64) string {
	switch {
	case t.met == nil:
	case t.met(figure):
		format += " met"
	default:
		format += " MISSED"
	}
	return fmt.Sprintf(format, figure)
}

// report writes Markdown tables. rounds is indexed by round, then by system.
func (s scenario) report(out io.Writer, rounds [][]figures) error {
	if err := writeTable(out, s.figureLines(rounds)); err != nil {
		return err
	}
	lines := s.ratioLines(rounds)
	if len(lines) == 0 {
		return nil
	}
	fmt.Fprintln(out)
	return writeTable(out, append([][]string{{s.name, "measured", "target"}}, lines...))
}

func (s scenario) figureLines(rounds [][]figures) [][]string {
	hasTargets := slices.ContainsFunc(s.rows, func(r row) bool { return r.target.met != nil })
	header := []string{s.name}
	for _, sys := range s.systems {
		header = append(header, sys.name)
	}
	if hasTargets {
		header = append(header, "target")
	}
	lines := [][]string{header}
	for _, row := range s.rows {
		if row.relative && s.column(ceiling) != 0 {
			continue
		}
		cells := []string{row.title}
		for i := range s.systems {
			cell := "" // A figure that a system does not have meets no target.
			if _, measured := rounds[0][i][row.figure]; measured {
				cell = row.target.mark(row.format, row.median(rounds, i))
			}
			cells = append(cells, cell)
		}
		if hasTargets {
			cells = append(cells, row.target.text(row.format))
		}
		lines = append(lines, cells)
	}
	return lines
}

// ratioLines leaves out a ratio unless all its systems were measured: the best of some peers is not the best peer.
func (s scenario) ratioLines(rounds [][]figures) (lines [][]string) {
	absent := func(sys system) bool { return s.column(sys) < 0 }
	for _, r := range s.ratios {
		if absent(r.of) || slices.ContainsFunc(r.rivals, absent) {
			continue
		}
		values := make([]float64, len(rounds))
		for i, round := range rounds {
			values[i] = round[s.column(r.of)][r.figure] / s.bestRival(r, round)
		}
		lines = append(lines, []string{r.title, r.target.mark(r.format, median(values)), r.target.text(r.format)})
	}
	return lines
}

func (s scenario) bestRival(r ratio, round []figures) float64 {
	var values []float64
	for _, rival := range r.rivals {
		values = append(values, round[s.column(rival)][r.figure])
	}
	switch {
	case values == nil:
		return 1
	case r.lowerIsBetter:
		return slices.Min(values)
	}
	return slices.Max(values)
}

// column is where a system's figures are in a round, or -1.
func (s scenario) column(wanted system) int {
	return slices.IndexFunc(s.systems, func(sys system) bool { return sys.name == wanted.name })
}

// writeTable takes the first line for the header.
func writeTable(out io.Writer, lines [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	for _, cells := range slices.Insert(lines, 1, slices.Repeat([]string{"---"}, len(lines[0]))) {
		fmt.Fprintf(table, "| %s\t|\n", strings.Join(cells, "\t| "))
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
	return median(values)
}

func median(values []float64) float64 {
	values = slices.Sorted(slices.Values(values))
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
