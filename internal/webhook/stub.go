package webhook

import (
	"cmp"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

// StubbedError gives the error of a stub. With a status, a type or message that is "" becomes what a handler's answer
// with that status and JSON body would give.
func StubbedError(redactor *redaction.Redactor, errorType, message string, status int, body []byte) *journal.Error {
	if status == 0 {
		return &journal.Error{Type: errorType, Message: message}
	}
	a := attempt{options: &Options{Redactor: redactor}, request: &Request{}, reply: body}
	answered := cmp.Or(handlerError(body, false), a.httpError(status))
	answered.Message = cmp.Or(answered.Message, statusLine(status))
	answered = a.sanitizeError(answered)
	return &journal.Error{Type: cmp.Or(errorType, answered.Type), Message: cmp.Or(message, answered.Message)}
}
