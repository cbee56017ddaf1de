package script

import "github.com/satay-go/satay/internal/script/quickjs"

// MaxPatches bounds the names whose answers a run can have fixed. A turn notes one more, to show that it is passed.
const MaxPatches = 1000

func (r *Script) hostPatched(args []value) value {
	name := r.vm.Text(args[0])
	answer, fixed := r.env.Patches[name]
	if !fixed {
		answer = !r.env.Unpatched
	}
	if r.env.NotePatches && len(r.turn.Patches) <= MaxPatches {
		if r.turn.Patches == nil {
			r.turn.Patches = map[string]bool{}
		}
		r.turn.Patches[name] = answer
	}
	return quickjs.Boolean(answer)
}
