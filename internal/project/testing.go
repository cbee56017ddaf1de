package project

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	satay "github.com/satay-go/satay/clients/go"
)

// IsTestFile reports whether a file's name is that of a test file.
func IsTestFile(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".test.yaml") || strings.HasSuffix(name, ".test.yml")
}

// Root gives the project that a test file or a folder is in, or path itself if there is none.
func Root(path string) string {
	if info, err := os.Stat(path); err != nil || !info.IsDir() && !IsTestFile(path) {
		return path
	}
	for dir := path; ; dir = filepath.Join(dir, "..") {
		if exists(filepath.Join(dir, FileName)) {
			return dir
		}
		if whole, err := filepath.Abs(dir); err != nil || whole == filepath.Dir(whole) {
			return path
		}
	}
}

// ReadTests reads a test file, or those in and below a folder. It passes over hidden folders, packages and other
// projects.
func ReadTests(root string) (tests []Test, mistakes []Mistake) {
	if info, err := os.Stat(root); err == nil && !info.IsDir() && !IsTestFile(root) {
		root = filepath.Dir(root) // It is the project's own file.
	} else if err == nil && info.IsDir() {
		root += string(filepath.Separator) // This has a link to a folder followed.
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		var text []byte
		switch {
		case err != nil:
		case entry.IsDir() && path != root &&
			(entry.Name()[0] == '.' || entry.Name() == "node_modules" || exists(filepath.Join(path, FileName))):
			return fs.SkipDir
		case entry.IsDir() || !IsTestFile(path) || entry.Name()[0] == '.': // Editors keep hidden files beside others.
			return nil
		default:
			text, err = os.ReadFile(path)
		}
		if err != nil {
			mistakes = append(mistakes, Mistake{File: path, Message: "cannot be read: " + err.Error()})
			return nil
		}
		found, wrong := ParseTests(path, text)
		tests, mistakes = append(tests, found...), append(mistakes, wrong...)
		return nil
	})
	return tests, mistakes
}

// Task gives a task's fields, which are zero if the project has no such task.
func (p *Project) Task(name string) (task satay.PutTaskRequest) {
	for _, d := range p.definitions {
		if d.kind == satay.DefinitionKindTask && d.name == name {
			_ = json.Unmarshal(d.body, &task) // It was written from that type.
		}
	}
	return task
}

// offlineTask is a task that is never sent. Its host is one that RFC 2606 reserves.
const offlineTask = `{"url":"https://offline.invalid/"}`

// Offline gives the project as a test deploys it: with no cron or hook, and with tasks that keep their rules and lose
// their addresses and secrets. It gains those of the given tasks that it lacks.
func (p *Project) Offline(tasks []string) *Project {
	offline, missing := &Project{file: p.file}, map[string]bool{}
	for _, name := range tasks {
		missing[name] = true
	}
	for _, d := range p.definitions {
		switch d.kind {
		case satay.DefinitionKindTask:
			var fields map[string]json.RawMessage
			_ = json.Unmarshal(d.body, &fields) // Both are objects that this package wrote.
			_ = json.Unmarshal([]byte(offlineTask), &fields)
			for _, name := range []string{"headers", "auth", "tls", "signing_secret", "paused"} {
				delete(fields, name)
			}
			task := *d
			task.body, _ = marshal(fields)
			offline.definitions, missing[d.name] = append(offline.definitions, &task), false
		case satay.DefinitionKindWorkflow:
			offline.definitions = append(offline.definitions, d)
		}
	}
	for _, name := range tasks {
		if missing[name] {
			offline.definitions = append(offline.definitions, &definition{
				kind: satay.DefinitionKindTask, name: name, body: []byte(offlineTask), places: noPlace,
			})
		}
	}
	return offline
}

var noPlace = map[string]*yaml.Node{"": {}}
