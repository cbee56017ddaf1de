package store

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
)

// Every run is stored by insertRun and then addRun, whether it is a step's own NewRun or one of its NewRuns.

// newRunRows is a new run, encoded for each way in which it may be placed.
type newRunRows struct {
	*journal.NewRun
	journal, twins []any
	inbox          []inboxRow
	// places says that its lane decides what becomes of it, under limits. If not, it begins.
	places bool
	limits flow.Limits
	placed flow.Placement
	// merged is its StartMerged, if it may be merged. again is its joinedStart, if it has a message and may join.
	merged journal.Event
	again  []byte
}

// prepareNewRun takes the events of the run's first step too, if that is committed with it.
func (s *Store) prepareNewRun(n *journal.NewRun, firstStep []journal.Event, blobs *blobSet) (*newRunRows, error) {
	r := &newRunRows{NewRun: n, limits: s.limitsOf(laneOf(n))}
	// A successor keeps its chain's slot.
	r.places = journal.Created(n.Events).ContinuedFrom == "" &&
		(r.limits.Any() || n.Joins != "" || n.DueAt().After(n.Run.CreatedAt))
	var err error
	door := s.door()
	r.journal, err = encodeEvents(door, n.Run.ID, slices.Concat(n.Events, firstStep), blobs)
	for i := 0; i < len(n.Twins) && err == nil; i++ {
		var data []byte
		data, err = encodeTwin(door, n.Run.ID, n.Twins[i], blobs)
		r.twins = append(r.twins, n.Run.ID, n.Twins[i].Number, data)
	}
	mayJoin := r.places && r.limits.WhenFull == flow.WhenFullJoin
	for i := 0; i < len(n.Inbox) && err == nil && (mayJoin || !n.InboxIfJoined); i++ {
		message := n.Inbox[i]
		message.ReceivedAt = n.Run.CreatedAt
		r.inbox = append(r.inbox, inboxRow{})
		r.inbox[i], err = encodeMessage(door, n.Run.ID, &message, blobs)
	}
	if first := n.Events[0]; err == nil && r.limits.Merges() {
		first.Body, first.Value = journal.StartMerged{}, blobs.add(n.Run.ID, first.Value)
		r.merged = first
	}
	if err == nil && mayJoin && len(n.Inbox) > 0 {
		r.again, err = sealJoinedStart(door, n)
	}
	return r, err
}

// FirstVersion gives a version for a new run. It is random so that a step decided for a deleted run cannot match a
// later run of the same id.
func FirstVersion() int64 { return rand.Int64N(1 << 62) }

// insertRun adds a run's row, as it stands after the step first, which may be nil. With inserted, a run whose id or
// start key is taken is passed over and not counted there. Without, it fails the transaction.
func (b *batch) insertRun(n *newRunRows, first *Step, inserted *int64) {
	const insert = `
		INSERT INTO runs (run_id, workflow, code_version, engine, status, version, last_seq, owner, in_flight, created_at,
			start_key, fingerprint, forked_from, parent_run_id, chain, labels, warnings, lane, shared)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`
	if first == nil {
		first = &Step{Version: FirstVersion(), LastSeq: int64(len(n.Events))}
	}
	status := journal.Running
	if n.placed.Action == flow.Queue {
		status = journal.Queued
	}
	query, run := insert, &n.Run
	if inserted != nil {
		query = insert + ` ON CONFLICT DO NOTHING`
	}
	b.count(inserted, query,
		run.ID, run.Workflow, run.CodeVersion, journal.Created(n.Events).EngineVersion, string(status), first.Version+1,
		first.LastSeq, b.owner(first), first.InFlight, run.CreatedAt.UnixMicro(), orNull(n.StartKey),
		sealedOrNull(b.door, runFingerprint.at(run.ID), n.Fingerprint), orNull(run.ForkedFrom), orNull(run.ParentRunID),
		orNull(n.Chain), jsonColumn(run.Labels, len(run.Labels) == 0),
		sealedJSON(b.door, runWarnings.at(run.ID), run.Warnings, len(run.Warnings) == 0), run.Lane, flag(run.Shared))
}

// addNewRuns stores the runs that a step makes, where they were placed.
func (b *batch) addNewRuns(step *Step, runs []*newRunRows) {
	// Rows that are due together are offered in the order of their runs' ids, so the new runs are spaced in the order of
	// their making. But none may get ahead of a cancel that the step sends it.
	spacing := time.Microsecond
	for _, signal := range step.Signals {
		if _, cancels := signal.Signal.(journal.Cancel); cancels {
			spacing = 0
		}
	}
	for i, r := range runs {
		own := r.NewRun == step.NewRun
		if own {
			step.Placed = r.placed
		}
		b.forgetReplies(r)
		switch {
		case r.placed.Action == flow.Reject:
			continue
		case !r.placed.Stored():
			b.share(r, step.Now)
			continue
		case !own: // The step's guard has inserted its own.
			b.insertRun(r, nil, nil)
		}
		b.addRun(r, step, step.Now.Add(-time.Duration(len(runs)-1-i)*spacing))
	}
}

// addRun stores all of a run that a step makes but its row. If it has begun, its first step is due at advanceAt.
func (b *batch) addRun(r *newRunRows, step *Step, advanceAt time.Time) {
	id, created, stepped := r.Run.ID, journal.Created(r.Events), r.NewRun == step.NewRun && step.Began
	put := func(w journal.Work) { b.work = b.store.appendWork(b.work, id, r.Run.Workflow, w) }
	b.journal = append(b.journal, r.journal...)
	insertTwins.each(r.twins, b.queue)
	b.show(id, r.Events)
	continues := step.Summary != nil && step.Summary.ContinuedAs == id
	if continues {
		b.handOverInbox(step.RunID, id) // First, so that the messages of a run that it retries go to the same inbox.
	}
	if b.linkRun(r.NewRun); continues {
		b.queue(`UPDATE runs SET chain = ? WHERE run_id = ?`, r.Chain, step.RunID)
		b.queue(`UPDATE receipts SET scope = ? WHERE scope = ?`, r.Chain, step.RunID)
	}
	for i := 0; i < len(r.inbox) && !r.InboxIfJoined; i++ {
		b.insertMessage(&r.inbox[i])
	}
	if !created.DeadlineAt.IsZero() && (!stepped || !step.ends()) {
		put(journal.Work{Item: journal.DeadlineItem, State: journal.WorkTimer, DueAt: created.DeadlineAt})
	}
	switch {
	case r.placed.Action == flow.Queue:
		put(journal.Work{
			Item: journal.BeginItem, State: journal.WorkQueued, Task: r.Run.Workflow, DueAt: r.placed.DueAt,
			Lane: r.Run.Lane, Priority: created.Priority,
		})
		if b.lane(laneOf(r.NewRun), step.Now).requeued = true; r.placed.RunID != "" {
			b.replace(r.placed.RunID, id, step)
		}
	case !stepped:
		put(journal.AdvanceWork(advanceAt))
	}
}

// linkRun stores a new run's labels. A retry is also recorded in its source, whose unread messages it takes over.
func (b *batch) linkRun(n *journal.NewRun) {
	run := &n.Run
	if n.RetryOf != "" {
		b.queue(`UPDATE runs SET retried_as = ? WHERE run_id = ?`, run.ID, n.RetryOf)
		b.moveMessages(n.RetryOf, run.ID, "TRUE")
		scope := cmp.Or(n.Chain, run.ID)
		b.queue(`
			UPDATE receipts SET scope = ?
			WHERE scope = (SELECT coalesce(chain, run_id) FROM runs WHERE run_id = ? AND continued_as IS NULL)
				AND key NOT IN (SELECT key FROM receipts WHERE scope = ?)`, scope, n.RetryOf, scope)
	}
	for name, value := range run.Labels {
		b.queue(insertLabel, name, value, run.ID)
	}
}

// Retried lists the runs that the step makes retries of.
func (step *Step) Retried() (runIDs []string) {
	if step.NewRun != nil && step.NewRun.RetryOf != "" {
		runIDs = append(runIDs, step.NewRun.RetryOf)
	}
	for i := range step.NewRuns {
		if source := step.NewRuns[i].RetryOf; source != "" {
			runIDs = append(runIDs, source)
		}
	}
	return runIDs
}

// retriesAllow checks that no run is retried a second time, be it by itself or as a child.
func (b *batch) retriesAllow(step *Step) bool {
	for _, runID := range step.Retried() {
		var free bool
		err := b.get(&free, `SELECT retried_as IS NULL FROM runs WHERE run_id = ?`, runID)
		if err != nil || !free || slices.Contains(b.retried, runID) {
			return false
		}
	}
	b.retried = append(b.retried, step.Retried()...)
	return true
}
