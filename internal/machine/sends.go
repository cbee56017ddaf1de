package machine

import (
	"bytes"

	"github.com/satay-go/satay/internal/journal"
)

// maxBurstBytes bounds the payloads of a burst, but for its last.
const maxBurstBytes = 256 << 20

// burst is the sends that follow from one outcome. They share a commit, which a loop of them must not make endless.
type burst struct{ sends, bytes int }

// vetBurst fails the run if it may send no more before it has awaited something else, and reports whether it goes on.
func (m *Machine) vetBurst(payload []byte) bool {
	const advice = "with nothing else awaited; send fewer, or await ctx.sleep(0) between batches"
	switch limit := m.config.Limits.MapItems; {
	case m.burst.sends >= limit:
		m.fail(journal.Errorf(journal.LimitExceededError,
			"the workflow sent over %d events (--max-map-items) %s", limit, advice), "")
	case m.burst.bytes > maxBurstBytes:
		m.fail(journal.Errorf(journal.LimitExceededError,
			"the workflow sent over %d MiB of events %s", maxBurstBytes>>20, advice), "")
	}
	m.burst = burst{m.burst.sends + 1, m.burst.bytes + len(payload)}
	return !m.ended()
}

// scheduleSend records an event that the code sends. The step's commit stores it, so it needs no outcome: as with a
// detached child, the code goes on at once. Only a send that is refused stays open, until its failure is recorded.
func (m *Machine) scheduleSend(a *command) {
	payload, _ := m.config.Values.RedactJSON(a.payload())
	b := journal.EventSent{
		Identity: a.name, Scope: a.scope(), EventType: a.Name, Key: a.EventKey, RunID: a.ToRunID, TTL: a.Seconds,
	}
	var refused *journal.Error
	// The receiver sees only the stored payload, so redaction hides no difference between a send and its twin.
	if twin := m.twins.take(a, b.Terms(payload), false); twin.Twin != nil {
		// No key lets the receiver drop a repeat, so a retry repeats nothing that is independent of what it undoes.
		b.Twin, b.Reused = twin.Number, twin.Reusable() && (twin.sameInput || twin.ForAnyInput)
		if b.Reused {
			refused = twin.Error
		}
	}
	if !b.Reused && b.RunID != "" {
		refused = m.env.Undeliverable(b.RunID)
	}
	switch b.Refused = refused != nil; {
	case !b.Reused && !m.vetBurst(payload), !m.record(b, journal.JSON(payload)):
	case b.Refused:
		m.refusals = append(m.refusals, refusal{m.state.open[a.name], refused})
	case !b.Reused:
		m.ready.Messages = append(m.ready.Messages, journal.AddressedMessage{To: b.RunID, Message: journal.Message{
			Type: b.EventType, Key: b.Key, ReceivedAt: m.now, TTL: b.TTL, Payload: journal.JSON(payload),
			Echoes: m.ready.Events[len(m.ready.Events)-1].Echoes,
		}})
	}
}

// payload is that of a send. It is never null, which to the receiver means that its wait timed out.
func (a *command) payload() []byte {
	if bytes.Equal(a.Input, journal.Null) {
		return []byte("{}")
	}
	return a.Input
}
