package script

import (
	"slices"

	qjs "modernc.org/libquickjs"
)

// This file is about setTimeout and promises made by hand, which know nothing of a graceful cancel or of a run's end.
// A replay depends on what it finds, so it follows only references from live commands, which are the same each time.

// settlerClosures is how far a settler is looked for: () => finish(), where finish cleans up and resolves.
const settlerClosures = 2

// hostNoteTimeout marks a timer as made by setTimeout. It gives the resolve or reject function that the callback is
// there to call, if one can be seen.
func (r *Script) hostNoteTimeout(args []value) value {
	r.outstanding[toInt(args[0])].timeout = true
	if settler := objectOf(args[1]).capturedSettler(settlerClosures, false); settler != 0 {
		return r.vm.keep(settler.value())
	}
	return undefined
}

// addHelped adds the open promises that a command's outcome leads to, and those that a handler on the way can settle.
func (r *Script) addHelped(helped map[object]bool, c *outstanding) {
	r.audienceOf(c, func(promise object) {
		if helped[promise] = promise.isPending(); !helped[promise] {
			return
		}
		for p := range members(&promise.promise().Fpromise_reactions[0]) {
			handler := objectOf(at[qjs.TJSPromiseReactionData](p).Fhandler)
			if settler := handler.capturedSettler(settlerClosures, false); settler != 0 {
				byHand, _ := settler.settles()
				helped[byHand] = true
			}
		}
	})
}

// shieldTimeouts shields the timeouts of this turn that belong to a shielded call of the clean-up: its time limit, and
// the pause after its failure. setTimeout takes no option, and a package such as p-retry could not be given one.
func (r *Script) shieldTimeouts() {
	helped := map[object]bool{}
	for _, command := range r.turn.Commands {
		if c := r.outstanding[command.ID]; c.cleansUp {
			r.addHelped(helped, c)
		}
	}
	for i, command := range r.turn.Commands {
		if c := r.outstanding[command.ID]; c.timeout {
			r.audienceOf(c, func(promise object) { c.limitsCall = c.limitsCall || helped[promise] })
			r.turn.Commands[i].Shield = c.limitsCall || r.cleanupFailed
		}
	}
}

// passCancelOn rejects the promises made by hand that wait for a cancelled command and would never hear of it, as in
// new Promise((resolve) => sleep(60).then(resolve)). The code that awaits them can then clean up.
func (r *Script) passCancelOn(c *outstanding, cancelled value) {
	promise, _ := objectOf(c.resolve).settles()
	reactions := &promise.promise().Fpromise_reactions
	onRejection := slices.Collect(members(&reactions[1]))
	var settlers []object
	for i, p := range slices.Collect(members(&reactions[0])) {
		reaction := at[qjs.TJSPromiseReactionData](p)
		derived := objectOf(reaction.Fresolving_funcs[0])
		if objectOf(at[qjs.TJSPromiseReactionData](onRejection[i]).Fhandler) != 0 || !derived.isSettler() {
			continue
		}
		next, _ := derived.settles()
		settler := objectOf(reaction.Fhandler).capturedSettler(settlerClosures, false)
		if settler != 0 && next.promise().Fis_handled == 0 {
			settlers = append(settlers, settler)
		}
	}
	for _, settler := range settlers {
		argument := promise.value() // A resolve function follows it into its rejection.
		if settler.class() == qjs.EJS_CLASS_PROMISE_REJECT_FUNCTION {
			argument = cancelled
		}
		r.vm.free(r.must(r.vm.call(settler.value(), r.vm.keep(argument))))
	}
}
