package project

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"unicode/utf8"

	esbuild "github.com/evanw/esbuild/pkg/api"
)

const (
	// readableBytes is the most code that is stored as it was laid out. More is minified, to fit --max-source-size.
	readableBytes     = 512 << 10
	minifiedLineBytes = 500
	mapComment        = "//# sourceMappingURL="
)

// buildSettings are the files beside satay.yaml that change how imports are found.
var buildSettings = []string{"tsconfig.json", "package.json", "package-lock.json"}

// bundle makes a workflow's body from its file and all that it imports. The source carries a map, by which the service
// reports errors at their place in those files. Paths in it are relative, so the version is the same in any checkout.
func (p *Project) bundle(d *definition) {
	entry := strings.ReplaceAll(d.entry, `\`, "/")
	fail := func(format string, args ...any) {
		p.Mistakes = append(p.Mistakes, mistakeAt(p.file, d.places["file"], format, args...))
	}
	if _, err := p.inputs.read(p.near(entry)); errors.Is(err, fs.ErrNotExist) {
		fail("there is no file %.200q; %s", d.entry, p.suggestFile(entry))
		return
	} else if err != nil {
		fail("%v", err)
		return
	}
	for _, name := range buildSettings {
		_, _ = p.inputs.read(p.near(name)) // A project needs none of them, and one that appears is a change.
	}
	_, _ = p.inputs.read(filepath.Join(filepath.Dir(p.near(entry)), "tsconfig.json")) // Where "satay init" puts one.
	dir, err := filepath.Abs(filepath.Dir(p.file))
	if err != nil {
		fail("%v", err)
		return
	}
	if !filepath.IsAbs(entry) {
		entry = "./" + entry
	}
	options := esbuild.BuildOptions{
		AbsWorkingDir: dir, EntryPoints: []string{entry}, Bundle: true,
		Format: esbuild.FormatESModule, Target: esbuild.ES2023, Charset: esbuild.CharsetUTF8,
		Platform: esbuild.PlatformBrowser, Conditions: []string{"worker", "module"},
		Define:    map[string]string{"process.env.NODE_ENV": `"production"`, "global": "globalThis"},
		Sourcemap: esbuild.SourceMapInline, SourcesContent: esbuild.SourcesContentExclude,
		KeepNames: true, // A class's name can become the type of a run's error.
		Plugins:   []esbuild.Plugin{{Name: "satay", Setup: p.setUpBundler}},
	}
	result := esbuild.Build(options)
	if len(result.Errors) == 0 && bytes.LastIndex(result.OutputFiles[0].Contents, []byte(mapComment)) > readableBytes {
		options.MinifyWhitespace, options.MinifyIdentifiers, options.LineLimit = true, true, minifiedLineBytes
		result = esbuild.Build(options)
	}
	for _, message := range result.Warnings {
		p.Warnings = append(p.Warnings, p.bundlerMistake(d, message))
	}
	for _, message := range result.Errors {
		p.Mistakes = append(p.Mistakes, p.bundlerMistake(d, message))
	}
	if len(result.Errors) == 0 {
		if d.body, err = withSource(d.body, string(result.OutputFiles[0].Contents)); err != nil {
			fail("%v", err)
		}
	}
}

// withSource puts a source in place of the file that a workflow's body names, and keeps its settings.
func withSource(body []byte, source string) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil {
		return nil, err
	}
	delete(fields, "file")
	fields["source"] = appendString(nil, source)
	return marshal(fields)
}

func (p *Project) setUpBundler(build esbuild.PluginBuild) {
	build.OnResolve(esbuild.OnResolveOptions{Filter: `^(https?:)?//`},
		func(args esbuild.OnResolveArgs) (esbuild.OnResolveResult, error) {
			return esbuild.OnResolveResult{Errors: []esbuild.Message{{Text: cannotImport(args.Path)}}}, nil
		})
	var reading sync.Mutex
	build.OnLoad(esbuild.OnLoadOptions{Filter: `\.([cm]?[jt]s|[jt]sx|json|txt)$`, Namespace: "file"},
		func(args esbuild.OnLoadArgs) (esbuild.OnLoadResult, error) {
			if strings.Contains(filepath.ToSlash(args.Path), "/node_modules/") {
				return esbuild.OnLoadResult{}, nil // There can be thousands, and nobody edits them.
			}
			reading.Lock()
			defer reading.Unlock()
			data, err := p.inputs.read(args.Path)
			if err == nil && !utf8.Valid(data) {
				err = errors.New(filepath.Base(args.Path) + " is not UTF-8 text; save it as UTF-8")
			}
			// A checkout on Windows gets the same code version as any other.
			text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n", "\n")
			return esbuild.OnLoadResult{Contents: &text, Loader: esbuild.LoaderDefault}, err
		})
}

func (p *Project) bundlerMistake(d *definition, message esbuild.Message) Mistake {
	at := message.Location
	if at == nil {
		return mistakeAt(p.file, d.places["file"], "%s", message.Text)
	}
	column := 1 + utf8.RuneCountInString(at.LineText[:min(at.Column, len(at.LineText))])
	return Mistake{p.near(at.File), at.Line, column, inPackage(at.File, explainImport(message))}
}

// suggestFile says what to write in place of a file that is not there.
func (p *Project) suggestFile(entry string) string {
	folder, name := filepath.Split(entry)
	found, _ := filepath.Glob(filepath.Join(p.near(folder), "*.*[jt]s")) // A folder that cannot be listed has none.
	if len(found) == 0 {
		return "the path starts from the folder of " + filepath.Base(p.file)
	}
	for i, path := range found {
		found[i] = filepath.Base(path)
	}
	return Suggest(name, found)
}
