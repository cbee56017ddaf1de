package script

import "github.com/satay-go/satay/internal/script/quickjs"

// This file makes a graceful cancel, and the end of a run, reach setTimeout and promises made with new Promise.
// A replay depends on what it finds, so it follows only references from live commands, which are the same each time.

// settlerClosures is how far a settler is looked for: () => finish(), where finish cleans up and resolves.
const settlerClosures = 2

// hostNoteTimeout marks a timer as made by setTimeout. It gives the resolve or reject function that the callback is
// there to call, if one can be seen.
func (r *Script) hostNoteTimeout(args []value) value {
	r.outstanding[args[0].Int()].timeout = true
	if settler := args[1].Object().CapturedSettler(settlerClosures, false); settler != 0 {
		return r.vm.Dup(settler.Value())
	}
	return quickjs.Undefined
}

// addReached adds the open promises that a command's outcome leads to, and those that a handler on the way can settle.
func (r *Script) addReached(reached map[object]bool, c *outstanding) {
	r.listenersOf(c, func(promise object) {
		if reached[promise] = promise.IsPending(); !reached[promise] {
			return
		}
		for reaction := range promise.Reactions() {
			if settler := reaction.OnValue.CapturedSettler(settlerClosures, false); settler != 0 {
				byHand := settler.Settles()
				reached[byHand] = true
			}
		}
	})
}

// shieldTimeouts shields the timeouts of this turn that belong to a shielded call of the clean-up: its time limit, and
// the pause after its failure. setTimeout takes no option, and a package such as p-retry could not be given one.
func (r *Script) shieldTimeouts() {
	reached := map[object]bool{}
	for _, command := range r.turn.Commands {
		if c := r.outstanding[command.ID]; c.cleansUp {
			r.addReached(reached, c)
		}
	}
	for i, command := range r.turn.Commands {
		if c := r.outstanding[command.ID]; c.timeout {
			r.listenersOf(c, func(promise object) { c.limitsCall = c.limitsCall || reached[promise] })
			r.turn.Commands[i].Shield = c.limitsCall || r.cleanupFailed
		}
	}
}

// passCancelOn rejects the promises made by hand that wait for a cancelled command and would never hear of it, as in
// new Promise((resolve) => sleep(60).then(resolve)). The code that awaits them can then clean up.
func (r *Script) passCancelOn(c *outstanding, cancelled value) {
	promise := c.resolve.Object().Settles()
	var settlers []object
	for reaction := range promise.Reactions() {
		if reaction.OnRejection != 0 || !reaction.Derived.IsSettler() {
			continue
		}
		settler := reaction.OnValue.CapturedSettler(settlerClosures, false)
		if settler != 0 && !reaction.Derived.Settles().IsHandled() {
			settlers = append(settlers, settler)
		}
	}
	for _, settler := range settlers {
		r.rejectThrough(settler, promise, cancelled)
	}
}

// rejectThrough rejects a settler's promise with an error, with which another promise is or will be rejected.
func (r *Script) rejectThrough(settler, rejected object, err value) {
	argument := rejected.Value() // A resolve function follows it into its rejection.
	if settler.Class() == quickjs.ClassReject {
		argument = err
	}
	r.vm.Free(r.must(r.vm.Call(settler.Value(), r.vm.Dup(argument))))
}
