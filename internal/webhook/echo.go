package webhook

import (
	"path"
	"slices"
	"strings"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

// A handler may repeat what it was sent. A task's own secrets stay in a result, and where they are values of a
// failure's body, since the workflow has no other way to them. The outcome lists them, so that reads can hide them. A
// failure's body loses those that its sentences quote, as a message does. Other sensitive values that it repeats under
// harmless names are treated in the same way, but are listed apart, since only their own run has to hide them.

// passedSecrets lists the task's secrets and credentials that a workflow is given if a handler repeats them.
func (a *attempt) passedSecrets() []string {
	if a.options.WriteRedaction {
		return nil
	}
	secrets := slices.Concat(a.secrets, a.literalCredentials())
	for _, secret := range a.secrets {
		if _, credentials, ok := strings.Cut(secret, " "); ok && hasScheme(secret) && !slices.Contains(a.withheld, secret) {
			secrets = append(secrets, credentials)
		}
	}
	// The callback URL is the service's own, and of no use to a workflow.
	callback := path.Base(a.request.CallbackURL)
	return slices.DeleteFunc(secrets, func(s string) bool {
		return len(s) < redaction.MinSecretBytes || s == callback || slices.Contains(a.withheld, s)
	})
}

// withhold notes secrets that must not be stored even if a handler repeats them: tokens, which are of no use to a
// workflow, and the parts of a URL, which APIs repeat in their links and errors.
func (a *attempt) withhold(secrets ...string) {
	for _, secret := range secrets {
		for _, spelling := range spellings(secret) {
			if spelling != "" && !slices.Contains(a.withheld, spelling) {
				a.secrets, a.withheld = append(a.secrets, spelling), append(a.withheld, spelling)
			}
		}
	}
}

func hasScheme(credential string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(credential), " ")
	return scheme == "bearer" || scheme == "basic" || scheme == "token"
}

// echoed lists those of passedSecrets that a value repeats, in every spelling that a workflow is likely to give them.
func (a *attempt) echoed(value []byte) (found []string) {
	if len(value) == 0 {
		return nil
	}
	for _, secret := range a.passedSecrets() {
		all := slices.DeleteFunc(spellings(secret), func(s string) bool { return len(s) < redaction.MinSecretBytes })
		if redaction.Holds(value, all...) {
			found = append(found, all...)
		}
	}
	return found
}

// withoutWithheldSecrets masks the task's secrets in a value that a workflow gets, except for passedSecrets.
func (a *attempt) withoutWithheldSecrets(value []byte) []byte {
	if len(a.secrets) == 0 {
		return value
	}
	passed := a.passedSecrets()
	return redaction.Scrub(value, slices.DeleteFunc(slices.Clone(a.secrets), func(s string) bool {
		return len(s) < minDistinctiveBytes || slices.Contains(passed, s)
	}))
}

// keptBody finds the secrets that a failure's body repeats where no name gives them away. It blanks those in sentences,
// or all with write redaction on, and lists the rest. What stands under a sensitive name stays, for the redactor to
// hide when and where it is set to.
func (a *attempt) keptBody(body []byte, failure *journal.Error) (kept []byte, echoes []string) {
	var passed []string
	for _, secret := range a.passedSecrets() {
		passed = append(passed, spellings(secret)...)
	}
	body = redaction.ScrubSentences(a.withoutWithheldSecrets(body), passed)
	secrets := slices.DeleteFunc(a.knownSecrets(failure, a.taskCredentials(false)), func(s string) bool {
		return len(s) < redaction.MinEchoBytes || slices.Contains(passed, s)
	})
	if len(secrets) == 0 && len(passed) == 0 {
		return body, nil
	}
	// The texts are searched as one, since there may be thousands of them and of secrets.
	var joined strings.Builder
	a.options.Redactor.EditVisible(body, func(text string, _ bool) string {
		joined.WriteString(text)
		joined.WriteByte(0)
		return text
	})
	all := joined.String()
	inValue, inName := make([]bool, len(all)), make([]bool, len(all))
	for _, secret := range secrets {
		markEchoes(inValue, all, secret, true)
		if len(secret) >= minDistinctiveBytes {
			markEchoes(inName, all, secret, true)
		}
	}
	for _, secret := range passed {
		markEchoes(inValue, all, secret, false) // A read would not know a secret that is cut off.
	}
	at := 0
	kept = a.options.Redactor.EditVisible(body, func(text string, isName bool) string {
		hidden := inValue
		if isName {
			hidden = inName
		}
		hidden = hidden[at : at+len(text)]
		at += len(text) + 1
		if a.options.WriteRedaction || strings.Contains(text, " ") && slices.Contains(hidden, false) {
			return masked(text, hidden)
		}
		echoes = append(echoes, hiddenParts(text, hidden)...)
		return text
	})
	return kept, echoes
}

// hiddenParts lists the parts of text that hidden covers.
func hiddenParts(text string, hidden []bool) (parts []string) {
	start := 0
	for i := range hidden {
		if !hidden[i] {
			start = i + 1
		} else if i+1 == len(hidden) || !hidden[i+1] {
			parts = append(parts, text[start:i+1])
		}
	}
	return parts
}

// markEchoes sets hidden for each long beginning of secret in text that is visibly cut off, and with whole for each
// whole occurrence too. Any other beginning is a value in its own right: a payment's id begins its client_secret.
func markEchoes(hidden []bool, text, secret string, whole bool) {
	prefix := secret[:min(len(secret), prefixBytes)]
	for from := 0; ; from++ {
		n := strings.Index(text[from:], prefix)
		if n < 0 {
			return
		}
		from += n
		end := from + len(prefix)
		for end < min(len(text), from+len(secret)) && text[end] == secret[end-from] {
			end++
		}
		rest := text[end:]
		echo := strings.HasPrefix(rest, "..") || strings.HasPrefix(rest, "…") || strings.HasPrefix(rest, "*")
		if end-from == len(secret) {
			alone := !redaction.InWord(text, from-1) && !redaction.InWord(text, end)
			echo = whole && (alone || len(secret) >= redaction.MinInsideEchoBytes)
		}
		for i := from; echo && i < end; i++ {
			hidden[i] = true
		}
	}
}
