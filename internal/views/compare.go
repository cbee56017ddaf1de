package views

import (
	"bytes"
	"math"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// Verdict says how two runs differ under one identity.
type Verdict string

// The verdicts.
const (
	Reused  Verdict = "reused" // one run is a fork of the other, and copied the outcome or took it from a twin
	Same    Verdict = "same"
	Changed Verdict = "changed"
	OnlyA   Verdict = "only_a"
	OnlyB   Verdict = "only_b"
)

// Side is one of two runs to compare. Its journal is never empty.
type Side struct {
	RunID  string
	Events []journal.Event
}

// Row is what two runs have under one identity. A or B is nil if that run has nothing.
type Row struct {
	Identity string
	Kind     journal.Kind
	A, B     *Node
	reused   bool
}

// Values lists those of both sides, which must be loaded for the row's Verdict.
func (row *Row) Values() []*journal.Value { return append(row.A.Values(), row.B.Values()...) }

// Verdict says how the sides differ.
func (row *Row) Verdict() Verdict {
	switch {
	case row.A == nil:
		return OnlyB
	case row.B == nil:
		return OnlyA
	case row.reused:
		return Reused
	case sameOutcomeAndInput(row.A, row.B):
		return Same
	}
	return Changed
}

// Compare aligns two runs by identity. Rows are in a's order of scheduling, and one that only b has comes before the
// first shared row that follows it in b.
func Compare(a, b Side) []Row {
	foldA, foldB := foldAll(a.Events), foldAll(b.Events)
	// A run's id can be used again once it is deleted. A fork copies its source's first event, so the times of those
	// tell the true source from a later run with its id.
	var aFromB, bFromA reusedRange
	if a.Events[0].Time.Equal(b.Events[0].Time) {
		aFromB, bFromA = foldA.reusedFrom(b.RunID), foldB.reusedFrom(a.RunID)
	}
	indexInB := make(map[string]int, len(foldB.nodes))
	for i, node := range foldB.nodes {
		indexInB[node.Identity] = i
	}

	rows := make([]Row, 0, max(len(foldA.nodes), len(foldB.nodes)))
	next := 0
	addOnlyB := func(before int) {
		for ; next < before; next++ {
			if node := foldB.nodes[next]; foldA.byIdentity[node.Identity] == nil {
				rows = append(rows, Row{Identity: node.Identity, Kind: node.Kind, B: node})
			}
		}
	}
	for _, node := range foldA.nodes {
		addOnlyB(indexInB[node.Identity])
		row := Row{Identity: node.Identity, Kind: node.Kind, A: node, B: foldB.byIdentity[node.Identity]}
		row.reused = row.B != nil && (aFromB.covers(row.A) || bFromA.covers(row.B))
		rows = append(rows, row)
	}
	addOnlyB(len(foldB.nodes))
	return rows
}

// reusedRange is the part of a fork's journal that came from one ancestor. It is zero for any other run.
type reusedRange struct {
	// cut is the seq of the RunForked that names the ancestor. All before it was copied from there.
	cut int64
	// nextCut is the seq of the RunForked after that. Between the two, twins were the ancestor's calls.
	nextCut int64
}

func (f *fold) reusedFrom(runID string) reusedRange {
	nextCut := int64(math.MaxInt64)
	for i := len(f.cuts) - 1; i >= 0; i-- {
		if f.cuts[i].SourceRunID == runID {
			return reusedRange{cut: f.cuts[i].Seq, nextCut: nextCut}
		}
		nextCut = f.cuts[i].Seq
	}
	return reusedRange{}
}

func (r reusedRange) covers(n *Node) bool {
	return n.settledSeq != 0 && (n.settledSeq < r.cut || n.fromTwin && n.settledSeq < r.nextCut)
}

func sameOutcomeAndInput(a, b *Node) bool {
	return a.Status == b.Status && a.Key == b.Key && sameTimer(a, b) && sameError(a.Error, b.Error) &&
		sameValue(a.Input.Data, b.Input.Data) && sameValue(a.Output.Data, b.Output.Data)
}

// sameTimer takes an equal end for an equal length, since the journal does not say which of the two the code gave. A
// length that comes from a Date is exact only to the millisecond.
func sameTimer(a, b *Node) bool {
	lengthA, knownA := a.Length()
	lengthB, knownB := b.Length()
	if knownA && knownB {
		return a.FireAt.Equal(b.FireAt) || (lengthA-lengthB).Abs() < time.Millisecond
	}
	return a.Kind == journal.KindCall || a.hasTwin || b.hasTwin || knownA == knownB
}

func sameError(a, b *journal.Error) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Type == b.Type && a.Message == b.Message && sameValue(a.Data, b.Data) && sameError(a.Cause, b.Cause)
}

func sameValue(a, b []byte) bool {
	return bytes.Equal(a, b) || journal.Fingerprint(a) == journal.Fingerprint(b)
}
