package recovery

import (
	"maps"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// inheritedPatches gives the answers of ctx.patched that a fork keeps wherever it is cut. One that reuses what its
// source did after the cut must go the same way there, or it might do the same work once on each side of a patch.
func (d *Draft) inheritedPatches() map[string]bool {
	patches := map[string]bool{}
	if d.ReuseResults || d.ReuseKeys {
		maps.Copy(patches, journal.PatchesOf(d.history.Events))
	}
	return patches
}

// patchesOfCopy adds the answers on which the copied events depend: the source's own, or false for a name that it
// passed without asking.
func (d *Draft) patchesOfCopy(events []journal.Event) map[string]bool {
	h, known := d.history, map[string]bool{}
	maps.Copy(known, journal.PatchesOf(h.Events))
	otherCode := d.CodeVersion != h.Run.CodeVersion
	if otherCode && h.Code.Missing == nil {
		own := machine.Rehearse(d.config, &machine.Rehearsal{Code: h.Code, Events: h.safeEvents(), Patches: known})
		for name, patch := range own.Patches {
			known[name] = patch.Answer
		}
	}
	copied := machine.Rehearse(d.config,
		&machine.Rehearsal{Code: d.Code, Events: events, Patches: known, Unpatched: otherCode})
	patches := d.inheritedPatches()
	for name, patch := range copied.Patches {
		if patch.Turn < copied.FreeTurn {
			patches[name] = patch.Answer
		}
	}
	return patches
}
