// Package script is the JavaScript sandbox that workflow code runs in: outcomes go in, and commands come out.
//
// The engine is in package quickjs. What workflow code sees as ctx is written in JavaScript, in prelude/, and reaches
// Go through the functions in host.go. Each run has a VM that starts as a copy of an image and is dropped whole at the
// end, so no run can leave anything for another. The image holds the prelude (prelude.go) and, for code that is started
// often, what its top-level code made (codeimage.go). Short runs of such code share a heap (history.go).
//
// A turn is one stretch of running a workflow's code: from its start or an outcome, until it can go no further.
//
// The sandbox guards against mistakes, not against an author who attacks the engine. It needs a 64-bit platform.
package script

import (
	"bytes"
	"runtime"
	"sync/atomic"
	"time"
	"weak"

	"github.com/satay-go/satay/internal/script/quickjs"
)

// Limits bounds workflow code. Each field must be positive.
type Limits struct {
	Time        time.Duration // of one turn's own work; --script-timeout
	MemoryBytes int           // of one script; --max-script-memory
	ValueBytes  int           // --max-value-size
	ValueDepth  int           // --max-value-depth
	KeyBytes    int           // --max-key-size
	MapItems    int           // --max-map-items
}

// Sandbox compiles and runs workflows. It is safe for concurrent use.
type Sandbox struct {
	limits  Limits
	workers *workers
	regions quickjs.RegionPool
	images  imageCache

	compiling   module       // stands for all sources that are being compiled, so that they take slots as one workflow
	sharedBytes atomic.Int64 // of all shared heaps
}

// New makes a sandbox, which the caller must close.
func New(limits Limits) *Sandbox {
	preludeOf(EngineVersion) // The first run should not have to wait for it.
	return &Sandbox{limits: limits, workers: newWorkers(), images: imageCache{budget: imageCacheBytes}}
}

// Abort cuts short every long turn, now and from now on, as if its time were up. The caller must not act on a turn
// that ends after this.
func (s *Sandbox) Abort() {
	s.workers.mu.Lock()
	defer s.workers.mu.Unlock()
	s.workers.aborted = true
}

// Close frees what the sandbox holds. Scripts are closed by their owners, before or after.
func (s *Sandbox) Close() {
	s.workers.close()
	s.regions.Close()
	s.images.close()
}

// Start runs a program's top-level code and then its function, with a JSON input, until it can go no further. The
// caller must close the script, unless a turn has ended it.
func (s *Sandbox) Start(p *Program, input []byte, env Env) (*Script, Turn) {
	code := p.module(env.EngineVersion)
	return s.start(code, s.imageOf(code, env.EngineVersion), input, env)
}

// start runs the top-level code too, if img is nil.
func (s *Sandbox) start(code *module, img *codeImage, input []byte, env Env) (*Script, Turn) {
	if len(input) == 0 {
		input = []byte("null")
	}
	r := &Script{sandbox: s, code: code}
	if env.Observe {
		r.observer = newObserver()
	}
	if env.Tally {
		r.tally = &tally{}
	}
	var image weak.Pointer[codeImage] // A history must not keep alive an image that the cache has dropped.
	if img != nil {
		image = img.weak
		if !env.Observe && !env.Tally && len(input) <= maxHistoryBytes/2 {
			r.history, input = &history{}, bytes.Clone(input)
		}
	}
	turn := record(r, len(input), func() Turn { return r.callFunction(image.Value(), input, env) })
	runtime.KeepAlive(img)
	return r, turn
}

// callFunction runs the first turn.
func (r *Script) callFunction(img *codeImage, input []byte, env Env) Turn {
	call := func(loading, exports value) { r.function = r.enter(entryStart, loading, exports, r.decode(input)) }
	if img == nil {
		return r.begin(env, func() { call(r.evaluate(r.code)) })
	}
	var v *quickjs.VM
	if h := r.history; h != nil && !h.private {
		if v = img.heaps.NewVM(); v != nil {
			h.pool = img.heaps
		}
	}
	if v == nil {
		v = img.NewVM(&r.sandbox.regions)
	}
	r.timeSpent = img.timeSpent
	return r.beginIn(v, env, func() {
		call(img.ValueIn(v, img.loading), img.ValueIn(v, img.exports))
	})
}
