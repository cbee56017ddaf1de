package machine

import (
	"slices"

	"github.com/satay-go/satay/internal/journal"
)

// A call or child that lost a race in the source of a retry is held: it stays open, and nothing is done for it. The
// workflow got past it, and may have compensated, so sending it now could ship what has been refunded.

// wantedHeld finds a held op that the code wants after all, or gives nil. The script must have seen the whole journal.
func (m *Machine) wantedHeld() *op {
	m.state.held = slices.DeleteFunc(m.state.held, func(o *op) bool { return !o.held || !m.state.isOpen(o) })
	for _, o := range m.state.held {
		if r := &m.replay; r.cancelling || !r.script.Lost(r.scheduled[o.name].ID) {
			return o
		}
	}
	return nil
}

// releaseHeld takes up one held op that is wanted, and reports whether there was one. A call is sent. A child fails,
// since the end of the source cancelled it.
func (m *Machine) releaseHeld() bool {
	o := m.wantedHeld()
	if o == nil {
		return m.abandonHeld()
	}
	m.state.release(o)
	o.requeued = true
	if m.touch(o); o.kind == journal.KindCall {
		m.startable = append(m.startable, o)
		return true
	}
	m.note(o.childFailed(childCancelled(o.childRunID)))
	return true
}

// abandonHeld gives up the held ops once the function has ended, and reports whether there were any.
func (m *Machine) abandonHeld() bool {
	if len(m.state.held) == 0 || !m.replay.script.Ending() {
		return false
	}
	var abandoned journal.WorkAbandoned
	for _, o := range m.state.held {
		m.warnAbandoned(o.id, m.replay.scheduled[o.name].ID)
		abandoned.Interrupted = append(abandoned.Interrupted, o.name)
	}
	m.note(abandoned)
	return true
}

// recallReleases finds, after a load, the calls that were released and still wait for their turn. The journal shows a
// release only by the attempt that follows it.
func (m *Machine) recallReleases() {
	if m.releasesRecalled {
		return
	}
	m.releasesRecalled = true
	stillHeld := func(o *op) bool { return o.held && m.state.isOpen(o) }
	if !m.behind && slices.ContainsFunc(m.state.held, stillHeld) && m.sync() {
		for o := m.wantedHeld(); o != nil; o = m.wantedHeld() {
			m.state.release(o)
			o.wasQueued = o.isQueued()
		}
	}
}
