package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
)

// system is something to measure.
type system struct {
	name string
	key  string // its name in --systems
	peer bool   // It is someone else's program, and runs only where there is no network but loopback.
	// available says why the system cannot run on this machine. It is nil for one that needs nothing installed.
	available func() error
	// start brings up a fresh copy, with an empty store, ready to run workflows. The caller stops it.
	start func(context.Context, *rig) (*service, error)
}

// figures are one system's measurements in one round.
type figures map[string]float64

// measureFunc measures a service that has just started.
type measureFunc func(context.Context, *rig, *service) (figures, error)

// scenario is one experiment, and the table that reports it.
type scenario struct {
	name    string
	group   string   // a name that chooses this scenario together with others, or ""
	systems []system // The first is the baseline.
	// optional are systems that are measured only when --systems names them.
	optional []system
	once     bool // It is too long to repeat, so it has one round whatever --rounds says.
	measure  measureFunc
	rows     []row
	ratios   []ratio
	// verdict, if there is one, can fail the command once the table has been written.
	verdict func(*rig, figures) error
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
	if s.once {
		rounds = rounds[:1]
	}
	for round := range rounds {
		for _, sys := range s.systems {
			fmt.Fprintf(os.Stderr, "%s, round %d of %d: %s\n", s.name, round+1, len(rounds), sys.name)
			measured, err := s.measureFresh(ctx, r, sys)
			if err != nil {
				return fmt.Errorf("%s on %s: %w", s.name, sys.name, err)
			}
			rounds[round] = append(rounds[round], measured)
		}
	}
	fmt.Fprintf(out, "\n%s: medians of %d round(s); %d cores, %s/%s, %s\n\n",
		s.name, len(rounds), runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	err := s.report(out, rounds)
	if s.verdict != nil {
		for _, measured := range slices.Concat(rounds...) {
			err = errors.Join(err, s.verdict(r, measured))
		}
	}
	return err
}

func (s scenario) measureFresh(ctx context.Context, r *rig, sys system) (figures, error) {
	svc, err := sys.start(ctx, r)
	if err != nil {
		return nil, err
	}
	svc.system = sys
	measured, err := s.measure(ctx, r, svc)
	return measured, errors.Join(err, svc.stop())
}
