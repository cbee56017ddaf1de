package journal

import "github.com/satay-go/satay/internal/redaction"

// EchoesOf gives all the echoes that a journal lists, and those in more.
func EchoesOf(events []Event, more ...string) *redaction.Echoes {
	echoes := redaction.NewEchoes(more)
	for i := range events {
		echoes.Add(events[i].Echoes)
	}
	return echoes
}

// WithoutEchoes gives an event, whose value must be loaded, with the mask in place of the echoes that it lists.
func (e *Event) WithoutEchoes(r *redaction.Redactor) Event {
	shown := *e
	if len(e.Echoes) > 0 {
		echoes := redaction.NewEchoes(e.Echoes)
		shown.Value, shown.Echoes = JSON(r.WithoutEchoes(e.Value.Data, echoes)), nil
		shown.EditError(func(err *Error) *Error { return err.WithoutEchoes(r, echoes) })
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
