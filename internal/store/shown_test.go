package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

// BenchmarkReadState reads a run whose state is in the middle of a journal of steps with five events each.
func BenchmarkReadState(b *testing.B) {
	const perStep = 5
	for _, length := range []int64{10, 100_000} {
		b.Run(fmt.Sprint(length, " events"), func(b *testing.B) {
			s, n := open(b), newRun("r")
			step := firstStep(n)
			require.NoError(b, s.Commit(step))
			for step.LastSeq < length {
				next := *step
				next.NewRun, next.Events, next.Version = nil, nil, step.Version+1
				for ; len(next.Events) < perStep && next.LastSeq < length; next.LastSeq++ {
					e := journal.Event{Seq: next.LastSeq + 1, Time: time.Unix(1, 0), Body: journal.WorkflowEmitted{}, Value: raw("0")}
					if e.Seq == length/2 {
						e.Body, e.Value = journal.WorkflowStateSet{}, raw(`{"phase":"half way"}`)
					}
					next.Events = append(next.Events, e)
				}
				require.NoError(b, s.Commit(&next))
				step = &next
			}
			for b.Loop() {
				if run, err := s.Run(b.Context(), "r"); err != nil || run.State.Seq != length/2 {
					b.Fatal(run, err)
				}
			}
		})
	}
}
