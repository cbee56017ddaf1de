package script

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/satay-go/satay/internal/script/quickjs"
)

const (
	maxTurnLogs     = 1000
	maxTurnLogBytes = 1 << 20
	maxLogArgBytes  = 64 << 10
	logsDropped     = `"too much was logged between two awaits; the rest is dropped"`
)

type hostFunction struct {
	name  string
	arity int // the engine pads the arguments to this many
	call  func(r *Script, args []value) value
}

// hostFunctions is what the prelude can ask of Go; prelude/host.js gives the arguments.
var hostFunctions = append([]hostFunction{
	{"stage", 2, (*Script).hostStage},
	{"command", 12, (*Script).hostCommand},
	{"complete", 1, (*Script).hostComplete},
	{"continueAsNew", 1, (*Script).hostContinueAsNew},
	{"fail", 5, (*Script).hostFail},
	{"note", 3, (*Script).hostNote},
	{"mayListen", 0, func(r *Script, _ []value) value { return quickjs.Boolean(r.ending == nil) }},
	{"noteListener", 1, (*Script).hostNoteListener},
	{"noteRejected", 2, (*Script).hostNoteRejected},
	{"noteHandler", 2, (*Script).hostNoteHandler},
	{"reply", 2, (*Script).hostReply},
	{"replyError", 6, (*Script).hostReplyError},
	{"noteCallback", 2, (*Script).hostNoteCallback},
	{"watchRace", 3, (*Script).hostWatchRace},
	{"raceSettled", 1, (*Script).hostRaceSettled},
	{"noteTimeout", 2, (*Script).hostNoteTimeout},
	{"isReject", 1, func(_ *Script, args []value) value {
		return quickjs.Boolean(args[0].Object().Class() == quickjs.ClassReject)
	}},
	{"clear", 1, (*Script).hostClear},
	{"mayDrop", 1, (*Script).hostMayDrop},
	{"sort", 2, (*Script).hostSort},
	{"hasLongInteger", 1, (*Script).hostHasLongInteger},
	{"show", 1, func(r *Script, args []value) value { return r.vm.NewString(string(r.loggable(args[0]))) }},
	{"checkKey", 1, (*Script).hostCheckKey},
	{"checkItems", 1, (*Script).hostCheckItems},
	{"enterItem", 3, (*Script).hostEnterItem},
	{"itemFailed", 1, (*Script).hostItemFailed},
	{"beginMap", 2, (*Script).hostBeginMap},
	{"tallyEnd", 5, (*Script).hostTallyEnd},
	{"item", 0, func(r *Script, _ []value) value { return r.vm.NewString(r.items.current) }},
	{"log", 1, (*Script).hostLog},
	{"now", 0, (*Script).hostNow},
	{"random", 0, (*Script).hostRandom},
	{"uuid", 0, (*Script).hostUUID},
	{"runId", 0, func(r *Script, _ []value) value { return r.vm.NewString(r.env.RunID) }},
	{"scheduledAt", 0, (*Script).hostScheduledAt},
	{"patched", 1, (*Script).hostPatched},
}, libraryFunctions...)

// installHost makes the global that prelude/host.js takes away.
func installHost(v *quickjs.VM) {
	var functions []quickjs.HostFunction
	for _, f := range hostFunctions {
		functions = append(functions, quickjs.HostFunction{Name: f.name, Arity: f.arity})
	}
	v.InstallHost(functions)
}

// CallHost is a part of quickjs.Host.
func (v *vm) CallHost(index int, args []value) value {
	f := &hostFunctions[index]
	if v.script.forImage && !sameForEveryRun[f.name] {
		panic(needsItsRun{})
	}
	return f.call(v.script, args)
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
	name, result := r.vm.Text(args[1]), args[1]
	if !isPlainName(name) {
		name = strconv.Quote(cleanText(name, maxNameBytes/4)) // Quoting makes it at most four times as long.
		result = quickjs.Undefined
	}
	json, ok := r.encode(args[0], func() string { return "the input of " + name })
	if !ok {
		return quickjs.Thrown
	}
	if r.staged = json; result.IsUndefined() {
		return r.vm.NewString(name)
	}
	return r.vm.Dup(result)
}

func (r *Script) hostClear(args []value) value {
	if c := r.outstanding[args[0].Int()]; c != nil {
		c.cleared = true
	}
	return quickjs.Undefined
}

func (r *Script) hostMayDrop(args []value) value {
	if c := r.outstanding[args[0].Int()]; c != nil {
		c.mayDrop = true
	}
	return quickjs.Undefined
}

func (r *Script) hostHasLongInteger(args []value) value {
	text := r.vm.BorrowText(args[0])
	found := hasLongInteger(text)
	r.vm.ReleaseText(text)
	return quickjs.Boolean(found)
}

func (r *Script) hostCheckKey(args []value) value {
	if size, limit := len(r.vm.Text(args[0])), r.sandbox.limits.KeyBytes; size > limit {
		panic(limitExceeded(r.where(),
			"a key or event type is %d bytes, over the limit of %d (--max-key-size); shorten or hash it", size, limit))
	}
	return quickjs.Undefined
}

func (r *Script) hostCheckItems(args []value) value {
	if limit := r.sandbox.limits.MapItems; args[0].Int() > limit {
		panic(limitExceeded(r.where(),
			"map was given more items than the limit of %d (--max-map-items); split them among child workflows", limit))
	}
	return quickjs.Undefined
}

func (r *Script) hostEnterItem(args []value) value {
	r.items.enter(r.vm, r.vm.Text(args[0]))
	if r.observer != nil && !args[1].IsUndefined() {
		r.observer.beginItem(r.items.current, r.vm.Text(args[1]), args[2].Int())
	}
	if r.tally != nil && !args[1].IsUndefined() {
		r.tally.beginItem(args[2].Int(), r.items.current)
	}
	return quickjs.Undefined
}

func (r *Script) hostLog(args []value) value {
	if r.logBytes > maxTurnLogBytes {
		return quickjs.Undefined
	}
	log := Log{Level: r.vm.Text(args[0])}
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
	return quickjs.Undefined
}

// loggable gives JSON for any value. One that is too large is left out whole: half of it could not be redacted.
func (r *Script) loggable(x value) []byte {
	e := encoder{vm: r.vm, maxBytes: maxLogArgBytes, maxDepth: r.sandbox.limits.ValueDepth, forLog: true}
	json, err := e.encode(x)
	if errors.Is(err, errThrown) {
		r.vm.Free(r.vm.TakeException())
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
		return quickjs.Null
	}
	return quickjs.Number(float64(r.env.ScheduledAt.UnixMilli()))
}
