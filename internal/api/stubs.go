package api

import (
	"maps"
	"slices"
	"strconv"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/starts"
)

// engineStubs translates a start's stubs.
func engineStubs(given Stubs) (map[string][]starts.Stub, error) {
	if len(given) == 0 {
		return nil, nil
	}
	stubs := make(map[string][]starts.Stub, len(given))
	for _, task := range slices.Sorted(maps.Keys(given)) {
		for i, outcome := range given[task] {
			if (outcome.Result == nil) == (outcome.Error == nil) {
				return nil, invalidf(`%s must have exactly one of "result" and "error"; write {"result":VALUE} or `+
					`{"error":{"type":TYPE,"message":TEXT}}`, fieldName([]string{"stubs", task, strconv.Itoa(i)}))
			}
			stub := starts.Stub{Result: outcome.Result}
			if outcome.Error != nil {
				stub.Error = &journal.Error{Type: outcome.Error.Type, Message: valueOr(outcome.Error.Message, "")}
			}
			stubs[task] = append(stubs[task], stub)
		}
	}
	return stubs, nil
}
