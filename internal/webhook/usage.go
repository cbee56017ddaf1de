package webhook

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const maxUsageBytes = 16 << 10

// usage gathers the entries of the Satay-Usage headers and of the result in one JSON array, passing over junk and what
// does not fit.
func (a *attempt) usage(header http.Header, result []byte) json.RawMessage {
	var lists [][]byte
	room := maxUsageBytes
	add := func(value string) {
		if strings.HasPrefix(value, "{") {
			value = "[" + value + "]"
		}
		list, ok := compact([]byte(value))
		if ok && list[0] == '[' && len(list) > len("[]") && len(list) <= room && a.withinLimits(list) {
			lists = append(lists, list[1:len(list)-1])
			room -= len(list)
		}
	}
	for _, value := range header["Satay-Usage"] {
		add(value)
	}
	if list := usageAt(result, a.request.UsagePath); list != nil {
		add(string(list))
	}
	if lists == nil {
		return nil
	}
	return a.withoutSecrets([]byte("[" + string(bytes.Join(lists, []byte(","))) + "]"))
}

// usageAt is the usage that a result holds at a task's usage_path, as a JSON array, or nil if it holds none. A number
// becomes an object with the path's last name, so that it can be added up.
func usageAt(result []byte, path string) json.RawMessage {
	if path == "" {
		return nil
	}
	value, name := jsontext.Value(result), ""
	for name = range strings.SplitSeq(path, ".") {
		value = child(value, name)
	}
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
