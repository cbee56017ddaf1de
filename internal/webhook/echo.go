package webhook

import (
	"slices"
	"strings"

	"github.com/satay-go/satay/internal/journal"
)

// Workflows compute with a failure's body, so a chance match does more harm there than in a message. A secret of fewer
// than minEchoBytes is not looked for, and one of fewer than minInsideEchoBytes only outside words.
const (
	minEchoBytes       = 4
	minInsideEchoBytes = 6
)

// withoutEchoes blanks the secrets that a failure's body repeats where no redaction by name would find them. What
// stands under a sensitive name stays, for the redactor to hide when and where it is set to.
func (a *attempt) withoutEchoes(body []byte, failure *journal.Error) []byte {
	body = a.withoutSecrets(body)
	secrets := a.knownSecrets(failure, a.taskCredentials(false))
	secrets = slices.DeleteFunc(secrets, func(s string) bool { return len(s) < minEchoBytes })
	if len(secrets) == 0 {
		return body
	}
	// The texts are searched as one, since there may be thousands of them and of secrets.
	var all strings.Builder
	a.options.Redactor.EditVisible(body, func(text string, _ bool) string {
		all.WriteString(text)
		all.WriteByte(0)
		return text
	})
	inValue, inName := make([]bool, all.Len()), make([]bool, all.Len())
	for _, secret := range secrets {
		mark(inValue, all.String(), secret, len(secret) >= minInsideEchoBytes)
		if len(secret) >= minTellingBytes {
			mark(inName, all.String(), secret, true)
		}
	}
	at := 0
	return a.options.Redactor.EditVisible(body, func(text string, isName bool) string {
		hidden := inValue
		if isName {
			hidden = inName
		}
		hidden = hidden[at : at+len(text)]
		at += len(text) + 1
		return masked(text, hidden)
	})
}
