package views

import (
	"bytes"
	"encoding/json"

	"github.com/satay-go/satay/internal/journal"
)

// CallDetail is everything that the journal says of one call.
type CallDetail struct {
	Node
	Usage json.RawMessage // the entries of all attempts in one JSON array, which may be empty
}

// Call shows one call of a run. It reports false if no call has that identity. outline is the whole journal, since a
// crash, a fork's cut and the run's end all bear on the call. valued is the call's own events, with their values.
func Call(identity string, outline, valued []journal.Event) (CallDetail, bool) {
	values := make(map[int64]json.RawMessage, len(valued))
	for i := range valued {
		values[valued[i].Seq] = valued[i].Value
	}
	f := newFold()
	for _, e := range outline {
		if e.Type.Schedules() && e.Payload.Identity != identity {
			continue
		}
		e.Value = values[e.Seq]
		f.apply(&e)
	}
	node := f.byIdentity[identity]
	if node == nil || node.Kind != journal.KindCall {
		return CallDetail{}, false
	}
	lists := make([]json.RawMessage, len(node.Attempts))
	for i := range node.Attempts {
		lists[i] = node.Attempts[i].Usage
	}
	detail := CallDetail{Node: *node, Usage: joinUsage(lists...)}
	if detail.Usage == nil {
		detail.Usage = json.RawMessage("[]")
	}
	return detail, true
}

// joinUsage makes one JSON array of several. It gives nil if they have no entry.
func joinUsage(lists ...json.RawMessage) json.RawMessage {
	var entries [][]byte
	for _, list := range lists {
		if len(list) > len("[]") {
			entries = append(entries, list[1:len(list)-1])
		}
	}
	if entries == nil {
		return nil
	}
	return json.RawMessage("[" + string(bytes.Join(entries, []byte(","))) + "]")
}
