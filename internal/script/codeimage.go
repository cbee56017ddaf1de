package script

import (
	"time"
	"weak"
)

// maxImageBytes bounds the heap of a codeImage, the blocks that its code has freed included.
const maxImageBytes = 16 << 20

// codeImage is the image of a VM in which a module's top-level code has run up to its end or its first await. That is
// just where a run without an image calls the prelude's start, so the promise jobs that the code queued are still to
// run, and the heap has the same blocks in use. A run cannot tell whether it started from one.
type codeImage struct {
	*image
	loading, exports value         // as vm.evaluate gave them
	timeSpent        time.Duration // by the top-level code; each run's first turn is charged for it
	heaps            *heapPool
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
	pages, homes, err := mapTwinHomes(maxImageBytes)
	if err != nil {
		return nil
	}
	defer unmapPages(pages)
	v, img := s.runTopLevel(m, engineVersion, homes[0])
	if img == nil {
		return nil
	}
	twin, again := s.runTopLevel(m, engineVersion, homes[1])
	if again == nil {
		return nil
	}
	img.timeSpent = min(img.timeSpent, again.timeSpent) // The first may have had to compile a library.
	if img.image = newImage(v, twin); img.image == nil {
		return nil
	}
	img.heaps, img.weak = &heapPool{max: processors(), usedBytes: &s.sharedBytes}, weak.Make(img)
	return img
}

// runTopLevel gives a VM that is all in home, and its codeImage but for the memory; or nils.
func (s *Sandbox) runTopLevel(m *module, engineVersion int, home []byte) (*vm, *codeImage) {
	r := &Script{sandbox: s, prelude: preludeOf(engineVersion), forImage: true, env: Env{EngineVersion: engineVersion}}
	v, img := &vm{script: r}, &codeImage{}
	r.vm, v.heap.contiguous = v, true
	v.heap.init(home)
	defer v.heap.unmapExtra()
	r.prelude.image.restore(v)
	panicked := s.workers.run(v, m, s.limits.Time, func() {
		r.prepareVM()
		img.loading, img.exports = r.evaluate(m)
		img.timeSpent = s.limits.Time - s.workers.timeLeft(v.worker)
	})
	if panicked != nil || v.heap.revoked || v.heap.extra != nil || v.refused || len(r.unhandled) > 0 {
		return nil, nil
	}
	return v, img
}
