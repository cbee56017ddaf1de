package script

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/satay-go/satay/internal/script/quickjs"
)

const (
	maxNameBytes = 255 // longer than any task's or workflow's name

	// outstandingBytes is roughly what an outstanding command holds outside the VM.
	outstandingBytes = 400
)

// outstanding is a command whose outcome has not come. It owns its values.
type outstanding struct {
	kind            Kind
	name, key, item string
	ordinal         int
	anyEvent        bool
	detach          bool
	cleansUp        bool      // it is a shielded call or child, made after a cancel
	timeout         bool      // it is a timer that setTimeout made
	limitsCall      bool      // it is the timeout of a command that cleans up
	cleared         bool      // by clearTimeout
	listens         bool      // it is a wait whose event goes to a handler
	mayDrop         bool      // it may be dropped without a warning
	racesBefore     int       // how many races had settled when it was made
	outlasted       raceRange // the races that the commands which led to it outlasted
	itemBranches    []Branch  // only if the script is observed
	resolve, reject value
	site            quickjs.Frames // the code that made it
	mapSite         value          // an Error made by the map that it was started by, if any
}

// hostCommand emits a command and gives the promise of its outcome.
func (r *Script) hostCommand(args []value) value {
	if r.stopping {
		return r.stop()
	}
	v := r.vm
	c := Command{
		ID:      r.lastID + 1,
		Kind:    Kind(v.Text(args[0])),
		Name:    v.Text(args[1]),
		Ordinal: args[2].Int(),
		Item:    r.items.current,
		Shield:  args[7].Bool(),
		Detach:  args[8].Bool(),
	}
	key, terms, mapOrdinal, mapSite := v.Text(args[3]), v.Text(args[4]), args[5], args[6]
	seconds, until, anyEvent := args[9], args[10], args[11]
	switch c.Kind {
	case Call, Child:
		c.Key, c.Input, c.Options, r.staged = key, r.staged, parseStartOptions(terms), nil
	case Wait:
		c.EventKey, c.EventTypes = key, strings.Split(terms, "\x00")
	case Send:
		c.EventKey, c.ToRunID, c.Input, r.staged = key, terms, r.staged, nil
	case Timer:
	}
	if !mapOrdinal.IsUndefined() {
		c.Map = new(mapOrdinal.Int())
	}
	if !seconds.IsUndefined() {
		c.Seconds = new(seconds.Float())
	}
	if !until.IsUndefined() {
		c.Until = time.UnixMilli(int64(until.Float())).UTC()
	}

	// A turn's commands are held outside the VM, where its allocator cannot count them.
	r.commandBytes += int(unsafe.Sizeof(c)) + outstandingBytes + len(c.Name) + len(c.Input)
	if r.commandBytes > r.sandbox.limits.MemoryBytes {
		panic(r.outOfMemory(r.where()))
	}
	promise, resolve, reject := v.NewPromise()
	r.outstanding[c.ID] = &outstanding{
		kind: c.Kind, name: c.Name, key: c.Key, item: c.Item, ordinal: c.Ordinal, anyEvent: anyEvent.Bool(),
		detach: c.Detach, racesBefore: r.races.settled, outlasted: r.outlasted,
		cleansUp: r.env.Cancelling && c.Shield && (c.Kind == Call || c.Kind == Child),
		resolve:  resolve, reject: reject, site: v.Frames(), mapSite: v.Dup(mapSite),
	}
	if r.observer != nil {
		r.outstanding[c.ID].itemBranches = r.observer.items[c.Item]
	}
	r.lastID = c.ID
	r.turn.Commands = append(r.turn.Commands, c)
	return promise
}

// parseStartOptions reads what checkStartOptions gives in prelude/options.js: four numbers and the lane, and then
// the name and the value of each label, all after NULs.
func parseStartOptions(terms string) *StartOptions {
	if terms == "" {
		return nil
	}
	var (
		o      StartOptions
		millis int64
	)
	parts := strings.Split(terms, "\x00")
	if terms = parts[0]; len(parts) > 1 {
		o.Labels = map[string]string{}
	}
	for pair := range slices.Chunk(parts[1:], 2) {
		o.Labels[pair[0]] = pair[1]
	}
	_, _ = fmt.Sscan(terms, &o.Priority, &millis, &o.Delay, &o.Deadline) // The prelude has checked them.
	if o.Lane = strings.SplitN(terms, " ", 5)[4]; millis > 0 {
		o.StartAt = time.UnixMilli(millis)
	}
	return &o
}

// settle resolves or rejects a command's promise.
func (r *Script) settle(c *outstanding, o *Outcome) {
	v := r.vm
	r.items.enter(v, c.item)
	r.enterHandler(c, o)
	if r.outlasted = r.races.outlasted(c); r.outlasted.first != 0 && r.listenersOf(c, nil).function {
		r.outlasted = raceRange{} // What the function itself goes on to do has lost no race.
	}
	if r.cleanupFailed = c.cleansUp && o.Failure != nil; o.Failure != nil {
		err := r.failureError(c, o.ID, o.Failure)
		if o.Failure.Cancelled && r.env.EngineVersion > 1 {
			r.passCancelOn(c, err)
		}
		v.Free(r.must(v.Call(c.reject, err)))
	} else {
		v.Free(r.must(v.Call(c.resolve, r.outcomeValue(c, o))))
	}
	v.Free(c.resolve)
	v.Free(c.reject)
	v.Free(c.mapSite)
	v.FreeFrames(c.site)
}

func (r *Script) outcomeValue(c *outstanding, o *Outcome) value {
	switch {
	case c.kind == Timer, c.kind == Send:
		return quickjs.Undefined
	case len(o.Value) == 0:
		return quickjs.Null
	case c.anyEvent:
		eventType, _ := json.Marshal(o.EventType) // A string always encodes.
		return r.decode(slices.Concat([]byte(`{"event_type":`), eventType, []byte(`,"payload":`), o.Value, []byte("}")))
	}
	return r.decode(o.Value)
}

func (r *Script) failureError(c *outstanding, id int, f *Failure) value {
	v, body, details, kind := r.vm, quickjs.Undefined, quickjs.Undefined, string(c.kind)
	if f.Cancelled {
		kind = ""
	}
	if len(f.Body) > 0 {
		body = r.decode(f.Body)
	}
	if len(f.Details) > 0 {
		details = r.decode(f.Details)
	}
	return r.enter(entryFailure, quickjs.Integer(id), v.NewString(kind), v.NewString(c.name), quickjs.Integer(c.ordinal),
		v.NewString(c.key), v.NewString(f.Type), v.NewString(f.Message), quickjs.Integer(f.Status), body,
		v.NewString(f.ChildRunID), r.describe(c.site), v.Dup(c.mapSite), details)
}

// describe gives the text of a stack. Few commands fail, so this is done only on demand.
func (r *Script) describe(site quickjs.Frames) value {
	return r.vm.WithFrames(site, func() value { return r.enter(entryWhere) })
}
