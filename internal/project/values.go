package project

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xhit/go-str2duration/v2"
	"go.yaml.in/yaml/v4"
)

// durationFields are in seconds in the API, and may have a unit in the file.
var durationFields = []string{
	"timeout", "heartbeat_timeout", "backoff.base", "backoff.cap", "wait",
	"retry_for", "breaker.cooldown", "breaker.max_hold", "deadline", "debounce.period",
	"debounce.max_wait", "batch.period", "after", "stop_after", "elapsed",
}

var (
	jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	decimal    = regexp.MustCompile(`^[-+]?\d*\.?\d+([eE][-+]?\d+)?$`)
	// spaceAtUnit matches the spaces of "1 m 30 s", but not that of "1 30s".
	spaceAtUnit = regexp.MustCompile(` *([a-z]+) *`)
	// groupedNumber matches 1,000 and 1,000.50.
	groupedNumber = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
	booleans      = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}
)

// scalar reads text, a number or a boolean. The field's type decides and YAML's does not, so quotes make no difference,
// and a header of 1.10 stays "1.10". A mistake never quotes the value, which may be a credential.
func (r *reader) scalar(node *yaml.Node, kind reflect.Kind, path string) any {
	if isNull(node) {
		r.failf(node, "%s needs a value; if it is text that starts with #, put it in quotes", path)
		return nil
	}
	if node.Kind != yaml.ScalarNode {
		r.failf(node, "%s must be one value; if it is text that starts with { or [, put it in quotes", path)
		return nil
	}
	if node = r.expand(r.untagged(node), false); node == nil {
		return nil
	}
	var form string
	switch text := strings.TrimSpace(node.Value); kind {
	case reflect.String:
		return text
	case reflect.Bool:
		if value, ok := booleans[strings.ToLower(text)]; ok {
			return value
		}
		form = "true or false"
	case reflect.Float32, reflect.Float64:
		if value, err := strconv.ParseFloat(text, 64); err == nil && decimal.MatchString(text) {
			return value
		}
		if form = "a number, such as 10 or 0.5"; slices.Contains(durationFields, path) {
			if length, err := str2duration.ParseDuration(spaceAtUnit.ReplaceAllString(text, "$1")); err == nil {
				return length.Seconds()
			}
			form = "a number of seconds, or a duration such as 500ms, 30s, 1h30m or 7d"
		}
	default:
		if value, err := strconv.ParseInt(text, 10, 64); err == nil {
			return value
		}
		form = "a whole number"
	}
	r.failf(node, "%s must be %s", path, form)
	return nil
}

// unquotedTemplate gives the text of a template such as {customer.id}, which YAML reads as a mapping with one name and
// no value. It leaves any other node as it is.
func (r *reader) unquotedTemplate(node *yaml.Node) *yaml.Node {
	if node.Kind != yaml.MappingNode || node.Style != yaml.FlowStyle || len(node.Content) != 2 {
		return node
	}
	name, value := *node.Content[0], node.Content[1]
	if name.Kind != yaml.ScalarNode || name.Style != 0 || !isNull(value) || r.hasColonBefore(value) {
		return node
	}
	name.Value, name.Tag = "{"+name.Value+"}", "!!str"
	return &name
}

// untagged refuses a tag such as !env or !include, which would otherwise be dropped without a word.
func (r *reader) untagged(node *yaml.Node) *yaml.Node {
	if node.Style&yaml.TaggedStyle != 0 && node.ShortTag() != "!!str" {
		r.failf(node, "the tag %.64q means nothing here; remove it, or put text that starts with ! in quotes", node.Tag)
	}
	return node
}

// appendJSON writes a user's value as JSON, with its members in order and its numbers digit for digit.
func (r *reader) appendJSON(out []byte, node *yaml.Node) []byte {
	defer r.descend()()
	switch node = r.untagged(r.follow(node)); node.Kind {
	case yaml.MappingNode:
		out = append(out, '{')
		for _, m := range r.members(node, "a value") {
			out = append(r.appendJSON(append(appendString(out, m.key.Value), ':'), m.value), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	case yaml.SequenceNode:
		out = append(out, '[')
		for _, item := range node.Content {
			out = append(r.appendJSON(out, item), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	}
	switch node = r.expand(node, false); {
	case node == nil || isNull(node):
	case node.Style == 0 && jsonNumber.MatchString(node.Value):
		return append(out, node.Value...)
	case node.ShortTag() == "!!bool":
		return append(out, strings.ToLower(node.Value)...)
	case node.ShortTag() == "!!int" || node.ShortTag() == "!!float":
		r.failf(node, "this could be a number or text, as with 0123 or +65; write it as JSON does, or put it in quotes")
	case node.Style == 0 && groupedNumber.MatchString(node.Value):
		r.failf(node, "this could be a number or text, as with 1,000; write it without commas, or put it in quotes")
	case node.Style == 0 && isBooleanWord(node.Value):
		r.failf(node, "YAML versions differ on whether yes, no, on and off are text; write true or false, "+
			"or put it in quotes")
	case node.Style == 0 && strings.HasPrefix(node.Value, "“"), node.Style == 0 && strings.HasPrefix(node.Value, "‘"):
		r.failf(node, `this begins with a curly quote, which would be part of the text; put it in straight quotes (")`)
	default:
		return appendString(out, node.Value)
	}
	return append(out, "null"...)
}

func isBooleanWord(text string) bool {
	_, known := booleans[strings.ToLower(text)]
	return known
}

func appendString(out []byte, text string) []byte {
	quoted, _ := marshal(text) // Every string can be written.
	return append(out, quoted...)
}

// marshal is json.Marshal that leaves <, > and & alone, since the service keeps a value's text as it is sent.
func marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes()), err
}
