package views

import (
	"bytes"
	"encoding/json"

	"github.com/satay-go/satay/internal/journal"
)

// CallDetail is everything that the journal says of one call.
type CallDetail struct {
	Node
	Lane  string
	Usage json.RawMessage // the entries of all attempts in one JSON array, which may be empty
}

// Call shows one call of a run. It reports false if no call has that identity. Besides the call's own events it needs
// those about the whole run, since a crash, a fork's cut and the run's end all bear on the call.
func Call(identity string, events []journal.Event) (CallDetail, bool) {
	node := foldAll(events).byIdentity[identity]
	if node == nil || node.Kind != journal.KindCall {
		return CallDetail{}, false
	}
	lists := make([]json.RawMessage, len(node.Attempts))
	for i := range node.Attempts {
		lists[i] = node.Attempts[i].Usage
	}
	detail := CallDetail{Node: *node, Usage: joinUsage(lists...)}
	for i := range events {
		if scheduled, ok := events[i].Body.(journal.TaskScheduled); ok && scheduled.Identity == identity {
			detail.Lane = scheduled.Lane
		}
	}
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
