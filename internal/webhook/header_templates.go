package webhook

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/satay-go/satay/internal/journal"
)

// maxFilledHeaderBytes bounds what a call's input adds to its headers. It is more than common servers accept.
const maxFilledHeaderBytes = 32 << 10

var (
	// headerPlaceholder matches a {member}, and also a ${name}, which is none.
	headerPlaceholder = regexp.MustCompile(`\$?\{[A-Za-z_][A-Za-z0-9_-]*\}`)
	// bracedGUID is how Windows writes an id, and no placeholder.
	bracedGUID = regexp.MustCompile(`^\{[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}\}$`)
)

// splitHeader parts a header's value at its {member} placeholders. There is one more text than there are names.
func splitHeader(template string) (texts, names []string) {
	from := 0
	for _, at := range headerPlaceholder.FindAllStringIndex(template, -1) {
		if match := template[at[0]:at[1]]; match[0] != '$' && !bracedGUID.MatchString(match) {
			texts, names = append(texts, template[from:at[0]]), append(names, match[1:len(match)-1])
			from = at[1]
		}
	}
	return append(texts, template[from:]), names
}

// ExpandHeader replaces the ${secret:NAME} references and the {member} placeholders of a header's value. What either
// function gives is not expanded, so no input can name a secret.
func ExpandHeader(template string, secret, member func(name string) string) string {
	if !mayHoldMember(template) {
		return journal.ExpandSecrets(template, secret)
	}
	texts, names := splitHeader(template)
	var value strings.Builder
	for i, text := range texts {
		if value.WriteString(journal.ExpandSecrets(text, secret)); i < len(names) {
			value.WriteString(member(names[i]))
		}
	}
	return value.String()
}

// mayHoldMember spares the values with only literals and secrets a search.
func mayHoldMember(template string) bool {
	return strings.Count(template, "{") > strings.Count(template, "${")
}

func headerMembers(template string) (names []string) {
	if mayHoldMember(template) {
		_, names = splitHeader(template)
	}
	return names
}

func (r *Request) fillsHeaders() bool {
	for _, template := range r.Headers {
		if len(headerMembers(template)) > 0 {
			return true
		}
	}
	return false
}

// takeForHeaders notes the texts of the members that the task's headers need.
func (a *attempt) takeForHeaders(members []member) *journal.Error {
	a.members = map[string]string{}
	size := 0
	for _, header := range slices.Sorted(maps.Keys(a.request.Headers)) {
		for _, name := range headerMembers(a.request.Headers[header]) {
			text, failure := memberText(members, name, "header "+header)
			if failure != nil {
				return failure
			}
			if !httpguts.ValidHeaderFieldValue(text) {
				return journal.Errorf(InvalidInputError,
					"{%s} holds a line break or another control character, which the task's header %s cannot carry", name, header)
			}
			if size += len(text); size > maxFilledHeaderBytes {
				return journal.Errorf(journal.PayloadTooLargeError,
					"the input adds over %d bytes to the task's headers; send the data in a body", maxFilledHeaderBytes)
			}
			a.members[name] = text
		}
	}
	return nil
}

// filledCredentials lists what the input has put into headers with sensitive names.
func (a *attempt) filledCredentials() (found []string) {
	for header, template := range a.request.Headers {
		if len(a.members) > 0 && a.options.Redactor.Matches(header) {
			for _, name := range headerMembers(template) {
				found = append(found, a.members[name])
			}
		}
	}
	return found
}
