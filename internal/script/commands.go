package script

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
	"unsafe"

	qjs "modernc.org/libquickjs"
)

const (
	maxNameBytes  = 255 // longer than any task's or workflow's name
	maxSiteFrames = 12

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
	limitsCall      bool      // it is the timeout of one that cleans up
	cleared         bool      // by clearTimeout
	mayDrop         bool      // without a warning
	racesBefore     int       // how many had settled when it was made
	outlasted       raceRange // by the commands that it follows from
	itemPlaces      []Place   // only if the script is observed
	resolve, reject value
	site            []frame // the code that made it, innermost first
	mapSite         value   // an Error made by the map that it was started by, if any
}

// frame is a place in the code. Few commands fail, so it is turned into a line and column only on demand.
type frame struct {
	function value
	pc       uintptr
}

// hostCommand emits a command and gives the promise of its outcome.
func (r *Script) hostCommand(args []value) value {
	if r.stopping {
		return r.stop()
	}
	v := r.vm
	c := Command{
		ID:      r.lastID + 1,
		Kind:    Kind(read(v, args[0])),
		Name:    read(v, args[1]),
		Ordinal: toInt(args[2]),
		Item:    r.items.current,
		Shield:  toBool(args[7]),
		Detach:  toBool(args[8]),
	}
	key, eventTypes, mapOrdinal, mapSite := read(v, args[3]), args[4], args[5], args[6]
	seconds, until, anyEvent := args[9], args[10], args[11]
	switch c.Kind {
	case Call, Child:
		c.Key, c.Input, r.staged = key, r.staged, nil
	case Wait:
		c.EventKey, c.EventTypes = key, strings.Split(read(v, eventTypes), "\x00")
	case Timer:
	}
	if !isUndefined(mapOrdinal) {
		c.Map = new(toInt(mapOrdinal))
	}
	if !isUndefined(seconds) {
		c.Seconds = new(toNumber(seconds))
	}
	if !isUndefined(until) {
		c.Until = time.UnixMilli(int64(toNumber(until))).UTC()
	}

	// A turn's commands are held outside the VM, where its allocator cannot count them.
	r.commandBytes += int(unsafe.Sizeof(c)) + outstandingBytes + len(c.Name) + len(c.Input)
	if r.commandBytes > r.sandbox.limits.MemoryBytes {
		panic(r.outOfMemory(r.where()))
	}
	promise, resolve, reject := v.newPromise()
	r.outstanding[c.ID] = &outstanding{
		kind: c.Kind, name: c.Name, key: c.Key, item: c.Item, ordinal: c.Ordinal, anyEvent: toBool(anyEvent),
		detach: c.Detach, racesBefore: r.races.settled, outlasted: r.outlasted,
		cleansUp: r.env.Cancelling && c.Shield && (c.Kind == Call || c.Kind == Child),
		resolve:  resolve, reject: reject, site: v.frames(), mapSite: v.keep(mapSite),
	}
	if r.observer != nil {
		r.outstanding[c.ID].itemPlaces = r.observer.items[c.Item]
	}
	r.lastID = c.ID
	r.turn.Commands = append(r.turn.Commands, c)
	return promise
}

// settle resolves or rejects a command's promise.
func (r *Script) settle(c *outstanding, o *Outcome) {
	v := r.vm
	r.items.enter(v, c.item)
	if r.outlasted = r.races.outlasted(c); r.outlasted.first != 0 && r.audienceOf(c, nil).function {
		r.outlasted = raceRange{} // What the function itself goes on to do has lost no race.
	}
	if r.cleanupFailed = c.cleansUp && o.Failure != nil; o.Failure != nil {
		err := r.failureError(c, o.ID, o.Failure)
		if o.Failure.Cancelled && r.env.EngineVersion > 1 {
			r.passCancelOn(c, err)
		}
		v.free(r.must(v.call(c.reject, err)))
	} else {
		v.free(r.must(v.call(c.resolve, r.outcomeValue(c, o))))
	}
	v.free(c.resolve)
	v.free(c.reject)
	v.free(c.mapSite)
	for _, f := range c.site {
		v.free(f.function)
	}
}

func (r *Script) outcomeValue(c *outstanding, o *Outcome) value {
	switch {
	case c.kind == Timer:
		return undefined
	case len(o.Value) == 0:
		return null
	case c.anyEvent:
		eventType, _ := json.Marshal(o.EventType) // A string always encodes.
		return r.decode(slices.Concat([]byte(`{"event_type":`), eventType, []byte(`,"payload":`), o.Value, []byte("}")))
	}
	return r.decode(o.Value)
}

func (r *Script) failureError(c *outstanding, id int, f *Failure) value {
	v, body, details, kind := r.vm, undefined, undefined, string(c.kind)
	if f.Cancelled {
		kind = ""
	}
	if len(f.Body) > 0 {
		body = r.decode(f.Body)
	}
	if len(f.Details) > 0 {
		details = r.decode(f.Details)
	}
	return r.enter(entryFailure, integer(id), newString(v, kind), newString(v, c.name), integer(c.ordinal),
		newString(v, c.key), newString(v, f.Type), newString(v, f.Message), integer(f.Status), body,
		newString(v, f.ChildRunID), r.describe(c.site), v.keep(c.mapSite), details)
}

// frames gives the innermost calls under way.
func (v *vm) frames() []frame {
	var found [maxSiteFrames]frame
	n := 0
	for p := v.runtime().Fcurrent_stack_frame; p != 0 && n < len(found); n++ {
		f := at[qjs.TJSStackFrame](p)
		found[n], p = frame{v.keep(f.Fcur_func), f.Fcur_pc}, f.Fprev_frame
	}
	return slices.Clone(found[:n])
}

// describe gives the text of a stack. The engine describes only the calls under way, so it stands them up again.
func (r *Script) describe(site []frame) value {
	const frameBytes = int(unsafe.Sizeof(qjs.TJSStackFrame{}))
	rt, size := r.vm.runtime(), (len(site)+1)*frameBytes
	memory := r.vm.tls.Alloc(size)
	defer r.vm.tls.Free(size)
	outer := rt.Fcurrent_stack_frame
	for i, f := range slices.Backward(site) {
		p := memory + uintptr(i*frameBytes)
		*at[qjs.TJSStackFrame](p) = qjs.TJSStackFrame{
			Fprev_frame: rt.Fcurrent_stack_frame, Fcur_func: f.function, Fcur_pc: f.pc,
		}
		rt.Fcurrent_stack_frame = p
	}
	text := r.enter(entryWhere)
	rt.Fcurrent_stack_frame = outer
	return text
}
