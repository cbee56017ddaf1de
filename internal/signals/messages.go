package signals

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"strings"
	"unicode"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// Message is a request to send what the API calls an event. In the code, that word is kept for the journal's.
type Message struct {
	// RunID is "" for a message that goes to whichever run waits for its type and key first.
	RunID     string
	Type, Key string
	Payload   json.RawMessage
	// TTL is in seconds, and nil if the message does not expire.
	TTL *float64
	// ForWait, if any, is the identity of the only wait that the message is meant for.
	ForWait string
	// IdempotencyKey, if any, makes a repeat of the request do nothing.
	IdempotencyKey string
	// WantsReply says that the sender will wait for one. So may the sender of any message that has an IdempotencyKey.
	WantsReply bool
	// ByFeedToken keeps the IdempotencyKey apart from other senders', so that a browser cannot use up one of theirs.
	ByFeedToken bool
}

// feedKeyPrefix has a control character, which no given key has.
const feedKeyPrefix = "feed\t"

// Receipt says that a message is stored.
type Receipt struct {
	// RunID is the run whose inbox has the message: the one addressed, or its last successor. It is "" if none was.
	RunID string
	// Repeated says that an earlier request had stored it.
	Repeated bool
	// Ticket is for AwaitAnswer.
	Ticket string
}

// Prepare checks a message, and gives it as it is to be stored.
func (s *Service) Prepare(m *Message) (journal.Message, error) {
	var invalid error
	switch {
	case m.Type == "":
		invalid = journal.Refuse(journal.Invalid, journal.ValidationError, "event_type must not be empty")
	case m.ForWait != "" && (m.RunID == "" || m.TTL != nil):
		invalid = journal.Refuse(journal.Invalid, journal.ValidationError,
			"for_wait is only for an event that is sent to a run, and has no ttl")
	case strings.ContainsFunc(m.ForWait, unicode.IsControl):
		invalid = journal.Refuse(journal.Invalid, journal.ValidationError, "for_wait must have no control characters")
	}
	err := cmp.Or(invalid,
		s.Limits.CheckKey("event_type", m.Type), s.Limits.CheckKey("key", m.Key),
		s.Limits.CheckKey("the idempotency key", m.IdempotencyKey),
		s.Limits.CheckValue("payload", m.Payload))
	if err != nil {
		return journal.Message{}, err
	}
	payload := m.Payload
	if len(payload) == 0 || string(payload) == "null" {
		payload = json.RawMessage("{}") // To workflow code, null means that the wait timed out.
	}
	payload, _ = s.Values.RedactJSON(payload)
	return journal.Message{
		Type: m.Type, Key: m.Key, Payload: journal.JSON(payload), ReceivedAt: s.Clock.Now(), TTL: m.TTL,
	}, nil
}

// Send stores a message until a wait consumes it.
func (s *Service) Send(m *Message) (Receipt, error) {
	message, err := s.Prepare(m)
	if err != nil {
		return Receipt{}, err
	}
	if m.RunID != "" && (m.WantsReply || m.IdempotencyKey != "") {
		message.Ticket = rand.Text()
	}
	delivery := &store.Delivery{RunID: m.RunID, IdempotencyKey: m.IdempotencyKey, Message: message, ForWait: m.ForWait}
	if m.IdempotencyKey != "" {
		address := m.Type + "\x00" + m.Key
		if m.ForWait != "" {
			address += "\x00" + m.ForWait
		}
		delivery.Fingerprint = s.Values.Fingerprint(address, message.Payload.Data)
		if m.ByFeedToken {
			delivery.IdempotencyKey = feedKeyPrefix + m.IdempotencyKey
		}
	}
	runID, repeated, err := s.Store.Send(delivery)
	s.Cluster.WorkIsDue()
	return Receipt{RunID: runID, Repeated: repeated, Ticket: delivery.Message.Ticket}, err
}
