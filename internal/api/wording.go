package api

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/getkin/kin-openapi/openapi3"
)

const (
	// shownNameRunes is how much of a submitted name a problem repeats.
	shownNameRunes = 64
	// maxTypos is how far a submitted name may be from a right one that is then suggested.
	maxTypos = 2
)

// explainSchema words a schema's refusal from the schema alone, since the library's message can quote the value. name
// says what a path within the validated thing is called.
func explainSchema(err error, name func(path []string) string) error {
	failure, ok := errors.AsType[*openapi3.SchemaError](err)
	if !ok {
		return invalidf("%s does not fit its schema; /docs shows the form", name(nil))
	}
	return invalidf("%s %s", name(failure.JSONPointer()), describeRule(failure.Schema, failure.SchemaField))
}

func describeRule(schema *openapi3.Schema, keyword string) string {
	switch keyword {
	case "required":
		return "is required; add it"
	case "enum":
		choices := convert(schema.Enum, func(choice *any) string { return fmt.Sprint(*choice) })
		return "must be one of " + strings.Join(choices, ", ")
	case "pattern":
		if hint, ok := schema.Extensions["x-pattern-hint"].(string); ok {
			return "must " + hint
		}
		return "must match " + schema.Pattern
	case "minimum", "exclusiveMinimum", "maximum":
		return "must be " + describeRange(schema)
	case "minLength", "minItems":
		if least := max(schema.MinLength, schema.MinItems); least > 1 {
			return fmt.Sprintf("must have a length of at least %d", least)
		}
		return "must not be empty"
	case "maxLength":
		return fmt.Sprintf("must be at most %d characters long", *schema.MaxLength)
	case "type", "format":
		return "must be " + describeType(schema)
	default:
		return "breaks the rule " + keyword + " of its schema; /docs shows the form"
	}
}

func describeRange(schema *openapi3.Schema) string {
	var bounds []string
	if schema.Min != nil {
		bound := "at least "
		if schema.ExclusiveMin.IsTrue() {
			bound = "more than "
		}
		bounds = append(bounds, bound+strconv.FormatFloat(*schema.Min, 'f', -1, 64))
	}
	if schema.Max != nil {
		bounds = append(bounds, "at most "+strconv.FormatFloat(*schema.Max, 'f', -1, 64))
	}
	return strings.Join(bounds, " and ")
}

func describeType(schema *openapi3.Schema) string {
	switch {
	case schema.Format == "date-time":
		return "an RFC 3339 time such as 2026-01-01T00:00:00Z (in a query, write + as %2B)"
	case schema.Type.Is(openapi3.TypeObject):
		return "a JSON object"
	case schema.Type.Is(openapi3.TypeArray):
		return "an array"
	case schema.Type.Is(openapi3.TypeBoolean):
		return "true or false"
	case schema.Type.Is(openapi3.TypeInteger):
		return "an integer of at most 18 digits, with no quotes, point or exponent"
	case schema.Type.Is(openapi3.TypeNumber):
		return "a finite number, with no quotes or unit"
	default:
		return "a string"
	}
}

// fieldName says what a path within a body is called.
func fieldName(path []string) string {
	if len(path) == 0 {
		return "the body"
	}
	return "field " + quoteName(strings.Join(path, "."))
}

// quoteName bounds and escapes a name that was submitted.
func quoteName(name string) string {
	return fmt.Sprintf("%.*q", shownNameRunes, name)
}

// suggest says what to write in place of an unknown name.
func suggest(name string, known []string) string {
	if len(known) == 0 {
		return "this operation takes none"
	}
	nearest, fewest := "", maxTypos+1
	if len(name) <= shownNameRunes {
		for _, candidate := range known {
			if typos := levenshtein.ComputeDistance(strings.ToLower(name), candidate); typos < fewest {
				nearest, fewest = candidate, typos
			}
		}
	}
	if nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use only " + strings.Join(known, ", ")
}
