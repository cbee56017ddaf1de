package store

import (
	"bytes"
	"context"
	"encoding/gob"

	"github.com/satay-go/satay/internal/journal"
)

// Answer is an attempt's outcome that a fault has kept off the journal. It waits as a blob that its call's row names.
type Answer struct {
	Call    string
	Attempt int
	Outcome journal.Outcome
}

// answerRef is the data of such a row.
type answerRef struct {
	Answer string `json:"answer"`
}

// encodeAnswers uses gob, which keeps the bytes of users' JSON as they are, and tells no value from null.
func encodeAnswers(runID string, answers []Answer) (blobs []*blob, err error) {
	for i := range answers {
		var data bytes.Buffer
		if err := gob.NewEncoder(&data).Encode(&answers[i]); err != nil {
			return nil, err
		}
		blobs = append(blobs, newBlob(runID, data.Bytes()))
	}
	return blobs, nil
}

// keepAnswer also frees the call's place in its task's concurrency, unless the handler is still at work.
func (t *tx) keepAnswer(a *Answer, b *blob) {
	t.putBlob(b)
	t.later(`
		UPDATE work SET data = ?, state = CASE WHEN ? THEN state ELSE 'answered' END
		WHERE run_id = ? AND item = ? AND state = 'in_flight'`,
		jsonColumn(answerRef{b.hash}, false), a.Outcome.Accepted, b.runID, a.Call)
}

// answers reads what a run's faults have left. A call that has been tried again since may still have its old answer.
func (s *Store) answers(ctx context.Context, runID string) ([]Answer, error) {
	var rows [][]byte
	err := s.selectAll(ctx, &rows, `
		SELECT data FROM work WHERE run_id = ? AND state || '' IN ('answered', 'in_flight') AND data IS NOT NULL
		ORDER BY item`, runID)
	if err != nil {
		return nil, err
	}
	answers := make([]Answer, len(rows))
	for i, row := range rows {
		var ref answerRef
		if err := fromJSONColumn(row, &ref); err != nil {
			return nil, err
		}
		data, err := s.Blob(ctx, ref.Answer)
		if err != nil {
			return nil, err
		}
		if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&answers[i]); err != nil {
			return nil, err
		}
	}
	return answers, nil
}
