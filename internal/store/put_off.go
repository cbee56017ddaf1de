package store

import (
	"database/sql"
	"errors"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// A run is put off for a time that doubles between these, for as long as each try meets a fault.
const (
	minPutOff = time.Second
	maxPutOff = time.Minute
)

// insertResume leaves an input, due at its argument, for each run that meets the condition that follows it.
const insertResume = `
	INSERT INTO work (run_id, item, state, task, due_at)
	SELECT run_id, '` + journal.ResumeItem + `', 'input', workflow, ? FROM runs WHERE `

// PutOff is what a node does with a run whose step it cannot decide.
type PutOff struct {
	RunID string
	// Now is on the service's clock.
	Now time.Time
	// Answers are the outcomes that the run could not take. They are kept for its next load.
	Answers []Answer
	// Release lets another node try. It must not be set while the node has an attempt open.
	Release bool
}

// PutOff keeps a run's rows from being offered for a while, which it returns, and leaves an input that has the run
// take a step after that. The rows keep their due times, and so their order. It goes by the real clock, since a fault
// passes whether or not a manual one is moved.
func (s *Store) PutOff(p *PutOff) (pause time.Duration, err error) {
	defer s.keepKey()()
	var blobs blobSet
	var locks []string
	hashes, err := addAnswers(&blobs, p.RunID, p.Answers)
	if err != nil {
		return 0, err
	}
	for i := range p.Answers {
		locks = append(locks, laneLock(p.Answers[i].Lane))
	}
	err = s.writeWithBlobs(&pending{locks: locks, apply: func(t *batch) error {
		var last struct {
			Until  int64 `db:"put_off_until"`
			Faults int64 `db:"faults"`
		}
		err := t.get(&last, `
			UPDATE runs SET owner = CASE WHEN ? THEN NULL ELSE owner END WHERE run_id = ? AND `+ours+`
			RETURNING coalesce(put_off_until, 0) AS put_off_until, coalesce(faults, 0) AS faults`, p.Release, p.RunID, t.node)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrStale // It is gone, or another node's.
		} else if err != nil {
			return err
		}
		now := time.Now()
		if pause = fromMicros(last.Until).Sub(now); pause <= 0 {
			if pause < -maxPutOff {
				last.Faults = 0 // The last try after a fault went well.
			}
			pause = min(minPutOff<<min(last.Faults, 16), maxPutOff)
			t.queue(`UPDATE runs SET put_off_until = ?, faults = ? WHERE run_id = ?`,
				now.Add(pause).UnixMicro(), last.Faults+1, p.RunID)
		}
		t.queue(insertResume+`run_id = ? ON CONFLICT DO NOTHING`, p.Now.UnixMicro(), p.RunID)
		for i := range p.Answers {
			t.keepAnswer(p.RunID, &p.Answers[i], hashes[i])
		}
		return nil
	}}, &blobs)
	if errors.Is(err, ErrStale) {
		return 0, nil
	}
	return pause, err
}

// endPutOff has a run's rows offered at once. It is for a cancel, which may need nothing that the fault is about.
func (t *tx) endPutOff(runID string) {
	t.queue(`UPDATE runs SET put_off_until = NULL WHERE run_id = ? AND put_off_until IS NOT NULL`, runID)
}
