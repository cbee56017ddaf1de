package script

import "github.com/satay-go/satay/internal/script/quickjs"

// maxTallyBytes bounds the messages that a tally keeps, since they are held outside the VM.
const maxTallyBytes = 4 << 20

// MapTally is how the items of one ctx.map stand.
type MapTally struct {
	// Items is how many it was given.
	Items int
	// Begun lists the items that have begun, in the order given.
	Begun []MapItem
	// Failed has the indexes in Begun of those that threw, in the order in which they did.
	Failed []int
}

// MapItem is an item that has begun.
type MapItem struct {
	// Name is the Item of its commands.
	Name  string
	Ended bool
	// Error has only a Type, a Message and a Command.
	Error *Error
}

// tally collects the maps of a script that was started with Env.Tally.
type tally struct {
	maps  []MapTally // by ordinal
	bytes int
}

// Maps gives the maps so far, by ordinal. The script must have been started with Env.Tally.
func (r *Script) Maps() []MapTally { return r.tally.maps }

func (r *Script) hostBeginMap(args []value) value {
	if t := r.tally; t != nil {
		// A map that ran out of stack may have taken an ordinal without getting here.
		t.maps = append(t.maps, make([]MapTally, args[0].Int()+1-len(t.maps))...)
		t.maps[args[0].Int()].Items = args[1].Int()
	}
	return quickjs.Boolean(r.tally != nil)
}

func (t *tally) beginItem(ordinal int, name string) {
	t.maps[ordinal].Begun = append(t.maps[ordinal].Begun, MapItem{Name: name})
}

func (r *Script) hostTallyEnd(args []value) value {
	t, index := r.tally, args[1].Int()
	m := &t.maps[args[0].Int()]
	if index >= len(m.Begun) {
		return quickjs.Undefined
	}
	if m.Begun[index].Ended = true; args[2].IsUndefined() {
		return quickjs.Undefined
	}
	thrown := &Error{Type: cleanText(r.vm.Text(args[2]), maxErrorTypeBytes), Command: args[4].Int()}
	if t.bytes < maxTallyBytes {
		thrown.Message = cleanText(r.vm.Text(args[3]), maxErrorBytes)
		t.bytes += len(thrown.Message)
	}
	m.Begun[index].Error, m.Failed = thrown, append(m.Failed, index)
	return quickjs.Undefined
}
