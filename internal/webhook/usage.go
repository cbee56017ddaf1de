package webhook

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxUsageBytes = 16 << 10
	maxModelBytes = 256
)

// usage gathers the entries of Satay-Usage headers, and then the body's own, in one JSON array. It passes over a header
// that is junk or does not fit.
func (a *attempt) usage(headers []string, own []byte) json.RawMessage {
	var lists [][]byte
	room := maxUsageBytes - len(own)
	for _, header := range headers {
		if entries, _ := a.usageEntries([]byte(header)); len(entries) > 0 && len(entries) < room {
			lists = append(lists, entries)
			room -= len(entries) + len(",")
		}
	}
	if len(own) > 0 {
		lists = append(lists, own)
	}
	if lists == nil {
		return nil
	}
	return a.withoutSecrets([]byte("[" + string(bytes.Join(lists, []byte(","))) + "]"))
}

// usageEntries gives what an object or an array adds between the brackets of a list of usage.
func (a *attempt) usageEntries(text []byte) (entries []byte, ok bool) {
	if len(text) == 0 || len(text) > maxUsageBytes {
		return nil, false
	}
	list, ok := compact(text)
	if ok && list[0] == '{' {
		list = []byte("[" + string(list) + "]")
	}
	if !ok || list[0] != '[' || !a.withinLimits(list) {
		return nil, false
	}
	return list[1 : len(list)-1], true
}

// usageAt is the usage that a result holds at a task's usage_path, as a JSON array, or nil if it holds none. A number
// becomes an object with the path's last name, so that it can be added up.
func usageAt(result []byte, path string) json.RawMessage {
	if path == "" {
		return nil
	}
	value, name := valueAt(result, path)
	switch kind := value.Kind(); {
	case len(value) > maxUsageBytes:
		return nil
	case kind == '[':
		return json.RawMessage(value)
	case kind == '{':
		return json.RawMessage("[" + string(value) + "]")
	case kind == '0':
		quoted, _ := jsontext.AppendQuote(nil, name) // invalid UTF-8 is mended as well as reported
		return json.RawMessage("[{" + string(quoted) + ":" + string(value) + "}]")
	default:
		return nil
	}
}

// inResult lets a path leave out the "body." of a full response, so that asking for the headers loses no usage.
func (a *attempt) inResult(path string) string {
	first, _, _ := strings.Cut(path, ".")
	if a.request.Response != ResponseFull || first == "" || first == "body" || first == "headers" {
		return path
	}
	return "body." + path
}

// withModel gives the model that a result names at the task's model_path to each entry of usage that names none.
func (a *attempt) withModel(usage json.RawMessage, result []byte) json.RawMessage {
	if a.request.ModelPath == "" || usage == nil {
		return usage
	}
	model, _ := valueAt(result, a.inResult(a.request.ModelPath))
	if model.Kind() != '"' || len(model) > maxModelBytes {
		return usage
	}
	var entries [][]byte
	for _, entry := range children(jsontext.Value(usage)) {
		if members := children(entry.value); len(members) > 0 && lookUp(members, "model").Kind() != '"' {
			members = slices.DeleteFunc(members, func(m member) bool { return m.name == "model" })
			entry.value = objectOf(append(members, member{quotedName: []byte(`"model"`), value: model}))
		}
		entries = append(entries, entry.value)
	}
	if named := "[" + string(bytes.Join(entries, []byte(","))) + "]"; len(named) <= maxUsageBytes {
		return a.withoutSecrets([]byte(named))
	}
	return usage
}

// valueAt gives the value at a dotted path, or nil, and the path's last name.
func valueAt(value jsontext.Value, path string) (_ jsontext.Value, name string) {
	for name = range strings.SplitSeq(path, ".") {
		value = child(value, name)
	}
	return value, name
}

// child is an object's member or an array's item, or nil.
func child(value jsontext.Value, name string) jsontext.Value {
	if value.Kind() != '[' {
		return lookUp(children(value), name)
	}
	index, err := strconv.Atoi(name)
	if err != nil || index < 0 {
		return nil
	}
	if items := children(value); index < len(items) {
		return items[index].value
	}
	return nil
}
