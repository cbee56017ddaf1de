package script

import (
	"time"
	"weak"

	"github.com/satay-go/satay/internal/script/quickjs"
)

// maxImageBytes bounds the heap of a codeImage, the blocks that its code has freed included.
const maxImageBytes = 16 << 20

// codeImage is the image of a VM in which a module's top-level code has run up to its end or its first await. That is
// just where a run without an image calls the prelude's start, so the promise jobs that the code queued are still to
// run, and the heap has the same blocks in use. A run cannot tell whether it started from one.
//
// Limits count the top-level code all the same: a run's first turn is charged the time that it took. Images are a
// node's own cache, and nothing about them is stored. A run does not keep its image alive.
type codeImage struct {
	*quickjs.Image
	loading, exports value         // as RunModule gave them
	timeSpent        time.Duration // by the top-level code; each run's first turn is charged for it
	heaps            *quickjs.HeapPool
	weak             weak.Pointer[codeImage] // to itself
}

// sameForEveryRun names the host functions that read nothing of a run, and keep nothing outside the VM. Top-level code
// that calls any other gets no image.
var sameForEveryRun = map[string]bool{"sort": true, "hasLongInteger": true, "load": true, "entry": true}

// needsItsRun is the panic that stops top-level code which cannot be run ahead of its run.
type needsItsRun struct{}

// buildCodeImage gives nil if the module can have no image, or if anything goes wrong. Runs then execute the top-level
// code themselves, and meet any error, limit or fault that is really theirs.
func (s *Sandbox) buildCodeImage(m *module, engineVersion int) *codeImage {
	defer catchFault(new(error))
	var img *codeImage
	memory := quickjs.BuildImage(maxImageBytes, preludeOf(engineVersion).image, func(v *quickjs.VM) bool {
		ran := s.runTopLevel(v, m, engineVersion)
		if img == nil {
			img = ran
		} else if ran != nil {
			img.timeSpent = min(img.timeSpent, ran.timeSpent) // The first may have had to compile a library.
		}
		return ran != nil
	})
	if memory == nil {
		return nil
	}
	img.Image, img.heaps, img.weak = memory, quickjs.NewHeapPool(memory, processors(), &s.sharedBytes), weak.Make(img)
	return img
}

// runTopLevel gives the codeImage of a VM but for its memory, or nil.
func (s *Sandbox) runTopLevel(v *quickjs.VM, m *module, engineVersion int) *codeImage {
	r := &Script{sandbox: s, prelude: preludeOf(engineVersion), forImage: true, env: Env{EngineVersion: engineVersion}}
	r.adopt(v)
	img := &codeImage{}
	panicked := s.workers.run(r.vm, m, s.limits.Time, func() {
		r.prepareVM()
		img.loading, img.exports = r.evaluate(m)
		img.timeSpent = s.limits.Time - s.workers.timeLeft(r.vm.worker)
	})
	if panicked != nil || len(r.unhandled) > 0 {
		return nil
	}
	return img
}
