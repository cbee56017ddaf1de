package api

import (
	"cmp"
	"context"
	"errors"

	"github.com/satay-go/satay/internal/redaction"
)

// refuseMask keeps a value that was copied from a read from going to a workflow or a handler in place of the real one.
func refuseMask(body []byte) error {
	if path, found := redaction.FindMask(body); found {
		return invalidf("%s is the mask %s, which a read shows in place of a hidden value; write the real value",
			fieldName(path), redaction.Mask)
	}
	return nil
}

// forkInput fills in the masks of a fork's input from the input of its source.
func (s *server) forkInput(ctx context.Context, sourceID string, input Value) (Value, error) {
	const field = "workflow_input"
	if !redaction.Holds(input, redaction.Mask) {
		return input, nil
	}
	if err := s.Limits.CheckValue(field, input); err != nil {
		return nil, err
	}
	source, echoes, err := s.Store.Input(ctx, sourceID)
	if err := cmp.Or(err, s.refreshEchoes(ctx)); err != nil {
		return nil, err
	}
	input, err = s.Redactor.Unmask(input, source, echoes...)
	if mask, ok := errors.AsType[*redaction.MaskError](err); ok {
		return nil, invalidf("the mask in %s cannot stand for the source's value, because %s; write the real value",
			fieldName(append([]string{field}, mask.Path...)), mask.Reason)
	}
	return input, err
}
