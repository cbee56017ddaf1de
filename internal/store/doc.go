// Package store holds all of the service's SQL, for SQLite and for PostgreSQL. Readers use a pool of connections. Steps
// go through one writer, which lets all that are ready share a transaction.
//
// The writer never waits on a timer to fill a transaction, and a step that is refused does not fail the others.
//
// # The scheduler table
//
// The table work has a row for what is outstanding, and the rows of calls, timers and waits follow from the journal.
// Most open requests have none: runs.in_flight counts them, which is enough to find those of a node that has died. A
// row is in one of these states:
//   - due: a call in backoff, or waiting for a slot. It is due at its next attempt.
//   - queued: a run that has not begun. It is due at its start time, or when its debounce or batch ends.
//   - in_flight: an open request, if it had queued, or its task has limits or callbacks. It is never due.
//   - answered: a call whose outcome is stored for a run that is put off or paused. It is never due.
//   - callback: a call whose handler answered 202. It is due when its timeout or heartbeat is overdue.
//   - timer: a timer, a wait, a run's deadline or a call's max_hold. It is due when it fires or times out, or when a
//     message may have come.
//   - input: a signal. It is due at once. One run reaches another by writing such a row in its own transaction.
//
// work.task names the task or the workflow in whose queue a row is. Each queue is read through an index, so a long one
// hides no other, and starting up reads only the rows that are due or in flight.
//
// # Messages
//
// A message stays in inbox until a step consumes it; sending only makes the oldest matching wait due. The store refuses
// a step whose message is gone, and a timeout that a message has beaten. Sending and waiting take an advisory lock, so
// that neither misses the other. A link of a chain hands its unread messages on by a name, in runs.inbox_id, so it
// costs the same however many there are. A retry rewrites its source's messages as its own.
//
// # Lanes
//
// Limits are applied inside each step's transaction, under one lock for each task or workflow, so they hold across
// nodes. Slots are counted, not stored: a task's from its in_flight and callback rows, and a workflow's from its runs
// that have begun and not ended. So no kill can leak one, or free one twice. A lane's row also lists it for the
// scheduler, unless the lane is full.
//
// # Several nodes
//
// A node is a row in nodes. Each batch of steps first locks that row, and fails if the lease is over. Taking over
// deletes the row, so it comes wholly before or after the batch. A frozen node's open transaction is ended by a timeout
// of half the lease, or by the node that takes over.
//
// A run with attempts in flight has an owner, and a parked one has none. Each change to what nodes keep in memory adds
// one to a stored revision, and a step that was decided on an older one is refused.
package store
