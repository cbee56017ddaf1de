package journal

import "github.com/satay-go/satay/internal/redaction"

// EchoesOf gives all that a journal knows, with some more.
func EchoesOf(events []Event, more ...string) *redaction.Echoes {
	echoes := redaction.NewEchoes(more)
	for i := range events {
		echoes.Add(events[i].Payload.Echoes)
	}
	return echoes
}

// MarkEchoes lists in an event those of echoes that its value or its error's data holds.
func (e *Event) MarkEchoes(echoes *redaction.Echoes) {
	if echoes.Empty() {
		return
	}
	values := [][]byte{e.Value}
	for err := e.Payload.Error; err != nil; err = err.Cause {
		values = append(values, err.Data)
	}
	e.Payload.Echoes = echoes.In(values...)
}

// WithoutEchoes gives an event with the mask in place of the echoes that it lists.
func (e *Event) WithoutEchoes(r *redaction.Redactor) Event {
	shown := *e
	if p := &shown.Payload; len(p.Echoes) > 0 {
		echoes := redaction.NewEchoes(p.Echoes)
		shown.Value, p.Error, p.Echoes = r.WithoutEchoes(e.Value, echoes), p.Error.WithoutEchoes(r, echoes), nil
	}
	return shown
}

// WithoutEchoes masks echoes in the data of an error, which may be nil, and of its causes.
func (e *Error) WithoutEchoes(r *redaction.Redactor, echoes *redaction.Echoes) *Error {
	if e == nil || echoes.Empty() {
		return e
	}
	shown := *e
	shown.Data, shown.Cause = r.WithoutEchoes(e.Data, echoes), e.Cause.WithoutEchoes(r, echoes)
	return &shown
}
