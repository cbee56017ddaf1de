package store

import (
	"cmp"
	"time"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// A run is shared once a start has joined it or been merged into it. That changes its version, so the step that ends it
// knows, and calls endShared. No other run pays for that.

// joinedStart is what it takes to make the run that a start would have made. It is kept with the start's message.
type joinedStart struct {
	Created     journal.WorkflowCreated `cbor:"1,keyasint"`
	Input       []byte                  `cbor:"2,keyasint"`
	Labels      map[string]string       `cbor:"3,keyasint,omitempty"`
	StartKey    string                  `cbor:"4,keyasint,omitempty"`
	Fingerprint string                  `cbor:"5,keyasint,omitempty"`
	// InboxIfJoined says that the message only repeats Input.
	InboxIfJoined bool              `cbor:"6,keyasint,omitempty"`
	Warnings      []journal.Warning `cbor:"7,keyasint,omitempty"`
}

func sealJoinedStart(door values.Door, n *journal.NewRun) ([]byte, error) {
	return door.SealRecord(inboxStart.at(n.Run.ID), &joinedStart{
		Created: journal.Created(n.Events), Input: n.Events[0].Value.Data, Labels: n.Run.Labels, StartKey: n.StartKey,
		Fingerprint: n.Fingerprint, InboxIfJoined: n.InboxIfJoined, Warnings: n.Run.Warnings,
	})
}

// share has an existing run stand in for a new one.
func (b *batch) share(r *newRunRows, now time.Time) {
	b.flushRows() // The run may be one that the same step makes.
	runID := r.placed.RunID
	b.queue(`UPDATE runs SET shared = 1, version = version + 1 WHERE run_id = ? AND shared = 0`, runID)
	if r.placed.Action == flow.Merge {
		b.appendEvent(runID, r.merged)
		b.queue(`UPDATE work SET due_at = ? WHERE run_id = ? AND item = ?`,
			r.placed.DueAt.UnixMicro(), runID, journal.BeginItem)
		b.lane(laneOf(r.NewRun), now).requeued = true
	}
	if r.Fingerprint != "" {
		b.queue(`INSERT INTO joined_starts (start_id, workflow, start_key, fingerprint, run_id) VALUES (?, ?, ?, ?, ?)`,
			r.Run.ID, r.Run.Workflow, orNull(r.StartKey),
			b.door.SealText(joinedFingerprint.at(r.Run.ID), r.Fingerprint), runID)
	}
	if parent := journal.Created(r.Events).Parent; parent != nil && !parent.Detached {
		b.queue(`INSERT INTO joined_parents (run_id, parent_run_id, identity, child_run_id) VALUES (?, ?, ?, ?)`,
			runID, parent.RunID, parent.Identity, runID)
	}
	for _, row := range r.inbox {
		if row.runID = runID; r.placed.Action == flow.Join {
			row.startID, row.start = r.Run.ID, r.again
		}
		b.insertMessage(&row)
	}
}

// appendEvent adds an event, whose blob is kept already, to the journal of a run that takes no step.
func (b *batch) appendEvent(runID string, e journal.Event) {
	err := b.get(&e.Seq,
		`UPDATE runs SET last_seq = last_seq + 1, version = version + 1 WHERE run_id = ? RETURNING last_seq`, runID)
	var row []any
	if err == nil {
		row, err = encodeEvents(b.door, runID, []journal.Event{e}, &blobSet{})
	}
	if b.err = cmp.Or(b.err, err); b.err == nil {
		insertJournal.each(row, b.queue)
	}
}

// endShared passes on what is owed to those who share a run that the step ends.
func (b *batch) endShared(step *Step) {
	if next := step.Summary.ContinuedAs; next != "" {
		b.queue(`UPDATE joined_parents SET run_id = ? WHERE run_id = ?`, next, step.RunID)
		return
	}
	var parents []struct {
		RunID      string `db:"parent_run_id"`
		Identity   string `db:"identity"`
		ChildRunID string `db:"child_run_id"`
	}
	_ = b.selectAll(&parents, `
		SELECT parent_run_id, identity, child_run_id FROM joined_parents WHERE run_id = ? ORDER BY 1, 2`, step.RunID)
	for _, p := range parents {
		link := journal.Parent{RunID: p.RunID, Identity: p.Identity, ChildRunID: p.ChildRunID}
		b.signal(p.RunID, journal.ChildChanged{Parent: link, EndedAs: step.RunID}, step.Now)
	}
	b.queue(`DELETE FROM joined_parents WHERE run_id = ?`, step.RunID)
	if step.Summary.Status == journal.Completed {
		b.startAgain(step)
	}
}

// startAgain makes the run of the first start that joined the step's run and whose message is unread. The later ones
// join that, as they would if they were made again. It is queued, which gives it its turn under every limit.
func (b *batch) startAgain(step *Step) {
	const unread = ` FROM inbox WHERE run_id = ` + inboxOf + ` AND start_id IS NOT NULL`
	var first []struct {
		Position    int64  `db:"position"`
		StartID     string `db:"start_id"`
		Start       []byte `db:"start"`
		CodeVersion string `db:"code_version"`
	}
	_ = b.selectAll(&first, `
		SELECT position, start_id, start, coalesce((SELECT code_version FROM workflows WHERE name = ?), '') AS code_version
		`+unread+` AND `+unexpired+` ORDER BY position + 0 LIMIT 1`,
		step.Workflow, step.RunID, step.RunID, step.Now.UnixMicro())
	var start joinedStart
	if len(first) == 0 || b.door.OpenRecord(inboxStart.at(first[0].StartID), first[0].Start, &start) != nil {
		return // One that is damaged stays in the inbox, and must not keep the run from ending.
	}
	id, created := first[0].StartID, start.Created
	if first[0].CodeVersion != "" { // If the workflow has been deleted, the start keeps the version that it had.
		created.CodeVersion = first[0].CodeVersion
	}
	n := &journal.NewRun{
		Run: journal.Run{
			ID: id, Workflow: step.Workflow, CodeVersion: created.CodeVersion, CreatedAt: step.Now, Labels: start.Labels,
			Lane: created.Lane, Shared: true, Warnings: start.Warnings,
		},
		Events:   []journal.Event{{Seq: 1, Time: step.Now, Body: created, Value: journal.JSON(start.Input)}},
		StartKey: start.StartKey, Fingerprint: start.Fingerprint,
	}
	step.Renew(n)
	var blobs blobSet
	r, err := b.store.prepareNewRun(n, nil, &blobs)
	if err != nil {
		b.err = err
		return
	}
	r.placed = flow.Placement{Action: flow.Queue, DueAt: n.DueAt()}
	var inserted int64
	if b.insertRun(r, nil, &inserted); b.sync() != nil || inserted == 0 {
		return // Its key was freed, by the deletion of the run that it had found, and has been used again.
	}
	b.writeBlobs(&blobs)
	b.addRun(r, step, step.Now)
	b.queue(`DELETE FROM joined_starts WHERE start_id = ?`, id)
	if start.InboxIfJoined {
		b.deleteMessages(`position = ?`, first[0].Position)
	} else {
		b.moveMessages(step.RunID, id, `position = ?`, first[0].Position)
		b.queue(`UPDATE inbox SET start_id = NULL, start = NULL WHERE position = ?`, first[0].Position)
	}
	b.queue(`UPDATE joined_starts SET run_id = ? WHERE start_id IN (SELECT start_id`+unread+`)`,
		id, step.RunID, step.RunID)
	b.moveMessages(step.RunID, id, `start_id || '' IS NOT NULL`)
	step.StartedAgain = id
}
