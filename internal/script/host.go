package script

import (
	"errors"
	"fmt"
	"strconv"
	"unsafe"

	"modernc.org/libc"
	qjs "modernc.org/libquickjs"
)

const (
	maxTurnLogs     = 1000
	maxTurnLogBytes = 1 << 20
	maxLogArgBytes  = 64 << 10
	logsDropped     = `"too much was logged between two awaits; the rest is dropped"`
)

type hostFunction struct {
	name  string
	arity int32 // the engine pads the arguments to this many
	call  func(r *Script, args []value) value
}

// hostFunctions is what the prelude can ask of Go; prelude/host.js gives the arguments.
var hostFunctions = append([]hostFunction{
	{"stage", 2, (*Script).hostStage},
	{"command", 12, (*Script).hostCommand},
	{"complete", 1, (*Script).hostComplete},
	{"continueAsNew", 1, (*Script).hostContinueAsNew},
	{"fail", 5, (*Script).hostFail},
	{"noteCallback", 2, (*Script).hostNoteCallback},
	{"watchRace", 3, (*Script).hostWatchRace},
	{"raceSettled", 1, (*Script).hostRaceSettled},
	{"noteTimeout", 2, (*Script).hostNoteTimeout},
	{"isReject", 1, func(_ *Script, args []value) value {
		return boolean(objectOf(args[0]).class() == qjs.EJS_CLASS_PROMISE_REJECT_FUNCTION)
	}},
	{"clear", 1, (*Script).hostClear},
	{"mayDrop", 1, (*Script).hostMayDrop},
	{"sort", 2, (*Script).hostSort},
	{"hasLongInteger", 1, (*Script).hostHasLongInteger},
	{"show", 1, func(r *Script, args []value) value { return newString(r.vm, r.loggable(args[0])) }},
	{"checkKey", 1, (*Script).hostCheckKey},
	{"checkItems", 1, (*Script).hostCheckItems},
	{"enterItem", 3, (*Script).hostEnterItem},
	{"itemFailed", 1, (*Script).hostItemFailed},
	{"item", 0, func(r *Script, _ []value) value { return newString(r.vm, r.items.current) }},
	{"log", 1, (*Script).hostLog},
	{"now", 0, (*Script).hostNow},
	{"random", 0, (*Script).hostRandom},
	{"uuid", 0, (*Script).hostUUID},
	{"runId", 0, func(r *Script, _ []value) value { return newString(r.vm, r.env.RunID) }},
	{"scheduledAt", 0, (*Script).hostScheduledAt},
}, libraryFunctions...)

// installHost makes the global that prelude/host.js takes away.
func (v *vm) installHost() {
	host := qjs.XJS_NewObject(v.tls, v.ctx)
	for i, f := range hostFunctions {
		v.setProperty(host, f.name, qjs.XJS_NewCFunction2(v.tls, v.ctx, callback(callHost), cString(v, f.name),
			f.arity, qjs.EJS_CFUNC_generic_magic, int32(i)))
	}
	v.setProperty(qjs.XJS_GetGlobalObject(v.tls, v.ctx), "host", host)
}

func callHost(_ *libc.TLS, ctx uintptr, _ value, argc int32, argv uintptr, index int32) value {
	f, r := &hostFunctions[index], vmOfContext(ctx).script
	if r.forImage && !sameForEveryRun[f.name] {
		panic(needsItsRun{})
	}
	return f.call(r, unsafe.Slice(at[value](argv), max(argc, f.arity)))
}

// isPlainName reports whether a task or workflow could have the name. A regular expression would take 2% of a run.
func isPlainName(name string) bool {
	for i, c := range []byte(name) {
		mayLead := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_'
		if !mayLead && (i == 0 || (c < '0' || c > '9') && c != '.' && c != '-') {
			return false
		}
	}
	return name != "" && len(name) <= maxNameBytes
}

// hostStage encodes the input of the next command, and gives its name. A name that no task could have is quoted, so
// that its identity is text and cannot be taken for another's.
func (r *Script) hostStage(args []value) value {
	if r.stopping {
		return r.stop()
	}
	name, result := read(r.vm, args[1]), args[1]
	if !isPlainName(name) {
		name = strconv.Quote(cleanText(name, maxNameBytes/4)) // Quoting makes it at most four times as long.
		result = undefined
	}
	json, ok := r.encode(args[0], func() string { return "the input of " + name })
	if !ok {
		return thrown
	}
	if r.staged = json; isUndefined(result) {
		return newString(r.vm, name)
	}
	return r.vm.keep(result)
}

func (r *Script) hostClear(args []value) value {
	if c := r.outstanding[toInt(args[0])]; c != nil {
		c.cleared = true
	}
	return undefined
}

func (r *Script) hostMayDrop(args []value) value {
	if c := r.outstanding[toInt(args[0])]; c != nil {
		c.mayDrop = true
	}
	return undefined
}

func (r *Script) hostHasLongInteger(args []value) value {
	text := r.vm.borrow(args[0])
	found := hasLongInteger(text)
	r.vm.giveBack(text)
	return boolean(found)
}

func (r *Script) hostCheckKey(args []value) value {
	if size, limit := len(read(r.vm, args[0])), r.sandbox.limits.KeyBytes; size > limit {
		panic(limitExceeded(r.where(),
			"a key or event type is %d bytes, over the limit of %d (--max-key-size); shorten or hash it", size, limit))
	}
	return undefined
}

func (r *Script) hostCheckItems(args []value) value {
	if limit := r.sandbox.limits.MapItems; toInt(args[0]) > limit {
		panic(limitExceeded(r.where(),
			"map was given more items than the limit of %d (--max-map-items); split them among child workflows", limit))
	}
	return undefined
}

func (r *Script) hostEnterItem(args []value) value {
	r.items.enter(r.vm, read(r.vm, args[0]))
	if r.observer != nil && !isUndefined(args[1]) {
		r.observer.beginItem(r.items.current, read(r.vm, args[1]), toInt(args[2]))
	}
	return undefined
}

func (r *Script) hostLog(args []value) value {
	if r.logBytes > maxTurnLogBytes {
		return undefined
	}
	log := Log{Level: read(r.vm, args[0])}
	for _, arg := range args[1:] {
		json := r.loggable(arg)
		if r.logBytes += len(json); r.logBytes > maxTurnLogBytes {
			break
		}
		log.Args = append(log.Args, json)
	}
	if r.logBytes > maxTurnLogBytes || len(r.turn.Logs) == maxTurnLogs {
		r.logBytes = maxTurnLogBytes + 1
		log = Log{Level: "warn", Args: [][]byte{[]byte(logsDropped)}}
	}
	r.turn.Logs = append(r.turn.Logs, log)
	return undefined
}

// loggable gives JSON for any value. One that is too large is left out whole: half of it could not be redacted.
func (r *Script) loggable(x value) []byte {
	e := encoder{vm: r.vm, maxBytes: maxLogArgBytes, maxDepth: r.sandbox.limits.ValueDepth, forLog: true}
	json, err := e.encode(x)
	if errors.Is(err, errThrown) {
		r.vm.free(r.vm.exception())
	}
	if _, refused := errors.AsType[*notJSON](err); refused || errors.Is(err, errThrown) {
		return []byte(`"(a value that is not JSON)"`)
	}
	if err != nil {
		return fmt.Appendf(nil, `"(a value that is %v to log)"`, err)
	}
	return json
}

func (r *Script) hostScheduledAt([]value) value {
	if r.env.ScheduledAt.IsZero() {
		return null
	}
	return number(float64(r.env.ScheduledAt.UnixMilli()))
}
