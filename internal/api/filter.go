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

// storeFilter translates the filter that the list, the check and the bulk requests share.
func (s *server) storeFilter(filter *RunFilter) (store.RunFilter, error) {
	labels := map[string]string{}
	maps.Copy(labels, valueOr(filter.Labels, nil))
	var anyOf [][]store.Label
	for _, pair := range filter.Label {
		readings, err := s.readingsOf(pair)
		if err != nil {
			return store.RunFilter{}, err
		}
		if len(readings) > 1 {
			anyOf = append(anyOf, readings)
			continue
		}
		name, value := readings[0].Name, readings[0].Value
		if earlier, ok := labels[name]; ok && earlier != value {
			return store.RunFilter{}, invalidf(`the filter "label" gives one name two values, which no run can have; ` +
				"use separate requests")
		}
		labels[name] = value
	}
	if len(anyOf) > s.Limits.Labels {
		return store.RunFilter{}, invalidf(`the filter "label" is given more often than a run can have labels (--max-labels)`)
	}
	return store.RunFilter{
		Workflow:       valueOr(filter.Workflow, ""),
		Statuses:       convert(filter.Status, func(status *string) journal.Status { return journal.Status(*status) }),
		CodeVersion:    valueOr(filter.CodeVersion, ""),
		ParentRunID:    valueOr(filter.ParentRunID, ""),
		ID:             valueOr(filter.ID, ""),
		Labels:         labels,
		AnyOfLabels:    anyOf,
		ErrorType:      valueOr(filter.ErrorType, ""),
		FinishedAfter:  valueOr(filter.FinishedAfter, time.Time{}),
		FinishedBefore: valueOr(filter.FinishedBefore, time.Time{}),
		Retried:        filter.Retried,
		ForkedFrom:     valueOr(filter.ForkedFrom, ""),
		Lane:           valueOr(filter.Lane, ""),
		QueuedTask:     valueOr(filter.QueuedTask, ""),
	}, s.Limits.CheckLabels(labels)
}

// readingsOf lists the labels that are written as a "name:value". Any of its colons may be the one between the two.
func (s *server) readingsOf(pair string) (readings []store.Label, err error) {
	if most := 2*s.Limits.KeyBytes + len(":"); len(pair) <= most {
		for i := 1; i < len(pair); i++ {
			if pair[i] == ':' && s.Limits.CheckLabels(map[string]string{pair[:i]: pair[i+1:]}) == nil {
				readings = append(readings, store.Label{Name: pair[:i], Value: pair[i+1:]})
			}
		}
	}
	if len(readings) == 0 {
		name, value, _ := strings.Cut(pair, ":")
		return nil, s.Limits.CheckLabels(map[string]string{name: value})
	}
	return readings, nil
}

func matchesAll(f *store.RunFilter) bool {
	return f.Workflow == "" && len(f.Statuses)+len(f.Labels)+len(f.AnyOfLabels) == 0 && f.ErrorType == "" &&
		f.CodeVersion == "" && f.ParentRunID == "" && f.ID == "" && f.QueuedTask == "" &&
		f.FinishedAfter.IsZero() && f.FinishedBefore.IsZero() && f.Retried == nil && f.ForkedFrom == "" && f.Lane == ""
}
