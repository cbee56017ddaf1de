package recovery

import (
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// ForkOfChild gives the fork of source that takes the place of a plain child or successor. The caller adds the Code.
func ForkOfChild(child *machine.ChildFork, plain *journal.NewRun, source *journal.Run) *Fork {
	first, created := &plain.Events[0], journal.Created(plain.Events)
	f := &Fork{
		Keep: 1, Epoch: created.Epochs[0], CodeVersion: plain.Run.CodeVersion,
		ReuseKeys: child.ReuseKeys, ReuseResults: child.ReuseResults, Parent: created.Parent, Depth: created.Depth,
		Chain: plain.Chain, ContinuedFrom: created.ContinuedFrom, Plain: created, PlainRun: plain,
	}
	f.Epoch.Nonce = created.Nonce
	if child.Retry {
		f.Retry = childRetry(source, child.Harmless)
	}
	if !child.SameInput {
		f.Input, f.InputEchoes = inputOf(plain), first.Echoes
	} else if child.Retry {
		f.CodeVersion = source.CodeVersion
	}
	return f
}

// inputOf gives what the code of a run that is not stored yet would get. In a batch, that is a list.
func inputOf(n *journal.NewRun) []byte {
	return journal.InputOf(n.Events, func(v journal.Value) []byte { return v.Data }).Data
}

// childRetry is how a child is retried along with its parent. Nothing is undone in one that has completed, as it
// may have since, by a retry of its own.
func childRetry(run *journal.Run, harmless []string) *Retry {
	if run.Status == journal.Completed {
		return &Retry{From: FromEnd}
	}
	return &Retry{Harmless: harmless}
}
