package script

import (
	"slices"
	"unsafe"

	"github.com/satay-go/satay/internal/script/quickjs"
)

// hostNote takes a state, an emitted value or labels.
func (r *Script) hostNote(args []value) value {
	if r.stopping {
		return r.stop()
	}
	note := Note{Kind: NoteKind(r.vm.Text(args[0])), Name: r.vm.Text(args[1])}
	what := "the value of emit"
	if note.Kind != Emit {
		what = "the run's " + string(note.Kind)
	}
	var ok bool
	if note.Value, ok = r.encode(args[2], func() string { return what }); !ok {
		return quickjs.Thrown
	}
	if note.Kind == State {
		if i := slices.IndexFunc(r.turn.Notes, func(n Note) bool { return n.Kind == State }); i >= 0 {
			r.commandBytes -= r.turn.Notes[i].size()
			r.turn.Notes = slices.Delete(r.turn.Notes, i, i+1)
		}
	}
	r.addNote(note)
	return quickjs.Undefined
}

func (n *Note) size() int { return int(unsafe.Sizeof(*n)) + len(n.Name) + len(n.Value) }

// addNote counts a note as a command is counted, since it too is held outside the VM.
func (r *Script) addNote(note Note) {
	if r.commandBytes += note.size(); r.commandBytes > r.sandbox.limits.MemoryBytes {
		panic(r.outOfMemory(r.where()))
	}
	r.turn.Notes = append(r.turn.Notes, note)
}
