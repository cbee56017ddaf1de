package recovery

import (
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// HeirFork gives the fork of source that takes the place of a fresh child or successor. The caller adds the Code.
func HeirFork(h *machine.Heir, fresh *journal.Opening, source *journal.Run) *Fork {
	created := &fresh.Events[0]
	f := &Fork{
		Keep: 1, Epoch: created.Payload.Epochs[0], CodeVersion: fresh.Run.CodeVersion,
		ReuseKeys: h.ReuseKeys, ReuseResults: h.ReuseResults, Parent: created.Payload.Parent, Depth: created.Payload.Depth,
		Chain: fresh.Chain, ContinuedFrom: created.Payload.ContinuedFrom,
	}
	f.Epoch.Nonce = created.Payload.Nonce
	if h.Retry {
		f.Retry = childRetry(source, h.Harmless)
	}
	if !h.SameInput {
		f.Input, f.InputEchoes = created.Value, created.Payload.Echoes
	} else if h.Retry {
		f.CodeVersion = source.CodeVersion
	}
	return f
}

// childRetry is how a child is retried along with its parent. Nothing is undone in one that has completed, as it
// may have since, by a retry of its own.
func childRetry(child *journal.Run, harmless []string) *Retry {
	if child.Status == journal.Completed {
		return &Retry{From: FromEnd}
	}
	return &Retry{Harmless: harmless}
}
