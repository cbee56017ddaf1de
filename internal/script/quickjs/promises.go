package quickjs

import (
	"iter"
	"unsafe"

	qjs "modernc.org/libquickjs"
)

// This file reads from the engine's memory who listens to a promise. It runs no code.

func (o Object) promise() *qjs.TJSPromiseData { return at[qjs.TJSPromiseData](o.data()) }

// IsPending reports whether o is a promise that has not settled.
func (o Object) IsPending() bool {
	return o.Class() == ClassPromise && o.promise().Fpromise_state == qjs.EJS_PROMISE_PENDING
}

// IsRejected reports whether a promise is so.
func (o Object) IsRejected() bool { return o.promise().Fpromise_state == qjs.EJS_PROMISE_REJECTED }

// Result borrows the value or reason of a promise that has settled.
func (o Object) Result() Value { return Value{o.promise().Fpromise_result} }

// IsHandled reports whether a promise has ever been given a handler.
func (o Object) IsHandled() bool { return o.promise().Fis_handled != 0 }

// MarkUnhandled makes the handlers that a promise has so far not count as handling its rejection.
func (o Object) MarkUnhandled() { o.promise().Fis_handled = 0 }

// IsSettler reports whether o is the resolve or reject function of a promise.
func (o Object) IsSettler() bool {
	return o.Class() == qjs.EJS_CLASS_PROMISE_RESOLVE_FUNCTION || o.Class() == ClassReject
}

// Settles gives a settler's promise.
func (o Object) Settles() Object {
	return Value{at[qjs.TJSPromiseFunctionData](o.data()).Fpromise}.Object()
}

// pair is the state that a settler shares with the other one of its promise.
func (o Object) pair() *qjs.TJSPromiseFunctionDataResolved {
	return at[qjs.TJSPromiseFunctionDataResolved](at[qjs.TJSPromiseFunctionData](o.data()).Fpresolved)
}

// IsUsed reports whether a settler, or the other of its pair, has been called.
func (o Object) IsUsed() bool { return o.pair().Falready_resolved != 0 }

// HoldsItsPromiseAlone reports whether nothing refers to a settler's promise but it and the other of its pair.
func (o Object) HoldsItsPromiseAlone() bool {
	return blockHeader(uintptr(o.Settles())).Fref_count == o.pair().Fref_count
}

// Reaction is what one "then" or await has left on a promise. A member that it lacks is 0.
type Reaction struct {
	OnValue, OnRejection Object
	Derived              Object // the resolve function of the promise that "then" gave
}

// Reactions lists those of a pending promise, in order.
func (o Object) Reactions() iter.Seq[Reaction] {
	return func(yield func(Reaction) bool) {
		lists := &o.promise().Fpromise_reactions
		onRejection := lists[1].Fnext // The two lists grow together.
		for p := range members(&lists[0]) {
			onValue := at[qjs.TJSPromiseReactionData](p)
			if !yield(Reaction{
				OnValue: objectOf(onValue.Fhandler), Derived: objectOf(onValue.Fresolving_funcs[0]),
				OnRejection: objectOf(at[qjs.TJSPromiseReactionData](onRejection).Fhandler),
			}) {
				return
			}
			onRejection = at[qjs.Tlist_head](onRejection).Fnext
		}
	}
}

func objectOf(x qjs.TJSValue) Object { return Value{x}.Object() }

// members lists the entries of one of the engine's lists, each of which starts with its link.
func members(head *qjs.Tlist_head) iter.Seq[uintptr] {
	return func(yield func(uintptr) bool) {
		end := uintptr(unsafe.Pointer(head))
		for p := head.Fnext; p != end && yield(p); {
			p = at[qjs.Tlist_head](p).Fnext
		}
	}
}

// Link leads from a promise to one that its value helps to settle.
type Link struct {
	Settler Object // of that promise
	Kind    LinkKind
}

// LinkKind says what happens to the value on the way.
type LinkKind int

// The kinds of link.
const (
	Passes  LinkKind = iota // nothing looks at the value on the way, as with catch
	Runs                    // workflow code is given the value
	Races                   // the first value to come settles the promise
	Joins                   // Promise.all or allSettled
	Ignores                 // the promise that "then" gave for one of the last two, which gets no value
)

// AppendLinks adds the links of a pending promise.
func (o Object) AppendLinks(links []Link) []Link {
	for reaction := range o.Reactions() {
		handler, derived := reaction.OnValue, reaction.Derived
		switch handler.Class() {
		case 0:
			links = append(links, Link{derived, Passes})
		case qjs.EJS_CLASS_PROMISE_RESOLVE_FUNCTION, qjs.EJS_CLASS_PROMISE_REJECT_FUNCTION:
			links = append(links, Link{handler, Races}, Link{derived, Ignores})
		case qjs.EJS_CLASS_ASYNC_FUNCTION_RESOLVE:
			links = append(links, Link{objectOf(at[qjs.TJSAsyncFunctionState](handler.data()).Fresolving_funcs[0]), Runs})
		case qjs.EJS_CLASS_C_FUNCTION_DATA:
			links = handler.appendNativeLinks(links, derived)
		case qjs.EJS_CLASS_BOUND_FUNCTION:
			// The prelude binds a handler to the settler that it will call, or to the race that it only watches.
			if this := objectOf(at[qjs.TJSBoundFunction](handler.data()).Fthis_val); this.IsSettler() {
				links = append(links, Link{this, Runs})
			} else if this != o {
				links = append(links, Link{derived, Runs})
			}
		default:
			links = append(links, Link{derived, Runs})
		}
	}
	return links
}

// appendNativeLinks adds the links through one of the engine's own handlers, which it tells by the values they hold.
func (o Object) appendNativeLinks(links []Link, derived Object) []Link {
	const joinValues, joinSettler, finallyValues = 5, 3, 2
	record := o.data()
	held := unsafe.Slice(at[qjs.TJSValue](record+unsafe.Sizeof(qjs.TJSCFunctionDataRecord{})),
		at[qjs.TJSCFunctionDataRecord](record).Fdata_len)
	switch {
	case len(held) == joinValues:
		return append(links, Link{objectOf(held[joinSettler]), Joins}, Link{derived, Ignores})
	case len(held) == finallyValues:
		return append(links, Link{derived, Runs})
	case len(held) == 1 && objectOf(held[0]).Class() == qjs.EJS_CLASS_ASYNC_GENERATOR:
		for p := range members(&at[qjs.TJSAsyncGeneratorData](objectOf(held[0]).data()).Fqueue) {
			links = append(links, Link{objectOf(at[qjs.TJSAsyncGeneratorRequest](p).Fresolving_funcs[0]), Runs})
		}
		return links
	}
	return append(links, Link{derived, Passes})
}

// objects lists all that there are, which takes a pass over the heap.
func (v *VM) objects() iter.Seq[Object] {
	const typeMask = 0x7f
	return func(yield func(Object) bool) {
		for p := range members(&v.runtime().Fgc_obj_list) {
			if blockHeader(p).F__ccgo3&typeMask == qjs.EJS_GC_OBJ_TYPE_JS_OBJECT && !yield(Object(p)) {
				return
			}
		}
	}
}

// PendingPromises lists all that there are, which takes a pass over the heap.
func (v *VM) PendingPromises() (promises []Object) {
	for o := range v.objects() {
		if o.IsPending() {
			promises = append(promises, o)
		}
	}
	return promises
}

// CapturedSettler finds a settler that a function is, or can call through so many closures. Unless evenUsed, it passes
// over those that have been called.
func (o Object) CapturedSettler(closures int, evenUsed bool) Object {
	switch {
	case o.IsSettler():
		if evenUsed || !o.IsUsed() {
			return o
		}
	case closures == 0:
	case o.Class() == qjs.EJS_CLASS_BOUND_FUNCTION:
		return objectOf(at[qjs.TJSBoundFunction](o.data()).Ffunc_obj).CapturedSettler(closures-1, evenUsed)
	case o.Class() == qjs.EJS_CLASS_BYTECODE_FUNCTION, o.Class() == qjs.EJS_CLASS_ASYNC_FUNCTION:
		function := at[struct{ bytecode, variables uintptr }](o.union())
		count := at[qjs.TJSFunctionBytecode](function.bytecode).Fclosure_var_count
		for i := range uintptr(count) {
			variable := at[qjs.TJSVarRef](*at[uintptr](function.variables + i*unsafe.Sizeof(i)))
			if settler := objectOf(*at[qjs.TJSValue](variable.Fpvalue)).CapturedSettler(closures-1, evenUsed); settler != 0 {
				return settler
			}
		}
	}
	return 0
}
