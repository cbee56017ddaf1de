package script

import (
	"embed"
	"math"
	"os"
	"slices"
	"time"
	"unsafe"

	"modernc.org/libc"
	qjs "modernc.org/libquickjs"
)

//go:embed prelude/*.js
var preludeFiles embed.FS

// coreModules make ctx. Each is listed after those that it imports.
var coreModules = []string{
	"host.js", "errors.js", "options.js", "commands.js", "map.js", "globals.js", "tracking.js", "values.js", "main.js",
}

// EngineVersion names the values and the platform that a new run gets, and keeps for good. It must grow whenever the
// same code could compute something else, and runs of every lower version must go on computing what they did.
const EngineVersion = 2

// preludes has the prelude of each engine version, made on first use from the modules that add its globals. It depends
// on nothing but the program's own code, so failing to build one is a bug, and panics.
var preludes = [EngineVersion + 1]func() *prelude{
	1: lazyPrelude("version1.js"),
	2: lazyPrelude("timers.js", "stacks.js", "json.js", "sort.js", "library.js", "web.js", "intl.js"),
}

func lazyPrelude(platform ...string) func() *prelude {
	return onceItSucceeds(func() *prelude { return buildPrelude(platform) })
}

func preludeOf(engineVersion int) *prelude {
	if engineVersion < 1 || engineVersion > EngineVersion {
		panic(Faultf("the run needs engine version %d, and this node has %d", engineVersion, EngineVersion))
	}
	return preludes[engineVersion]()
}

// entry is an object that prelude/main.js exports.
type entry int

const (
	entryStart entry = iota
	entryInspect
	entryBigInt
	entryFailure
	entryUncaught
	entryWhere
	entryStop
	entryTypeError
	entryPlain
	entryHiddenClass
	entryCount
)

var entryNames = [entryCount]string{
	"start", "inspect", "bigInt", "failure", "uncaught", "where", "stop", "typeError", "plain", "hiddenClass",
}

// prelude is the image of a VM that has loaded the modules in prelude/ and run nothing else. Every VM starts from it,
// or from a codeImage that did.
type prelude struct {
	image   *image
	entries [entryCount]value
	// usedBytes is what the prelude itself has allocated, which does not count against a run's limit.
	usedBytes uintptr
}

func buildPrelude(platform []string) *prelude {
	pages, homes, err := mapTwinHomes(chunkBytes)
	if err != nil {
		panic(memoryRefused(err))
	}
	defer unmapPages(pages)
	tls := libc.NewTLS()
	defer tls.Close()
	useUTC(tls)

	modules := compilePrelude(tls, homes[0], slices.Concat(coreModules, platform))
	clear(homes[0])
	v, entries := runPrelude(tls, homes[0], modules)
	twin, _ := runPrelude(tls, homes[1], modules)
	img := newImage(v, twin)
	if img == nil {
		panic("the sandbox's prelude does not fit in one chunk, or does not build the same way twice")
	}
	return &prelude{image: img, entries: entries, usedBytes: uintptr(v.usage().Fmalloc_size)}
}

// useUTC sets the zone of the engine's C library, which also sets the process's own variable; that is put back.
func useUTC(tls *libc.TLS) {
	_ = time.Local.String() // Go reads TZ once, on first use.
	zone, wasSet := os.LookupEnv("TZ")
	text := tls.Alloc(8)
	defer tls.Free(8)
	copy(bytesAt(text, 8), "TZ\x00UTC0\x00")
	libc.Xsetenv(tls, text, text+3, 1)
	if wasSet {
		_ = os.Setenv("TZ", zone)
	} else {
		_ = os.Unsetenv("TZ")
	}
}

func newBareVM(tls *libc.TLS, home []byte) *vm {
	v := &vm{tls: tls, memoryLimit: math.MaxInt32}
	v.heap.init(home)
	const size = int(unsafe.Sizeof(qjs.TJSMallocFunctions{}))
	functions := tls.Alloc(size)
	defer tls.Free(size)
	*at[qjs.TJSMallocFunctions](functions) = qjs.TJSMallocFunctions{
		Fjs_malloc:             callback(engineMalloc),
		Fjs_free:               callback(engineFree),
		Fjs_realloc:            callback(engineRealloc),
		Fjs_malloc_usable_size: callback(engineUsableSize),
	}
	v.rt = qjs.XJS_NewRuntime2(tls, functions, v.handle())
	v.ctx = qjs.XJS_NewContext(tls, v.rt)
	return v
}

// compilePrelude parses in a VM of its own, to keep the parser's garbage out of the image.
func compilePrelude(tls *libc.TLS, home []byte, names []string) (modules [][]byte) {
	v := newBareVM(tls, home)
	qjs.XJS_SetStripInfo(tls, v.rt, qjs.MJS_STRIP_DEBUG)
	for _, name := range names {
		source, err := preludeFiles.ReadFile("prelude/" + name)
		if err != nil {
			panic(err)
		}
		bytecode, ok := v.compile(name, string(source), qjs.MJS_EVAL_TYPE_MODULE)
		if !ok {
			panic("compile " + name + ": " + read(v, v.exception()))
		}
		modules = append(modules, bytecode)
	}
	v.heap.unmapExtra()
	return modules
}

func runPrelude(tls *libc.TLS, home []byte, modules [][]byte) (v *vm, entries [entryCount]value) {
	v = newBareVM(tls, home)
	v.installHost()
	var exports value
	for i, bytecode := range modules {
		loading, exported, ok := v.evaluate(v.load(bytecode))
		if !ok {
			panic("link the prelude: " + read(v, v.exception()))
		}
		if !isUndefined(loading) {
			panic("run the prelude: " + read(v, qjs.XJS_PromiseResult(tls, v.ctx, loading)))
		}
		if i == len(coreModules)-1 {
			exports = exported
		} else {
			v.free(exported)
		}
	}
	for i, name := range entryNames {
		entries[i] = v.property(exports, name)
	}

	qjs.XJS_SetInterruptHandler(tls, v.rt, callback(interruptIfOverdue), 0)
	qjs.XJS_SetHostPromiseRejectionTracker(tls, v.rt, callback(trackRejection), 0)
	qjs.XJS_SetModuleLoaderFunc(tls, v.rt, callback(refuseImport), 0, 0)
	at[qjs.TJSContext](v.ctx).Feval_internal = 0
	qjs.XJS_RunGC(tls, v.rt)
	v.runtime().Fmalloc_gc_threshold = 0 // postponeCollection sets it in each copy.
	return v, entries
}

// entry gives v's own copy of one of the prelude's exports.
func (p *prelude) entry(v *vm, e entry) value { return p.image.valueIn(v, p.entries[e]) }
