package recovery

import (
	"context"
	"slices"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/redaction"
)

// maxShownBytes bounds each of the two values that a check shows of a difference.
const maxShownBytes = 8 << 10

// Checked is what other code would have done in one run.
type Checked struct {
	Handled
	Status   journal.Status
	Compared machine.Compared
	// Echoes lists what reads must mask in the two values.
	Echoes *redaction.Echoes
}

// Check replays code against stored runs of its workflow, and reports whether more match. It stores and sends nothing.
func (s *Service) Check(ctx context.Context, b *Bulk, program *catalog.Program) ([]Checked, bool, error) {
	check := func(ctx context.Context, run *journal.Run, r *Checked) error {
		source, compared, err := s.compare(ctx, run.ID, machine.Code{Program: program})
		if err != nil {
			return err
		}
		if compared.Patches = nil; max(len(compared.Was), len(compared.WouldBe)) > maxShownBytes {
			compared.Was, compared.WouldBe = nil, nil
		} else if compared.Was != nil {
			r.Echoes = journal.EchoesOf(source.Events)
		}
		r.Status, r.Compared = source.Run.Status, *compared
		return nil
	}
	b.DryRun = true
	checked, more, err := forEach(ctx, s, b, replayWorkers(), check)
	// A run that was deleted meanwhile is left out. One that is damaged has no verdict, so the check has none either.
	checked = slices.DeleteFunc(checked, func(c Checked) bool {
		if c.Refusal != nil && c.Refusal.Class != journal.NotFound && err == nil {
			err = c.Refusal
		}
		return c.Refusal != nil
	})
	return checked, more, err
}
