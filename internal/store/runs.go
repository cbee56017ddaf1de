package store

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

const (
	runColumns = `
		r.position, r.run_id, r.workflow, r.code_version, r.status, r.created_at, r.finished_at, r.error, r.warnings,
		r.labels, coalesce(r.forked_from, '') AS forked_from, coalesce(r.retried_as, '') AS retried_as,
		coalesce(r.continued_as, '') AS continued_as, coalesce(r.parent_run_id, '') AS parent_run_id,
		coalesce(r.start_key, '') AS start_key, coalesce(r.fingerprint, '') AS fingerprint`
	// A completed run's result is the value of its last event. That event also lists the echoes in a result or an error,
	// and has the error whole, where the run's own row has them masked.
	selectRun = `SELECT` + runColumns + `, r.last_seq, e.payload, ` + eventValue + ` FROM runs r
		LEFT JOIN events e ON r.status IN ('completed', 'failed') AND e.run_id = r.run_id AND e.seq = r.last_seq
		LEFT JOIN blobs b ON b.hash = e.blob`
)

type runRow struct {
	Position    int64          `db:"position"`
	ID          string         `db:"run_id"`
	Workflow    string         `db:"workflow"`
	CodeVersion string         `db:"code_version"`
	Status      journal.Status `db:"status"`
	CreatedAt   int64          `db:"created_at"`
	FinishedAt  sql.NullInt64  `db:"finished_at"`
	Error       []byte         `db:"error"`
	Warnings    []byte         `db:"warnings"`
	Labels      []byte         `db:"labels"`
	ForkedFrom  string         `db:"forked_from"`
	RetriedAs   string         `db:"retried_as"`
	ContinuedAs string         `db:"continued_as"`
	ParentRunID string         `db:"parent_run_id"`
	StartKey    string         `db:"start_key"`
	Fingerprint string         `db:"fingerprint"`
	LastSeq     int64          `db:"last_seq"`
	LastPayload []byte         `db:"payload"`
	storedValue                // the result
}

func (r *runRow) run() (journal.Run, error) {
	run := journal.Run{
		ID: r.ID, Workflow: r.Workflow, CodeVersion: r.CodeVersion, Status: r.Status,
		CreatedAt: fromMicros(r.CreatedAt), ForkedFrom: r.ForkedFrom, RetriedAs: r.RetriedAs,
		ContinuedAs: r.ContinuedAs, ParentRunID: r.ParentRunID,
	}
	if r.FinishedAt.Valid {
		run.FinishedAt = fromMicros(r.FinishedAt.Int64)
	}
	err := errors.Join(fromJSONColumn(r.Error, &run.Error), fromJSONColumn(r.Warnings, &run.Warnings),
		fromJSONColumn(r.Labels, &run.Labels))
	return run, err
}

// withResult gives the run of a row of selectRun.
func (s *Store) withResult(ctx context.Context, row *runRow) (journal.Run, error) {
	run, err := row.run()
	if run.Result = row.Data; err == nil && !row.intact() {
		run.Result, err = s.valueOfEvent(ctx, row.ID, row.LastSeq)
	}
	if err == nil && bytes.Contains(row.LastPayload, []byte(`"echoes":`)) { // Most runs are spared the decoding.
		var last journal.Payload
		err = last.Decode(row.LastPayload)
		run.Error, run.Echoes = last.Error, last.Echoes
	}
	return run, err
}

func unknownRun() error {
	return journal.Refuse(journal.NotFound, journal.UnknownRunError,
		"there is no run with this id; GET /v1/runs lists those that exist")
}

// getRun reads the one row that a query about a run gives. The run's id is its last argument.
func (s *Store) getRun(ctx context.Context, dest any, query, runID string, before ...any) error {
	err := s.get(ctx, dest, query, append(before, runID)...)
	if errors.Is(err, sql.ErrNoRows) {
		return unknownRun()
	}
	return err
}

// Run returns a run, with its result if it has completed.
func (s *Store) Run(ctx context.Context, runID string) (journal.Run, error) {
	if err := s.awaitTurn(ctx, runID, `r.status = 'completed' AND e.seq = r.last_seq`); err != nil {
		return journal.Run{}, err
	}
	var row runRow
	if err := s.getRun(ctx, &row, selectRun+` WHERE r.run_id = ?`, runID); err != nil {
		return journal.Run{}, err
	}
	return s.withResult(ctx, &row)
}

// Latest returns a run or, if it was continued, its last successor. A child's is found even if the child is deleted.
func (s *Store) Latest(ctx context.Context, runID string) (journal.Run, error) {
	var row runRow
	err := s.getRun(ctx, &row, selectRun+` WHERE r.position = coalesce(
		(SELECT max(position) FROM runs WHERE chain = coalesce((SELECT chain FROM runs WHERE run_id = ?), ?)),
		(SELECT position FROM runs WHERE run_id = ?))`, runID, runID, runID)
	if err != nil {
		return journal.Run{}, err
	}
	return s.withResult(ctx, &row)
}

// Started is a run that an earlier request made, with that request's key and fingerprint.
type Started struct {
	Run         journal.Run
	StartKey    string
	Fingerprint string
}

// FindStarted returns the run that has this start key in this workflow, or else the one that has this id, or nil.
// Either may be "".
func (s *Store) FindStarted(ctx context.Context, workflow, startKey, runID string) (*Started, error) {
	var row runRow
	err := sql.ErrNoRows
	if startKey != "" {
		err = s.get(ctx, &row, selectRun+` WHERE r.workflow = ? AND r.start_key = ?`, workflow, startKey)
	}
	if runID != "" && errors.Is(err, sql.ErrNoRows) {
		err = s.get(ctx, &row, selectRun+` WHERE r.run_id = ?`, runID)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	run, err := s.withResult(ctx, &row)
	return &Started{Run: run, StartKey: row.StartKey, Fingerprint: row.Fingerprint}, err
}

// IDUsed reports whether a run has this id, or whether a deleted one had it whose successors or children are left.
func (s *Store) IDUsed(ctx context.Context, runID string) (used bool, err error) {
	err = s.get(ctx, &used, `
		SELECT EXISTS (SELECT 1 FROM runs WHERE run_id = ?) OR EXISTS (SELECT 1 FROM runs WHERE chain = ?)
			OR EXISTS (SELECT 1 FROM runs WHERE parent_run_id = ?)`, runID, runID, runID)
	return used, err
}

// RunsMade is roughly how many runs the store has ever held.
func (s *Store) RunsMade(ctx context.Context) (n int64, err error) {
	err = s.get(ctx, &n, `SELECT coalesce(max(position), 0) FROM runs`)
	return n, err
}

// State is all that a run needs to take its next step.
type State struct {
	Run     journal.Run
	Version int64
	LastSeq int64
	Chain   string
	// Foreign says that another node owns the run, or that it needs a newer engine.
	Foreign bool
	// Crashes counts the service's crashes since the run's code last ran. Strikes counts those that struck while that
	// code was the only suspect running.
	Crashes, Strikes int
	// Behind says that the run's code has not yet seen its last event.
	Behind bool
	// These are empty for a run that has ended or is Foreign.
	Events          []journal.Event
	Twins           []journal.Twin
	WaitingChildren []string
	CallbacksDue    map[string]time.Time
	Answers         []Answer
	// Damage is set if a twin or an answer is damaged. The rest is then enough to cancel the run, and for nothing else.
	Damage error
}

// unlessDamage sets a damaged value's error aside, and returns any other.
func (state *State) unlessDamage(err error) error {
	if !journal.Refused(err, journal.Damaged) {
		return err
	}
	state.Damage = err
	return nil
}

// Load reads a run's state. The parts are read one after another, which is safe because a step decided on a mixture
// is refused for its Version.
func (s *Store) Load(ctx context.Context, runID string) (*State, error) {
	if err := s.settleDoubt(ctx); err != nil {
		return nil, err
	}
	var row struct {
		runRow
		Version  int64  `db:"version"`
		Chain    string `db:"chain"`
		Ours     bool   `db:"ours"`
		Crashes  int    `db:"crashes"`
		Strikes  int    `db:"strikes"`
		Behind   bool   `db:"behind"`
		IsParent bool   `db:"is_parent"`
		Faulted  bool   `db:"faulted"`
	}
	err := s.getRun(ctx, &row, `SELECT`+runColumns+`, r.version, r.last_seq, r.crashes, r.strikes,
			coalesce(r.chain, '') AS chain, `+ours+` AND engine <= ? AS ours, r.faults IS NOT NULL AS faulted,
			EXISTS (SELECT 1 FROM work WHERE run_id = r.run_id AND item = '`+journal.AdvanceItem+`') AS behind,
			EXISTS (SELECT 1 FROM runs WHERE parent_run_id = r.run_id) AS is_parent
		FROM runs r WHERE r.run_id = ?`, runID, s.Lease().node, s.opts.Engine)
	if err != nil {
		return nil, err
	}
	state := &State{
		Version: row.Version, LastSeq: row.LastSeq, Chain: row.Chain, Foreign: !row.Ours,
		Crashes: row.Crashes, Strikes: row.Strikes, Behind: row.Behind,
	}
	if state.Run, err = row.run(); err != nil || state.Foreign || row.Status.Terminal() {
		return state, err
	}
	state.Events, err = s.journalToReplay(ctx, runID, row.LastSeq)
	if err != nil {
		return nil, err
	}
	if len(state.Events) == 0 {
		return nil, unknownRun() // Another node has just ended and deleted it.
	}
	if slices.ContainsFunc(state.Events, func(e journal.Event) bool { return e.Type == journal.TaskAttemptAccepted }) {
		if state.CallbacksDue, err = s.callbacksDue(ctx, runID); err != nil {
			return nil, err
		}
	}
	if row.ForkedFrom != "" {
		if state.Twins, err = s.Twins(ctx, runID); state.unlessDamage(err) != nil {
			return nil, err
		}
	}
	if row.Faulted {
		if state.Answers, err = s.answers(ctx, runID); state.unlessDamage(err) != nil {
			return nil, err
		}
	}
	if !row.IsParent {
		return state, nil
	}
	err = s.selectAll(ctx, &state.WaitingChildren,
		`SELECT chain FROM runs WHERE parent_run_id = ? AND status || '' = 'waiting'`, runID) // "||": not by status.
	return state, err
}

func (s *Store) callbacksDue(ctx context.Context, runID string) (map[string]time.Time, error) {
	var rows []struct {
		Item  string `db:"item"`
		DueAt int64  `db:"due_at"`
	}
	err := s.selectAll(ctx, &rows, `SELECT item, due_at FROM work WHERE run_id = ? AND state || '' = 'callback'`, runID)
	due := make(map[string]time.Time, len(rows))
	for _, row := range rows {
		due[row.Item] = fromMicros(row.DueAt)
	}
	return due, err
}

// Twins returns what a fork remembers of its source's calls.
func (s *Store) Twins(ctx context.Context, runID string) ([]journal.Twin, error) {
	var rows []struct {
		Number int    `db:"number"`
		Twin   []byte `db:"twin"`
		storedValue
	}
	err := s.selectAll(ctx, &rows, `
		SELECT e.number, e.twin, `+eventValue+` FROM twins e LEFT JOIN blobs b ON b.hash = e.blob
		WHERE e.run_id = ? ORDER BY e.number`, runID)
	twins := make([]journal.Twin, len(rows))
	for i, row := range rows {
		output, damage := s.verified(ctx, &row.storedValue, twinValues, runID, row.Number)
		twins[i] = journal.Twin{Number: row.Number, Output: output}
		err = cmp.Or(err, damage, fromJSONColumn(row.Twin, &twins[i]))
	}
	return twins, err
}
