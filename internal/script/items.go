package script

import "github.com/satay-go/satay/internal/script/quickjs"

// itemTracker knows on behalf of which map item code is running. The engine has no asynchronous context, so this
// follows cause and effect: a promise job has the item of the code that queued it, and an outcome has its command's.
type itemTracker struct {
	current string
	jobs    []string // of the jobs in the engine's queue, from next on
	next    int
	lastJob quickjs.Job // the last of those
}

// enter switches to another item.
func (t *itemTracker) enter(v *vm, item string) {
	t.noteJobs(v)
	t.current = item
}

// nextJob switches to the item of the job that the engine will run next, and is false if there is none.
func (t *itemTracker) nextJob(v *vm) bool {
	t.noteJobs(v)
	if t.next == len(t.jobs) {
		return false
	}
	t.current = t.jobs[t.next]
	// Code may queue jobs for as long as a turn lasts, so the spent half is dropped as it goes.
	if t.next++; 2*t.next >= len(t.jobs) {
		t.jobs, t.next = t.jobs[:copy(t.jobs, t.jobs[t.next:])], 0
	}
	return true
}

// noteJobs gives the current item to the jobs that were queued since it last looked.
func (t *itemTracker) noteJobs(v *vm) {
	if t.next == len(t.jobs) {
		t.lastJob = 0
	}
	for job := v.JobAfter(t.lastJob); job != 0; job = v.JobAfter(job) {
		t.jobs, t.lastJob = append(t.jobs, t.current), job
	}
}
