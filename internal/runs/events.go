package runs

import (
	"cmp"
	"encoding/json"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/store"
)

// Event is a request to send an event.
type Event struct {
	// RunID is "" for an event that goes to whichever run waits for its type and key first.
	RunID     string
	Type, Key string
	Payload   json.RawMessage
	// IdempotencyKey, if any, makes a repeat of the request do nothing.
	IdempotencyKey string
}

// Receipt says that an event is stored.
type Receipt struct {
	// RunID is the run whose inbox has the event: the one addressed, or its last successor. It is "" if none was.
	RunID string
	// Repeated says that an earlier request had stored it.
	Repeated bool
}

// Send stores an event until a wait consumes it.
func (e *Engine) Send(event *Event) (Receipt, error) {
	config := &e.opts.Machine
	var missing error
	if event.Type == "" {
		missing = journal.Refuse(journal.Invalid, journal.ValidationError, "event_type must not be empty")
	}
	err := cmp.Or(missing,
		config.Limits.CheckKey("event_type", event.Type), config.Limits.CheckKey("key", event.Key),
		config.Limits.CheckKey("the idempotency key", event.IdempotencyKey),
		config.Limits.CheckValue("payload", event.Payload))
	if err != nil {
		return Receipt{}, err
	}
	payload := event.Payload
	if len(payload) == 0 || string(payload) == "null" {
		payload = json.RawMessage("{}") // To workflow code, null means that the wait timed out.
	}
	if config.Scrub != nil {
		payload, _ = config.Scrub.Value(payload)
	}
	delivery := &store.Delivery{
		RunID: event.RunID, Event: journal.Sent{Type: event.Type, Key: event.Key, Payload: payload},
		IdempotencyKey: event.IdempotencyKey, Now: e.opts.Clock.Now(),
	}
	if event.IdempotencyKey != "" {
		delivery.Fingerprint = machine.Fingerprint(config, event.Type+"\x00"+event.Key, payload)
	}
	runID, repeated, err := e.opts.Store.Send(delivery)
	e.WorkIsDue()
	return Receipt{RunID: runID, Repeated: repeated}, err
}
