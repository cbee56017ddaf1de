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
	return CallDetail{Node: *node, Usage: joinUsage(node.Attempts)}, true
}

func joinUsage(attempts []Attempt) json.RawMessage {
	var lists [][]byte
	for i := range attempts {
		if usage := attempts[i].Usage; len(usage) > len("[]") {
			lists = append(lists, usage[1:len(usage)-1])
		}
	}
	return json.RawMessage("[" + string(bytes.Join(lists, []byte(","))) + "]")
}
