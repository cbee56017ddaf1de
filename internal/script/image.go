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

// images has the image of each engine version, made on first use from the modules that add its globals. An image
// depends on nothing but the program's own code, so failing to build one is a bug, and panics.
var images = [EngineVersion + 1]func() *image{
	1: lazyImage("version1.js"),
	2: lazyImage("timers.js", "stacks.js", "json.js", "sort.js", "library.js", "web.js", "intl.js"),
}

func lazyImage(platform ...string) func() *image {
	return onceItSucceeds(func() *image { return buildImage(platform) })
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

// firstCollection is how much a run may allocate before the engine first looks for cycles. Most end sooner.
const firstCollection = 512 << 10

// image is the memory of a VM that has loaded the prelude and run nothing else. Every run starts as a copy of it,
// which is as isolated as a new VM and far cheaper to make.
type image struct {
	words    []uintptr
	pointers []uint32 // the indexes of the words that hold addresses within the image
	base     uintptr  // where it was built; the addresses below are from that place too
	rt, ctx  uintptr
	free     [classCount]uintptr
	shapes   []unfiledShape
	entries  [entryCount]value
}

// buildImage finds the pointers by building twice, in two places: they are the words that point into the first copy
// and differ by the distance between the two. That is an odd number of pages, so that a dead pointer of which more
// than the lowest byte has been overwritten does not pass for one.
func buildImage(platform []string) *image {
	const distance = chunkBytes + pageBytes
	pages, err := mapPages(distance + chunkBytes)
	if err != nil {
		panic(memoryRefused(err))
	}
	defer unmapPages(pages)
	tls := libc.NewTLS()
	defer tls.Close()
	useUTC(tls)

	prelude := compilePrelude(tls, pages[:chunkBytes], slices.Concat(coreModules, platform))
	clear(pages[:chunkBytes])
	img, twin := capture(tls, pages[:chunkBytes], prelude), capture(tls, pages[distance:], prelude)
	if len(img.words) != len(twin.words) {
		panic("the sandbox's image does not build the same way twice")
	}
	for i, word := range img.words {
		if word-img.base < chunkBytes && twin.words[i]-word == distance {
			img.pointers = append(img.pointers, uint32(i))
		}
	}
	return img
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
	for _, pages := range v.heap.extra {
		unmapPages(pages)
	}
	return modules
}

func capture(tls *libc.TLS, home []byte, prelude [][]byte) *image {
	v := newBareVM(tls, home)
	v.installHost()
	var exports value
	for i, bytecode := range prelude {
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
	img := &image{base: address(home), rt: v.rt, ctx: v.ctx}
	for i, name := range entryNames {
		img.entries[i] = v.property(exports, name)
	}

	qjs.XJS_SetInterruptHandler(tls, v.rt, callback(interruptIfOverdue), 0)
	qjs.XJS_SetHostPromiseRejectionTracker(tls, v.rt, callback(trackRejection), 0)
	qjs.XJS_SetModuleLoaderFunc(tls, v.rt, callback(refuseImport), 0, 0)
	at[qjs.TJSContext](v.ctx).Feval_internal = 0
	qjs.XJS_RunGC(tls, v.rt)
	img.shapes = v.unfileShapes()

	if v.heap.extra != nil {
		panic("the sandbox's image does not fit in one chunk")
	}
	img.free = v.heap.free
	img.words = slices.Clone(unsafe.Slice(at[uintptr](img.base), v.heap.touched/headerBytes))
	return img
}

// restore makes v a copy of the image, in the home chunk of its heap. memoryBytes is what it may allocate on top.
func (img *image) restore(v *vm, memoryBytes int) {
	base := address(v.heap.home)
	shift := base - img.base
	words := unsafe.Slice(at[uintptr](base), len(img.words))
	copy(words, img.words)
	for _, i := range img.pointers {
		words[i] += shift
	}
	for class, block := range img.free {
		if block != 0 {
			v.heap.free[class] = block + shift
		}
	}
	v.heap.touched = uintptr(len(words)) * headerBytes
	v.heap.top = base + v.heap.touched
	v.rt, v.ctx = img.rt+shift, img.ctx+shift
	v.fileShapes(img.shapes, shift)
	v.usage().Fopaque = v.handle()
	v.memoryLimit = uintptr(v.usage().Fmalloc_size) + uintptr(memoryBytes)
	v.runtime().Fmalloc_gc_threshold = v.usage().Fmalloc_size + qjs.Tsize_t(min(firstCollection, memoryBytes/4))
}

// entry gives v's own copy of one of the prelude's exports.
func (img *image) entry(v *vm, e entry) value {
	function := img.entries[e]
	*payload[uintptr](&function) += address(v.heap.home) - img.base
	return function
}
