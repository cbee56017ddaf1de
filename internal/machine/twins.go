package machine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// twins matches the calls, children, timers and waits of a fork with those of its source. A nil *twins matches nothing.
//
// A wrong match is worse than none: the handler drops the call as a repeat, and the call that owned the key then goes
// out under a new one. So a twin whose input differs is taken only if no other call can be expected to come for it.
type twins struct {
	all        []journal.Twin
	taken      map[int]bool
	byIdentity map[string]*journal.Twin
	// lines holds, in the order of scheduling, the twins that a call without a key may take.
	lines map[line][]*journal.Twin
	// masks has one twin for each set of volatile parts that the twins of a task or workflow have.
	masks map[line]map[string]*journal.Twin
	items map[string]bool // the map items that have twins
	bytes int

	// These follow the fork's progress past its cut, under the source's identities. inSource translates the fork's.
	inSource      map[string]string
	open, settled map[string]bool
	lastSettled   string
}

// line is the twins of one task or workflow that have something in common.
type line struct {
	kind journal.Kind
	name string
	by   likeness
	// These are the parts of the likeness.
	input, item, after string
}

type likeness int

const (
	byAll likeness = iota
	byInputAndItem
	byInput
	byItem
	byCause
	byEvent // the type and key of the event that a wait took, as name and input
)

// newTwins takes the twins of a run whose journal so far is events.
func newTwins(all []journal.Twin, taken map[int]bool, events []journal.Event) *twins {
	if len(all) == 0 {
		return nil
	}
	t := &twins{
		all: all, taken: taken, byIdentity: map[string]*journal.Twin{}, lines: map[line][]*journal.Twin{},
		inSource: map[string]string{}, open: map[string]bool{}, settled: map[string]bool{},
		masks: map[line]map[string]*journal.Twin{}, items: map[string]bool{},
	}
	for i := range all {
		twin := &all[i]
		t.bytes += 3*opBytes + len(twin.Output.Data)
		t.index(twin)
	}
	cut := len(events)
	for !journal.Is[journal.RunForked](events[cut-1]) {
		cut--
	}
	for i := cut; i < len(events); i++ {
		t.follow(&events[i])
	}
	return t
}

func (t *twins) index(twin *journal.Twin) {
	name := twin.Identity.String()
	if t.byIdentity[name] == nil {
		t.byIdentity[name] = twin
	}
	t.items[twin.Item] = true
	var lines []line
	if twin.Bound {
		t.open[name] = true
	} else if twin.Identity.Key == "" {
		lines = linesOf(twin.Identity, []string{twin.Input}, twin.Item, twin.After)
	}
	if twin.EventType != "" {
		lines = append(lines, eventLine(twin.EventType, twin.EventKey))
	}
	for _, l := range lines {
		if !twin.Exact || l.by != byItem && l.by != byCause {
			t.lines[l] = append(t.lines[l], twin)
		}
	}
	if task := (line{kind: twin.Identity.Kind, name: twin.Identity.Name}); len(twin.Volatile) > 0 {
		if t.masks[task] == nil {
			t.masks[task] = map[string]*journal.Twin{}
		}
		t.masks[task][twin.Volatile.Shape()] = twin
	}
}

func eventLine(eventType, key string) line { return line{by: byEvent, name: eventType, input: key} }

// follow notes an event that comes after the cut.
func (t *twins) follow(e *journal.Event) {
	if t == nil {
		return
	}
	switch b := e.Body.(type) {
	case journal.Scheduling:
		switch s := b.Scheduled(); {
		case s.Twin != 0:
			t.inSource[s.Name] = t.all[s.Twin-1].Identity.String()
		case s.ID.Kind != journal.KindTimer && s.ID.Kind != journal.KindWait:
			t.inSource[s.Name] = "new " + s.Name
		}
		t.open[cmp.Or(t.inSource[e.Identity()], e.Identity())] = true
	case journal.Settling:
		name := cmp.Or(t.inSource[e.Identity()], e.Identity())
		delete(t.open, name)
		t.settled[name], t.lastSettled = true, name
	}
}

// linesOf lists where a request looks for its twin, best first. inputs are the fingerprints that its twin may have.
func linesOf(id journal.Identity, inputs []string, item, after string) (lines []line) {
	each := func(l line) {
		for _, l.input = range inputs {
			l.kind, l.name = id.Kind, id.Name
			lines = append(lines, l)
		}
	}
	switch {
	case id.Kind == journal.KindTimer || id.Kind == journal.KindWait: // Many are alike, so the item must be the same.
		each(line{by: byAll, item: item, after: after})
		each(line{by: byInputAndItem, item: item})
		return lines
	case item == "":
		each(line{by: byInput})
		return append(lines, line{kind: id.Kind, name: id.Name, by: byCause, after: after})
	}
	each(line{by: byInputAndItem, item: item})
	each(line{by: byInput})
	return append(lines, line{kind: id.Kind, name: id.Name, by: byItem, item: item})
}

func (t *twins) size() int {
	if t == nil {
		return 0
	}
	return t.bytes
}

// match is the twin that a request found.
type match struct {
	*journal.Twin
	// sameInput says that the inputs differ by no more than the clock and random numbers. sameWork says that the
	// request is the twin's own whatever its input, since it has its key, its item or its place at the cut.
	sameInput, sameWork bool
}

// sharedValue gives a request's input as a reference if its twin has the very same one as a blob. The first step of a
// fork may schedule thousands of calls, and would otherwise hold all their inputs at once.
func (found match) sharedValue(input []byte) journal.Value {
	if found.Twin != nil && found.InputBlob != nil && values.Holds(journal.Value{Ref: found.InputBlob}, input) {
		return journal.Value{Ref: found.InputBlob}
	}
	return journal.JSON(input)
}

// take finds the twin of a call or child that is being scheduled with this stored input. hidden says that redaction
// took part of that input, so that its likeness to another proves nothing. The caller records the twin's Number, which
// marks it as taken.
func (t *twins) take(a *command, input []byte, hidden bool) match {
	if t == nil {
		return match{}
	}
	if a.Key == "" {
		for _, l := range linesOf(a.id, t.fingerprints(a.id, input), a.Item, t.lastSettled) {
			twin := t.first(l)
			if twin == nil || l.by == byInput && (hidden || t.isForAnotherItem(twin, a)) {
				continue
			}
			if same := twin.HasInput(input); same && !hidden || !t.expectedLater(twin) {
				return match{twin, same, a.Item != "" && a.Item == twin.Item || same && l.by == byCause}
			}
		}
	}
	twin := t.byIdentity[a.name]
	if twin == nil || twin.Bound || t.taken[twin.Number] || twin.Exact && (a.Key == "" || !twin.HasInput(input)) {
		return match{}
	}
	// Within a map, ordinals follow the order in which items happened to finish.
	if a.Key == "" && (a.Item != "" && twin.Item != "" || t.expectedLater(twin)) {
		return match{}
	}
	return match{twin, twin.HasInput(input), a.Key != ""}
}

// takeTimer is take for a timer or wait. A wait that the source did not have takes an event as from an inbox.
func (t *twins) takeTimer(a *command) *journal.Twin {
	if t == nil {
		return nil
	}
	if twin := t.byIdentity[a.name]; twin != nil && twin.Bound && !t.taken[twin.Number] &&
		(twin.EventType == "" || twin.EventKey == a.EventKey) {
		return twin
	}
	if found := t.take(a, a.input(), false); found.Twin != nil {
		return found.Twin
	}
	var oldest *journal.Twin
	for _, eventType := range a.EventTypes {
		if twin := t.first(eventLine(eventType, a.EventKey)); twin != nil &&
			(oldest == nil || twin.CompletedSeq < oldest.CompletedSeq) {
			oldest = twin
		}
	}
	return oldest
}

// unreadMessages lists those that the source consumed and no wait has taken.
func (t *twins) unreadMessages() (messages []journal.Message) {
	for i := 0; t != nil && i < len(t.all); i++ {
		if twin := &t.all[i]; twin.EventType != "" && !t.taken[twin.Number] {
			messages = append(messages, journal.Message{Type: twin.EventType, Key: twin.EventKey, Payload: twin.Output})
		}
	}
	return messages
}

// fingerprints lists those that the twin of a request with this input may have.
func (t *twins) fingerprints(id journal.Identity, input []byte) []string {
	found := []string{journal.Fingerprint(input)}
	masks := t.masks[line{kind: id.Kind, name: id.Name}]
	for _, parts := range slices.Sorted(maps.Keys(masks)) {
		found = append(found, journal.Fingerprint(masks[parts].Volatile.Blank(input)))
	}
	return found
}

// isForAnotherItem reports whether a twin must be left for its own map item. Other code may name its items otherwise,
// and a call's input is then all that there is to go by.
func (t *twins) isForAnotherItem(twin *journal.Twin, a *command) bool {
	return twin.OwnItem && twin.Item != a.Item && (twin.SameCodeAndInput || a.Item != "" && t.items[a.Item])
}

// firstBody gives a call's real input the clock and random numbers that its twin's had.
func (t *twins) firstBody(number int, input []byte) []byte {
	if t == nil || number == 0 {
		return input
	}
	return t.all[number-1].Volatile.Restore(input)
}

// expectedLater reports whether what led to a twin in the source has yet to happen in the fork.
func (t *twins) expectedLater(twin *journal.Twin) bool {
	return t.open[twin.After] || twin.SameCodeAndInput && twin.After != "" && !t.settled[twin.After]
}

func (t *twins) first(l line) *journal.Twin {
	waiting := t.lines[l]
	for len(waiting) > 0 && t.taken[waiting[0].Number] {
		waiting = waiting[1:]
		t.lines[l] = waiting
	}
	if len(waiting) == 0 {
		return nil
	}
	return waiting[0]
}
