package api

import (
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/satay-go/satay/internal/redaction"
)

// memberRoles tells the redactor which member names are the service's own, and which of those hold users' values.
type memberRoles map[string]redaction.Role

// textMembers are the service's own members into which workflow code can put any text that it has.
var textMembers = []string{
	"type", "message", "stack", "reason", "detail", "identity", "interrupted", "key", "item", "event_type", "event_types",
	"lane", "difference", "patched", "unpatched", "failed_by", "error_type",
}

// memberRoles gives a role to every property that the document declares in a response. A name that holds a value in
// any of them is taken to hold one everywhere, which errs on the side of hiding.
func (s *spec) memberRoles() memberRoles {
	// The "model" of usage totals is lifted out of users' entries, so it is hidden whenever it is hidden there.
	roles := memberRoles{"model": redaction.Foreign}
	for _, name := range []string{"labels", "usage", "usage_own", "usage_copied", "usage_children"} {
		roles[name] = redaction.HoldsValue
	}
	for _, name := range textMembers {
		roles[name] = redaction.HoldsText
	}
	seen := map[*openapi3.Schema]bool{}
	learn := func(schema *openapi3.Schema) {
		for name, property := range schema.Properties {
			if s.holdsValue(property) || strings.HasSuffix(name, "_ref") {
				roles[name] = redaction.HoldsValue
			} else if _, known := roles[name]; !known {
				roles[name] = redaction.Own
			}
		}
	}
	for _, item := range s.document.Paths.Map() {
		for _, declared := range item.Operations() {
			walkResponses(declared, seen, learn)
		}
	}
	// A journal event's payload is the service's own. Only that of an unread event is a value; see withPayloads.
	roles["payload"] = redaction.Own
	delete(roles, "token") // Only CreateFeedToken may show one.
	return roles
}

// withPayloads is for a response in which each "payload" is a user's value.
func withPayloads(role func(string) redaction.Role) func(string) redaction.Role {
	return func(name string) redaction.Role {
		if name == "payload" {
			return redaction.HoldsValue
		}
		return role(name)
	}
}

// holdsValue reports whether a schema is that of a user's value, or of a list or map of them.
func (s *spec) holdsValue(ref *openapi3.SchemaRef) bool {
	if ref == nil {
		return false
	}
	return ref.Value == s.value || s.holdsValue(ref.Value.Items) || s.holdsValue(ref.Value.AdditionalProperties.Schema)
}

func (r memberRoles) of(name string) redaction.Role {
	if role, ok := r[name]; ok {
		return role
	}
	if strings.HasSuffix(name, "_ref") {
		return redaction.HoldsValue
	}
	return redaction.Foreign
}

// ofMasked is for responses whose undeclared names are those of a map that its owner has already masked, by finer
// rules than the redactor's: a task's "Authorization" header shows its ${secret:NAME} reference.
func (r memberRoles) ofMasked(name string) redaction.Role {
	if role := r.of(name); role != redaction.Foreign {
		return role
	}
	return redaction.Own
}

// showsMasked reports whether an operation answers with a schema that is marked x-masked.
func showsMasked(declared *openapi3.Operation) bool {
	found := false
	walkResponses(declared, map[*openapi3.Schema]bool{}, func(schema *openapi3.Schema) {
		found = found || schema.Extensions["x-masked"] == true
	})
	return found
}

// walkResponses visits every schema with which an operation can answer.
func walkResponses(declared *openapi3.Operation, seen map[*openapi3.Schema]bool, visit func(*openapi3.Schema)) {
	for _, response := range declared.Responses.Map() {
		for _, content := range response.Value.Content {
			walkSchema(content.Schema, seen, visit)
		}
	}
}
