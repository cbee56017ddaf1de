package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// followsChain ends the name of an input row that holds a cancel or pause for a whole chain. The step that continues a
// run moves such rows to the successor, so no chain can outrun one.
const followsChain = "+"

// setsPause ends the name of such a row if it pauses or resumes.
const setsPause = "p" + followsChain

// LastInChain returns, without its result, the newest stored run of a chain. It takes two of the chain's runs, in case
// one has been deleted. At least one of them must have been continued.
func (s *Store) LastInChain(ctx context.Context, runID, otherRunID string) (journal.Run, error) {
	var row runRow
	err := s.getRun(ctx, &row, `SELECT`+runColumns+shownColumns+` FROM runs r WHERE r.position = (
		SELECT max(position) FROM runs WHERE chain = coalesce(
			(SELECT chain FROM runs WHERE run_id = ?), (SELECT chain FROM runs WHERE run_id = ?)))`, runID, otherRunID)
	if err != nil {
		return journal.Run{}, err
	}
	return s.withResult(ctx, &row)
}

// SignalChain durably leaves a cancel or a pause for a run or, if it was continued, its last successor. It returns that
// run and the name of the row, which keeps its name as it moves on. It stores nothing if the chain has ended.
func (s *Store) SignalChain(runID string, c journal.Signal, now time.Time) (lastRunID, item string, err error) {
	defer s.keepKey()()
	err = s.enqueueWrite(&pending{apply: func(b *batch) error {
		// While this holds the run's row, a step that continues the run waits, and so is sure to see the cancel.
		to, err := b.addressee(runID)
		if err != nil {
			return err
		}
		b.endPutOff(to.RunID)
		lastRunID, item = to.RunID, signalItem()+followsChain
		if _, ok := c.(journal.SetPaused); ok {
			// The last one counts. Two that both waited could be taken by different nodes, in either order.
			item = signalItem() + setsPause
			b.queue(`DELETE FROM work WHERE run_id = ? AND item LIKE '!%`+setsPause+`'`, to.RunID)
		}
		b.queue(insertSignal, item, now.UnixMicro(), encodeSignal(b.door, to.RunID, item, c), to.RunID)
		return nil
	}})
	return lastRunID, item, err
}

// passCancelsOn moves the chain's cancels from a run that the step continues to its successor. They become due with
// the successor's first step, and their names sort before it, so they are offered first.
func (b *batch) passCancelsOn(step *Step) {
	// If the step took a cancel and the run was continued all the same, the cancel was graceful and the code continued
	// before it awaited anything. Each successor could do the same for ever, so the cancel is passed on as a plain one,
	// which ends the successor before its code runs.
	for _, item := range step.Drop {
		if strings.HasPrefix(item, "!") && strings.HasSuffix(item, followsChain) {
			b.makeCancelPlain(step.RunID, item)
		}
	}
	b.moveSignals(step.RunID, step.Summary.ContinuedAs, step.Now)
}

// selectLastInChains takes a listOf chains. As a join, it could keep a plan that reads every run.
var selectLastInChains = `
	SELECT named.column1 AS chain, coalesce((
		SELECT run_id FROM runs
		WHERE position = (SELECT max(position) FROM runs WHERE chain = named.column1) AND finished_at + 0 IS NULL
	), '') AS run_id
	FROM (VALUES (?)` + strings.Repeat(`,(?)`, listLength-1) + `) AS named`

// lastInChains gives the last run of each of the chains, or "" if that has ended.
func (b *batch) lastInChains(chains []string) map[string]string {
	last := map[string]string{}
	for some := range slices.Chunk(chains, listLength) {
		var rows []struct {
			Chain string `db:"chain"`
			RunID string `db:"run_id"`
		}
		_ = b.selectAll(&rows, selectLastInChains, listOf(some...)...) // A failure sticks.
		for _, row := range rows {
			last[row.Chain] = row.RunID
		}
	}
	return last
}

func (b *batch) makeCancelPlain(runID, item string) {
	var data []byte
	_ = b.get(&data, `SELECT data FROM work WHERE run_id = ? AND item = ?`, runID, item) // A failure sticks.
	if cancel, _ := decodeSignal(b.door, runID, item, data).(journal.Cancel); cancel.Graceful {
		cancel.Graceful = false
		b.queue(`UPDATE work SET data = ? WHERE run_id = ? AND item = ?`,
			encodeSignal(b.door, runID, item, cancel), runID, item)
	}
}

// Furthest returns the run that got furthest with a run's work, through all its successors and their retries. If its
// RetriedAs is set, that retry has been deleted.
func (s *Store) Furthest(ctx context.Context, runID string) (journal.Run, error) {
	run, err := s.Latest(ctx, runID)
	for err == nil {
		last := run.ID
		if run, err = s.LastRetry(ctx, &run); err != nil || run.ID == last {
			break
		}
		run, err = s.Latest(ctx, run.ID)
	}
	return run, err
}

// LastRetry follows a run's RetriedAs for as long as the retries exist.
func (s *Store) LastRetry(ctx context.Context, first *journal.Run) (journal.Run, error) {
	run := *first
	for run.RetriedAs != "" {
		next, err := s.Run(ctx, run.RetriedAs)
		if journal.Refused(err, journal.NotFound) {
			break
		} else if err != nil {
			return run, err
		}
		run = next
	}
	return run, nil
}
