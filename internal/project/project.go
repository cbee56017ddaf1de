// Package project reads a folder whose satay.yaml defines tasks, workflows, crons and hooks, and deploys it.
//
// It checks what needs the file: syntax, the names and types of fields, variables and imports. The rules for values are
// the service's, which judges them all before it stores any.
package project

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	satay "github.com/satay-go/satay/clients/go"
)

// FileName is the name of the file that makes a folder a project.
const FileName = "satay.yaml"

// codeEndings are those of a workflow's file, which is easily taken for what is deployed.
var codeEndings = []string{".js", ".mjs", ".ts", ".mts"}

// Options say which project to read, and with which variables.
type Options struct {
	// Path is the project's folder, or its YAML file.
	Path string
	// Environment names one of the file's environments, or is empty.
	Environment string
	// Variables replace those of the file.
	Variables map[string]string
	// LookupEnv gives what ${env:NAME} stands for.
	LookupEnv func(name string) (string, bool)
}

// Project is a project as it was when it was read.
type Project struct {
	// Mistakes keep the project from being deployed. Warnings do not.
	Mistakes, Warnings []Mistake

	file string
	// name is that under which the service knows what the project has deployed, or "".
	name        string
	definitions []*definition
	// inputs are the files that were read, or looked for.
	inputs inputs
}

// definition is one task, workflow, cron or hook.
type definition struct {
	kind satay.DefinitionKind
	name string
	// body is that of its PUT.
	body json.RawMessage
	// places has the node of each field by its dotted path, and that of the name under "".
	places map[string]*yaml.Node
	// entry is a workflow's file as satay.yaml spells it, if it has one.
	entry string
}

// Load reads a project and bundles its workflows. Whatever goes wrong is among the project's Mistakes.
func Load(options Options) *Project {
	p := &Project{file: options.Path, inputs: inputs{}}
	if info, err := os.Stat(p.file); err == nil && info.IsDir() {
		p.file = filepath.Join(p.file, FileName)
	}
	if slices.Contains(codeEndings, filepath.Ext(p.file)) {
		p.Mistakes = []Mistake{{File: p.file, Message: `is code; list it under "workflows" in ` + FileName +
			", and name that file's folder"}}
		return p
	}
	text, err := p.inputs.read(p.file)
	if err != nil {
		message := fmt.Sprintf("cannot be read: %v", errors.Unwrap(err))
		if errors.Is(err, fs.ErrNotExist) {
			message = `does not exist; name a project's folder, or make one with "satay init"`
			if other := strings.TrimSuffix(p.file, ".yaml") + ".yml"; exists(other) {
				message = "does not exist, but " + other + " does; rename it, or give its path"
			}
		}
		p.Mistakes = []Mistake{{File: p.file, Message: message}}
		return p
	}
	p.name, p.definitions, p.Mistakes = parse(p.file, text, options)
	for _, d := range p.definitions {
		if d.entry != "" {
			p.bundle(d)
		}
	}
	p.Mistakes, p.Warnings = tidy(p.Mistakes), tidy(p.Warnings)
	return p
}

// near turns a path that is relative to the project into one that the user can open from where they stand.
func (p *Project) near(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(p.file), filepath.FromSlash(path))
}

// Names lists the project's definitions of one kind.
func (p *Project) Names(kind satay.DefinitionKind) []string {
	var names []string
	for _, d := range p.definitions {
		if d.kind == kind {
			names = append(names, d.name)
		}
	}
	return names
}
