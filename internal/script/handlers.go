package script

import (
	"slices"

	"github.com/satay-go/satay/internal/script/quickjs"
)

// A handler of ctx.onEvent is a loop over ordinary waits (prelude/talk.js), so it takes its turns in the journal's
// order like any other code. This file knows which handlers are under way, since the end of the run must wait for
// those.

// handlers is those under way. A nil *handlers has none.
type handlers struct {
	running []*handler
	// current is the one that the present turn goes on with, or nil.
	current *handler
	// cancelled is those that a graceful cancel has stopped from listening.
	cancelled []cancelledListener
}

// cancelledListener is a handler's function, and the rejected promise of its last wait. It owns both.
type cancelledListener struct{ function, wait value }

// handler is the handling of one event.
type handler struct {
	// These are the ID, the name and the ordinal of the wait that took the event.
	wait    int
	name    string
	ordinal int
	end     value // the promise of its end, once it has awaited something
	awaits  bool
	// continued says that continueAsNew was called in one of its turns, and so may have stopped it.
	continued bool
}

func (h *handlers) index(wait int) int {
	return slices.IndexFunc(h.running, func(running *handler) bool { return running.wait == wait })
}

func (h *handlers) endingWith(promise object) *handler {
	for i := 0; h != nil && i < len(h.running); i++ {
		if running := h.running[i]; running.awaits && running.end.Object() == promise {
			return running
		}
	}
	return nil
}

// noteContinue is told of a call of continueAsNew, and reports whether any handler is under way.
func (h *handlers) noteContinue() bool {
	if h != nil && h.current != nil {
		h.current.continued = true
	}
	return h != nil && len(h.running) > 0
}

func (r *Script) hostNoteListener(args []value) value {
	if r.handlers == nil {
		r.handlers = &handlers{}
	}
	c := r.outstanding[args[0].Int()]
	c.listens, c.mayDrop, r.turn.Commands[len(r.turn.Commands)-1].Handler = true, true, true
	return quickjs.Undefined
}

func (r *Script) hostNoteRejected(args []value) value {
	if r.env.Cancelling {
		r.handlers.cancelled = append(r.handlers.cancelled, cancelledListener{r.vm.Dup(args[0]), r.vm.Dup(args[1])})
	}
	return quickjs.Undefined
}

// passCancelThroughHandlers rejects the promises made by hand that a handler would have settled, as in
// await new Promise((done) => ctx.onEvent("bye", done)), so that the function can clean up. It waits until nothing else
// could wake the function, since such a promise may be a lock that other code is about to release.
func (r *Script) passCancelThroughHandlers() {
	h := r.handlers
	for h != nil && len(h.cancelled) > 0 && len(r.outstanding) == 0 && r.ending == nil && r.turn.End == nil {
		listener := h.cancelled[0]
		h.cancelled = h.cancelled[1:]
		if settler := listener.function.Object().CapturedSettler(settlerClosures, false); settler != 0 {
			r.rejectThrough(settler, listener.wait.Object(), listener.wait.Object().Result())
			r.runJobs()
		}
		r.vm.Free(listener.function)
		r.vm.Free(listener.wait)
	}
}

// enterHandler finds the handler that an outcome begins or goes on with.
func (r *Script) enterHandler(c *outstanding, o *Outcome) {
	h := r.handlers
	if h == nil {
		return
	}
	if h.current = nil; c.listens && o.Failure == nil {
		h.current = &handler{wait: o.ID, name: c.name, ordinal: c.ordinal}
		h.running = append(h.running, h.current)
	} else if len(h.running) > 0 {
		r.listenersOf(c, func(promise object) {
			if h.current == nil {
				h.current = h.endingWith(promise)
			}
		})
	}
}

func (r *Script) hostNoteHandler(args []value) value {
	if i := r.handlers.index(args[0].Int()); i >= 0 { // One that threw at once has ended.
		running := r.handlers.running[i]
		running.end, running.awaits = r.vm.Dup(args[1]), true
	}
	return quickjs.Undefined
}

func (r *Script) hostReply(args []value) value {
	json, ok := r.encode(args[1], func() string { return "the reply of an event's handler" })
	if !ok {
		return quickjs.Thrown
	}
	r.endHandler(args[0].Int(), json, nil)
	return quickjs.Undefined
}

func (r *Script) hostReplyError(args []value) value {
	if e := r.thrown(args); e != nil {
		r.endHandler(args[5].Int(), nil, e)
	}
	return quickjs.Undefined
}

func (r *Script) endHandler(wait int, reply []byte, err *Error) {
	h := r.handlers
	i := h.index(wait)
	ended := h.running[i]
	if h.running = slices.Delete(h.running, i, i+1); ended.awaits {
		r.vm.Free(ended.end)
	}
	r.addNote(Note{Kind: Reply, Name: ended.name, Ordinal: ended.ordinal, Value: reply, Error: err})
}

// replyForStoppedHandlers gives the reply null for each handler that ended by calling continueAsNew.
func (r *Script) replyForStoppedHandlers() {
	if r.handlers == nil {
		return
	}
	for _, running := range slices.Clone(r.handlers.running) {
		if running.continued {
			r.endHandler(running.wait, []byte("null"), nil)
		}
	}
}

// HandlerWaits lists what must not stay open now that the function has ended: the waits that would begin a handler, and
// the timers and waits of the handlers that are under way. It lists none if the script has nothing else outstanding
// than the first sort, since it can then end at once. It runs no code.
func (r *Script) HandlerWaits() []int {
	if r.handlers == nil {
		return nil
	}
	return inspect(r, func() (ids []int) {
		others := false
		for id, c := range r.outstanding {
			waits := len(r.handlers.running) > 0 && (c.kind == Timer || c.kind == Wait)
			if others = others || !c.listens; c.listens || waits && r.listenersOf(c, nil).handler {
				ids = append(ids, id)
			}
		}
		if !others {
			return nil
		}
		slices.Sort(ids)
		return ids
	})
}
