package api

import (
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/satay-go/satay/internal/starts"
	"github.com/satay-go/satay/internal/webhook"
)

// stubList is a task's outcomes, which may be written as "real".
type stubList []Stub

// UnmarshalJSON takes text that has passed the schema.
func (l *stubList) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		*l = stubList{{Real: new(true)}}
		return nil
	}
	return json.Unmarshal(text, (*[]Stub)(l), asSent)
}

// engineStubs translates a start's stubs.
func (s *server) engineStubs(given map[string]stubList) (map[string][]starts.Stub, error) {
	if len(given) == 0 {
		return nil, nil
	}
	stubs := make(map[string][]starts.Stub, len(given))
	for _, task := range slices.Sorted(maps.Keys(given)) {
		for i, outcome := range given[task] {
			field := fieldName([]string{"stubs", task, strconv.Itoa(i)})
			stub := starts.Stub{Result: outcome.Result, Real: valueOr(outcome.Real, false)}
			switch failure := outcome.Error; {
			case (stub.Result != nil) == (failure != nil || stub.Real), failure != nil && stub.Real:
				return nil, invalidf(`%s must have exactly one of "result", "error" and "real"; write {"result":VALUE} or `+
					`{"error":{"status":STATUS,"body":VALUE}}`, field)
			case failure != nil && failure.Type == "" && failure.Status == nil:
				return nil, invalidf(`the error in %s needs a "type" or a "status"`, field)
			case failure != nil:
				stub.Status, stub.Body, stub.Final = valueOr(failure.Status, 0), failure.Body, valueOr(failure.Final, false)
				stub.Error = webhook.StubbedError(s.Redactor, failure.Type, valueOr(failure.Message, ""), stub.Status, stub.Body)
			}
			stubs[task] = append(stubs[task], stub)
		}
	}
	return stubs, nil
}
