package api

import (
	"maps"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// oneOrMany is a list of strings that may also be written as one string.
type oneOrMany []string

func (list *oneOrMany) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '"' {
		return json.UnmarshalDecode(decoder, (*[]string)(list))
	}
	*list = oneOrMany{""}
	return json.UnmarshalDecode(decoder, &(*list)[0])
}

// storeFilter translates the filter that the list and the bulk retry share.
func (s *server) storeFilter(filter *RunFilter) (store.RunFilter, error) {
	labels := map[string]string{}
	maps.Copy(labels, valueOr(filter.Labels, nil))
	for _, pair := range filter.Label {
		name, value, _ := strings.Cut(pair, ":")
		if earlier, ok := labels[name]; ok && earlier != value {
			return store.RunFilter{}, invalidf(`the filter "label" gives one name two values, which no run can have; ` +
				"use separate requests")
		}
		labels[name] = value
	}
	return store.RunFilter{
		Workflow:       valueOr(filter.Workflow, ""),
		Status:         journal.Status(valueOr(filter.Status, "")),
		Labels:         labels,
		ErrorType:      valueOr(filter.ErrorType, ""),
		FinishedAfter:  valueOr(filter.FinishedAfter, time.Time{}),
		FinishedBefore: valueOr(filter.FinishedBefore, time.Time{}),
		Retried:        filter.Retried,
		ForkedFrom:     valueOr(filter.ForkedFrom, ""),
	}, s.Limits.CheckLabels(labels)
}

func matchesAll(f *store.RunFilter) bool {
	return f.Workflow == "" && f.Status == "" && len(f.Labels) == 0 && f.ErrorType == "" &&
		f.FinishedAfter.IsZero() && f.FinishedBefore.IsZero() && f.Retried == nil && f.ForkedFrom == ""
}
