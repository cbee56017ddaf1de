package webhook

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/satay-go/satay/internal/journal"
)

// InvalidInputError is the type of error of an attempt that was not sent because its input does not fit its task.
const InvalidInputError = "InvalidInputError"

// How a call's input is written in a body.
const (
	EncodingJSON = "json"
	EncodingForm = "form"
)

// How an array is written in a form or a query.
const (
	ArraysIndexed = "indexed" // tag[0]=a&tag[1]=b
	ArraysRepeat  = "repeat"  // tag=a&tag=b
)

// Methods lists those that a task may have.
var Methods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

// maxFilledURLBytes is more than common servers accept.
const maxFilledURLBytes = 64 << 10

// encoded is a call's input as it travels.
type encoded struct {
	method, url string
	contentType string // empty if the method has no body
	body        []byte
}

// encode spreads the input over the URL and the body. Trying again would not mend a failure.
func (a *attempt) encode() (encoded, *journal.Error) {
	r := a.request
	e := encoded{
		method: cmp.Or(r.Method, http.MethodPost), url: escapeTemplate(r.URL), contentType: "application/json", body: r.Body,
	}
	if len(e.body) == 0 {
		e.body = journal.Null
	}
	bodiless := e.method == http.MethodGet || e.method == http.MethodDelete
	fillsHeaders := r.fillsHeaders()
	if !bodiless && r.Encoding != EncodingForm && !mayHoldMember(r.URL) && !fillsHeaders {
		return e, nil
	}

	input := jsontext.Value(e.body)
	var members []member
	if input.Kind() == '{' {
		members = children(input)
	}
	if fillsHeaders {
		if failure := a.takeForHeaders(members); failure != nil {
			return e, failure
		}
	}
	to, members, failure := fill(e.url, members)
	members = slices.DeleteFunc(members, func(m member) bool {
		_, taken := a.members[m.name]
		return taken
	})
	repeat := r.Arrays == ArraysRepeat
	switch {
	case failure != nil:
	case input.Kind() != '{' && input.Kind() != 'n':
		// To drop it in silence would turn the DELETE of one thing into that of its collection.
		failure = journal.Errorf(InvalidInputError,
			"the task sends its input as named parameters; call it with an object, or with nothing")
	case bodiless:
		e.contentType, e.body = "", nil
		to.query, failure = extendQuery(to.query, members, repeat)
	case r.Encoding == EncodingForm:
		f := form{limit: a.options.Limits.ValueBytes, tooLong: a.formTooLong, repeat: repeat}
		failure = f.addAll(members)
		e.contentType, e.body = "application/x-www-form-urlencoded", f.text
	default:
		e.body = objectOf(members)
	}
	if e.url = to.base; to.query != "" {
		e.url += "?" + to.query
	}
	if failure == nil && len(e.url) > maxFilledURLBytes {
		failure = urlTooLong()
	}
	return e, failure
}

// extendQuery adds members to a query. It lets none of them compete with a parameter that the task has set.
func extendQuery(query string, members []member, repeat bool) (string, *journal.Error) {
	set, _ := url.ParseQuery(query) // It reads all the pairs that it can.
	for _, m := range members {
		if set.Has(m.name) {
			return "", journal.Errorf(InvalidInputError,
				"the task's url already sets the parameter %q; leave it out of the input", m.name)
		}
	}
	f := form{limit: maxFilledURLBytes, tooLong: urlTooLong, skipNull: true, repeat: repeat, text: []byte(query)}
	failure := f.addAll(members)
	return string(f.text), failure
}

func urlTooLong() *journal.Error {
	return journal.Errorf(journal.PayloadTooLargeError,
		"with the input in it, the url is over the limit of %d bytes; send the data in a body", maxFilledURLBytes)
}

func (a *attempt) formTooLong() *journal.Error {
	return journal.Errorf(journal.PayloadTooLargeError,
		"as a form, the input is over the limit of %d bytes (--max-value-size)", a.options.Limits.ValueBytes)
}
