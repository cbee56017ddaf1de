package project

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	esbuild "github.com/evanw/esbuild/pkg/api"
)

// packageFolder finds the innermost package of a path.
var packageFolder = regexp.MustCompile(`^(?:.*/)?node_modules/((?:@[^/]+/)?[^/]+)/`)

// inPackage names the package in a message about one of its files.
func inPackage(file, message string) string {
	if match := packageFolder.FindStringSubmatch(filepath.ToSlash(file)); match != nil {
		return "in the package " + match[1] + ": " + message
	}
	return message
}

func cannotImport(path string) string {
	return "a workflow cannot import " + path + ", since it runs without Node, files or network; do that work in a task"
}

// explainImport says what to do about an import that was not found. It leaves any other message as it is.
func explainImport(message esbuild.Message) string {
	name, unresolved := strings.CutPrefix(message.Text, `Could not resolve "`)
	name = strings.TrimSuffix(name, `"`)
	// esbuild has the list of Node's modules, and shows it only in a note.
	ofNode := slices.ContainsFunc(message.Notes, func(note esbuild.Note) bool {
		return strings.Contains(note.Text, "is built into node")
	})
	switch {
	case !unresolved || strings.HasPrefix(name, "."):
		return message.Text
	case ofNode || strings.HasPrefix(name, "node:"):
		return cannotImport(name)
	default:
		return message.Text + `; a package needs "npm install", and a file's path starts with ./`
	}
}
