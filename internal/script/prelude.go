package script

import (
	"cmp"
	"embed"
	"slices"

	"github.com/satay-go/satay/internal/script/quickjs"
)

//go:embed prelude/*.js
var preludeFiles embed.FS

// coreModules make ctx. Each is listed after those that it imports.
var coreModules = []string{
	"host.js", "errors.js", "options.js", "commands.js", "map.js", "globals.js", "tracking.js", "values.js", "main.js",
}

// EngineVersion names the values and the platform that a new run gets, and keeps for good. It must grow whenever the
// same code could compute something else, and runs of every lower version must go on computing what they did.
//
// Most changes of meaning need no new version, because they touch only what comes after a journal's end.
const EngineVersion = 2

// preludes has the prelude of each engine version, made on first use from the modules that add its globals. It depends
// on nothing but the program's own code, so failing to build one is a bug, and panics.
var preludes = [EngineVersion + 1]func() *prelude{
	1: lazyPrelude("version1.js"),
	2: lazyPrelude("timers.js", "stacks.js", "json.js", "sort.js", "library.js", "web.js", "intl.js", "events.js",
		"talk.js"),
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
	image   *quickjs.Image
	entries [entryCount]value
	// usedBytes is what the prelude itself has allocated, which does not count against a run's limit.
	usedBytes int
}

const maxPreludeBytes = 1 << 20

func buildPrelude(platform []string) *prelude {
	// They are parsed in a VM of their own, to keep the parser's garbage out of the image.
	var modules [][]byte
	quickjs.WithPlainVM(func(v *quickjs.VM) {
		for _, name := range slices.Concat(coreModules, platform) {
			source, err := preludeFiles.ReadFile("prelude/" + name)
			if err != nil {
				panic(err)
			}
			modules = append(modules, mustCompile(v, name, string(source), quickjs.Module))
		}
	})

	stack := quickjs.NewStack()
	defer stack.Close()
	var p *prelude
	image := quickjs.BuildImage(maxPreludeBytes, nil, func(v *quickjs.VM) bool {
		v.Init(stack)
		p = cmp.Or(p, runPrelude(v, modules))
		return true
	})
	if p.image = image; image == nil {
		panic("the sandbox's prelude is too large, or does not build the same way twice")
	}
	return p
}

// mustCompile is for the program's own sources.
func mustCompile(v *quickjs.VM, name, source string, kind quickjs.SourceKind) []byte {
	v.StripDebugInfo()
	bytecode, ok := v.Compile(name, source, kind)
	if !ok {
		panic("compile " + name + ": " + v.Text(v.TakeException()))
	}
	return bytecode
}

// runPrelude gives the prelude of a VM but for its image.
func runPrelude(v *quickjs.VM, modules [][]byte) *prelude {
	installHost(v)
	var exports value
	for i, bytecode := range modules {
		loading, exported, ok := v.RunModule(bytecode)
		if !ok {
			panic("link the prelude: " + v.Text(v.TakeException()))
		}
		if !loading.IsUndefined() {
			panic("run the prelude: " + v.Text(loading.Object().Result()))
		}
		if i == len(coreModules)-1 {
			exports = exported
		} else {
			v.Free(exported)
		}
	}
	p := &prelude{}
	for i, name := range entryNames {
		p.entries[i] = v.GetNamed(exports, name)
	}
	v.Confine()
	v.Collect()
	p.usedBytes = v.UsedBytes()
	return p
}

// entry gives v's own copy of one of the prelude's exports.
func (p *prelude) entry(v *vm, e entry) value { return p.image.ValueIn(v.VM, p.entries[e]) }
