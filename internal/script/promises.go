package script

import (
	"iter"
	"unsafe"

	qjs "modernc.org/libquickjs"
)

// This file reads from the engine's memory who listens to a promise. It runs no code and changes nothing. What it finds
// guides decisions that the journal then records, so a replay does not depend on it, but for those of timeouts.go.

// object is the address of a JavaScript object, or 0.
type object uintptr

func objectOf(x value) object {
	if x.Ftag != qjs.EJS_TAG_OBJECT {
		return 0
	}
	return *payload[object](&x)
}

func (o object) value() value {
	x := value{Ftag: qjs.EJS_TAG_OBJECT}
	*payload[object](&x) = o
	return x
}

func (o object) class() int {
	if o == 0 {
		return 0
	}
	return int(at[qjs.TJSObject](uintptr(o)).Fclass_id)
}

// data is the address of what the object's class keeps for it.
func (o object) data() uintptr { return at[qjs.TJSObject](uintptr(o)).Fu.Fopaque }

func blockHeader(p uintptr) *qjs.TJSMallocBlockHeader {
	return at[qjs.TJSMallocBlockHeader](p - unsafe.Sizeof(qjs.TJSMallocBlockHeader{}))
}

func (o object) promise() *qjs.TJSPromiseData { return at[qjs.TJSPromiseData](o.data()) }

func (o object) isPending() bool {
	return o.class() == qjs.EJS_CLASS_PROMISE && o.promise().Fpromise_state == qjs.EJS_PROMISE_PENDING
}

// isSettler reports whether o is the resolve or reject function of a promise.
func (o object) isSettler() bool {
	return o.class() == qjs.EJS_CLASS_PROMISE_RESOLVE_FUNCTION || o.class() == qjs.EJS_CLASS_PROMISE_REJECT_FUNCTION
}

// settles gives a settler's promise, and the state that it shares with the other settler of its pair.
func (o object) settles() (object, *qjs.TJSPromiseFunctionDataResolved) {
	data := at[qjs.TJSPromiseFunctionData](o.data())
	return objectOf(data.Fpromise), at[qjs.TJSPromiseFunctionDataResolved](data.Fpresolved)
}

// members lists the entries of one of the engine's lists, each of which starts with its link.
func members(head *qjs.Tlist_head) iter.Seq[uintptr] {
	return func(yield func(uintptr) bool) {
		end := uintptr(unsafe.Pointer(head))
		for p := head.Fnext; p != end && yield(p); {
			p = at[qjs.Tlist_head](p).Fnext
		}
	}
}

// link leads from a promise to one that its value helps to settle.
type link struct {
	settler object // of that promise
	kind    linkKind
}

type linkKind int

const (
	passes  linkKind = iota // nothing looks at the value on the way, as with catch
	runs                    // workflow code is given the value
	races                   // the first value to come settles the promise
	joins                   // Promise.all or allSettled
	ignores                 // the promise that "then" gave for one of the last two, which gets no value
)

// appendLinks adds the links of a pending promise.
func (o object) appendLinks(links []link) []link {
	for p := range members(&o.promise().Fpromise_reactions[0]) {
		reaction := at[qjs.TJSPromiseReactionData](p)
		handler, derived := objectOf(reaction.Fhandler), objectOf(reaction.Fresolving_funcs[0])
		switch handler.class() {
		case 0:
			links = append(links, link{derived, passes})
		case qjs.EJS_CLASS_PROMISE_RESOLVE_FUNCTION, qjs.EJS_CLASS_PROMISE_REJECT_FUNCTION:
			links = append(links, link{handler, races}, link{derived, ignores})
		case qjs.EJS_CLASS_ASYNC_FUNCTION_RESOLVE:
			links = append(links, link{objectOf(at[qjs.TJSAsyncFunctionState](handler.data()).Fresolving_funcs[0]), runs})
		case qjs.EJS_CLASS_C_FUNCTION_DATA:
			links = handler.appendNativeLinks(links, derived)
		case qjs.EJS_CLASS_BOUND_FUNCTION:
			// The prelude binds a handler to the settler that it will call, or to the race that it only watches.
			if this := objectOf(at[qjs.TJSBoundFunction](handler.data()).Fthis_val); this.isSettler() {
				links = append(links, link{this, runs})
			} else if this != o {
				links = append(links, link{derived, runs})
			}
		default:
			links = append(links, link{derived, runs})
		}
	}
	return links
}

// appendNativeLinks adds the links through one of the engine's own handlers, which it tells by the values they hold.
func (o object) appendNativeLinks(links []link, derived object) []link {
	const joinValues, joinSettler, finallyValues = 5, 3, 2
	record := o.data()
	held := unsafe.Slice(at[value](record+unsafe.Sizeof(qjs.TJSCFunctionDataRecord{})),
		at[qjs.TJSCFunctionDataRecord](record).Fdata_len)
	switch {
	case len(held) == joinValues:
		return append(links, link{objectOf(held[joinSettler]), joins}, link{derived, ignores})
	case len(held) == finallyValues:
		return append(links, link{derived, runs})
	case len(held) == 1 && objectOf(held[0]).class() == qjs.EJS_CLASS_ASYNC_GENERATOR:
		for p := range members(&at[qjs.TJSAsyncGeneratorData](objectOf(held[0]).data()).Fqueue) {
			links = append(links, link{objectOf(at[qjs.TJSAsyncGeneratorRequest](p).Fresolving_funcs[0]), runs})
		}
		return links
	}
	return append(links, link{derived, passes})
}

// objects lists all that there are, which takes a pass over the heap.
func (v *vm) objects() iter.Seq[object] {
	const typeMask = 0x7f
	return func(yield func(object) bool) {
		for p := range members(&v.runtime().Fgc_obj_list) {
			if blockHeader(p).F__ccgo3&typeMask == qjs.EJS_GC_OBJ_TYPE_JS_OBJECT && !yield(object(p)) {
				return
			}
		}
	}
}

func (v *vm) pendingPromises() (promises []object) {
	for o := range v.objects() {
		if o.isPending() {
			promises = append(promises, o)
		}
	}
	return promises
}

// capturedSettler finds a settler that a function is, or can call through so many closures. Unless evenUsed, it passes
// over those that have been called.
func (o object) capturedSettler(closures int, evenUsed bool) object {
	switch {
	case o.isSettler():
		if _, pair := o.settles(); evenUsed || pair.Falready_resolved == 0 {
			return o
		}
	case closures == 0:
	case o.class() == qjs.EJS_CLASS_BOUND_FUNCTION:
		return objectOf(at[qjs.TJSBoundFunction](o.data()).Ffunc_obj).capturedSettler(closures-1, evenUsed)
	case o.class() == qjs.EJS_CLASS_BYTECODE_FUNCTION, o.class() == qjs.EJS_CLASS_ASYNC_FUNCTION:
		function := at[struct{ bytecode, variables uintptr }](uintptr(o) + unsafe.Offsetof(qjs.TJSObject{}.Fu))
		count := at[qjs.TJSFunctionBytecode](function.bytecode).Fclosure_var_count
		for i := range uintptr(count) {
			variable := at[qjs.TJSVarRef](*at[uintptr](function.variables + i*unsafe.Sizeof(i)))
			if settler := objectOf(*at[value](variable.Fpvalue)).capturedSettler(closures-1, evenUsed); settler != 0 {
				return settler
			}
		}
	}
	return 0
}

// nextJobArguments gives those of the job that the engine will run next. There must be one.
func (v *vm) nextJobArguments() []value {
	job := v.runtime().Fjob_list.Fnext
	return unsafe.Slice(at[value](job+unsafe.Sizeof(qjs.TJSJobEntry{})), at[qjs.TJSJobEntry](job).Fargc)
}
