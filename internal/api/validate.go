package api

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxFields bounds the fields and list items of a body outside users' values, since each is decoded to be validated.
// It leaves room for the other fields beside the longest run_ids that openapi.yaml allows.
const maxFields = 100_100

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// validate checks a JSON body against its schema. The schema library takes decoded JSON, and users' values
// must never be decoded, so it is given the envelope: the body with null in place of each value.
func (s *spec) validate(body []byte, schema *openapi3.Schema) error {
	decoder := decoders.Get().(*jsontext.Decoder)
	defer func() {
		decoder.Reset(new(bytes.Buffer)) // or the pool would keep the body alive
		decoders.Put(decoder)
	}()
	decoder.Reset(bytes.NewBuffer(body), asSent)

	reader := envelopeReader{decoder: decoder, value: s.value}
	envelope, err := reader.read(schema)
	if err != nil {
		return err
	}
	if err := schema.VisitJSON(envelope); err != nil {
		return explainSchema(err, fieldName)
	}
	return nil
}

// envelopeReader decodes an envelope by its schema. On the way it refuses what decoding would hide: repeated names,
// strings and numbers that do not survive it, and anything large in a place where the schema has no room for it.
type envelopeReader struct {
	decoder *jsontext.Decoder
	value   *openapi3.Schema
	fields  int
}

func (r *envelopeReader) read(schema *openapi3.Schema) (any, error) {
	if r.fields++; r.fields > maxFields {
		return nil, invalidf("the body has more than %d fields and list items; send fewer", maxFields)
	}
	switch kind := r.decoder.PeekKind(); {
	case len(schema.OneOf) > 0:
		return r.readOneOf(schema, kind)
	case kind == '{' && schema.Type.Is(openapi3.TypeObject):
		return r.readObject(schema)
	case kind == '[' && schema.Type.Is(openapi3.TypeArray):
		return r.readArray(schema)
	}
	raw, err := r.decoder.ReadValue()
	if err != nil || schema == r.value {
		return nil, err
	}
	// The schema library's own check of a time lets through days that do not exist.
	if raw.Kind() == '"' && schema.Type.Is(openapi3.TypeString) &&
		(schema.Format != "date-time" || json.Unmarshal(raw, new(time.Time)) == nil) {
		return r.unquote(raw)
	}
	if scalar, ok := parseScalar(schema, raw); ok {
		return scalar, nil
	}
	return nil, invalidf("%s must be %s", r.place(), describeType(schema))
}

// readOneOf reads a field that is a thing, or as its second choice an array of them or an integer. It checks the choice
// at once, since the library would only say that neither fits.
func (r *envelopeReader) readOneOf(schema *openapi3.Schema, kind jsontext.Kind) (any, error) {
	choice := schema.OneOf[0].Value
	if kind == '0' && schema.OneOf[1].Value.Type.Is(openapi3.TypeInteger) {
		// Such an integer stands for its digits, so it may have any number of them.
		digits, err := r.decoder.ReadValue()
		if err == nil && bytes.ContainsAny(digits, ".eE") {
			err = invalidf("%s must be a string, or an integer with no point or exponent", r.place())
		}
		return string(digits), err
	}
	// Beside one fixed word, as in a stub's "real", the array is the usual form, and so what a refusal should ask for.
	if (kind == '[' || kind != '"' && len(choice.Enum) == 1) && schema.OneOf[1].Value.Type.Is(openapi3.TypeArray) {
		choice = schema.OneOf[1].Value
	}
	value, err := r.read(choice)
	if err != nil {
		return nil, err
	}
	if err := choice.VisitJSON(value); err != nil {
		return nil, explainSchema(err, func([]string) string { return r.place() })
	}
	return value, nil
}

func (r *envelopeReader) readObject(schema *openapi3.Schema) (any, error) {
	object := map[string]any{}
	var absent []string
	err := r.readEach('}', func() error {
		raw, err := r.decoder.ReadValue()
		if err != nil {
			return err
		}
		name, err := r.unquote(raw)
		if err != nil {
			return err
		}
		if _, repeated := object[name]; repeated {
			return invalidf("%s is given twice; give it once", r.place())
		}
		member, declared := schema.Properties[name]
		if !declared {
			member = schema.AdditionalProperties.Schema
		}
		switch {
		case member == nil:
			return invalidf("unknown %s; %s", r.place(), suggest(name, slices.Sorted(maps.Keys(schema.Properties))))
		case declared && member.Value != r.value && r.decoder.PeekKind() == 'n':
			object[name], absent = nil, append(absent, name)
			return r.decoder.SkipValue()
		}
		object[name], err = r.read(member.Value)
		return err
	})
	for _, name := range absent {
		delete(object, name)
	}
	return object, err
}

func (r *envelopeReader) readArray(schema *openapi3.Schema) (any, error) {
	items := []any{}
	err := r.readEach(']', func() error {
		item, err := r.read(schema.Items.Value)
		items = append(items, item)
		return err
	})
	return items, err
}

// readEach reads the brackets of an object or array, and has readOne read each entry between them.
func (r *envelopeReader) readEach(closing jsontext.Kind, readOne func() error) error {
	_, err := r.decoder.ReadToken()
	for err == nil && r.decoder.PeekKind() != closing {
		err = readOne()
	}
	if err == nil {
		_, err = r.decoder.ReadToken()
	}
	return err
}

func (r *envelopeReader) unquote(raw jsontext.Value) (string, error) {
	text, err := jsontext.AppendUnquote(nil, raw)
	if err != nil {
		return "", invalidf("%s has half of a surrogate pair, which is not text; remove it", r.place())
	}
	return string(text), nil
}

// place names what was last read.
func (r *envelopeReader) place() string {
	return fieldName(slices.Collect(r.decoder.StackPointer().Tokens()))
}

// parseScalar reads a number or a boolean as JSON and queries both write it, if that is what the schema asks for.
func parseScalar[Text ~string | ~[]byte](schema *openapi3.Schema, text Text) (any, bool) {
	switch {
	case schema.Type.Is(openapi3.TypeBoolean):
		return string(text) == "true", string(text) == "true" || string(text) == "false"
	case schema.Type.Is(openapi3.TypeInteger):
		n, err := strconv.ParseInt(string(text), 10, 64)
		return float64(n), err == nil
	case schema.Type.Is(openapi3.TypeNumber):
		n, err := strconv.ParseFloat(string(text), 64)
		return n, err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
	default:
		return nil, false
	}
}
