package project

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

var (
	// reference matches "$${", which stands for "${", and whatever else starts like a reference.
	reference    = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// readVariables settles each variable: the command line's value, else the environment's, else the default. Only what
// "variables" declares can be set, or a misspelt name would quietly leave the default in force.
func (r *reader) readVariables(defaults, environments *yaml.Node) {
	r.variables = map[string]*yaml.Node{}
	for _, m := range r.members(defaults, "variables") {
		if !variableName.MatchString(m.key.Value) {
			r.failf(m.key, "a variable's name must be letters, digits and _, and not start with a digit")
		}
		r.variables[m.key.Value] = r.single(m)
	}
	var names []string
	for _, environment := range r.members(environments, "environments") {
		names = append(names, environment.key.Value)
		for _, m := range r.members(environment.value, "an environment") {
			switch name, value := m.key.Value, r.single(m); {
			case r.variables[name] == nil:
				r.failf(m.key, `%.64q is not under "variables"; %s`, name, r.suggestVariable(name))
			case environment.key.Value == r.options.Environment:
				r.variables[name] = value
			}
		}
	}
	if name := r.options.Environment; name != "" && !slices.Contains(names, name) {
		r.failf(&yaml.Node{}, "--env: there is no environment %.64q; %s", name, Suggest(name, names))
		r.stopped = true // Every variable that it would have set would be reported too.
	}
	for name, value := range r.options.Variables {
		if r.variables[name] == nil {
			r.failf(&yaml.Node{}, "--var: there is no variable %.64q; %s", name, r.suggestVariable(name))
			continue
		}
		r.variables[name] = unquoted(strings.ReplaceAll(value, "${", "$${"))
	}
}

// single returns a variable's value, which must be a scalar.
func (r *reader) single(m member) *yaml.Node {
	if m.value.Kind != yaml.ScalarNode {
		r.failf(m.key, "variable %.64q must be one value, not a list or a mapping", m.key.Value)
	}
	return m.value
}

func (r *reader) suggestVariable(name string) string {
	return Suggest(name, slices.Collect(maps.Keys(r.variables)))
}

// expand returns a scalar with its references filled in, or nil after a mistake. Unquoted and alone, a reference takes
// the type of its variable. Within a variable's own value, only the process's environment can be referred to.
func (r *reader) expand(node *yaml.Node, inVariable bool) *yaml.Node {
	if r.noVariables || !strings.Contains(node.Value, "${") {
		return node
	}
	expanded, failed := *node, false
	expanded.Style = yaml.DoubleQuotedStyle
	expanded.Value = reference.ReplaceAllStringFunc(node.Value, func(written string) string {
		value := r.resolve(node, written, inVariable)
		if value == nil || !r.spend(node, len(value.Value)) {
			failed = true
			return ""
		}
		if written == node.Value && node.Style == 0 {
			expanded.Tag, expanded.Style = value.Tag, value.Style
		}
		return value.Value
	})
	if failed {
		return nil
	}
	return &expanded
}

func (r *reader) resolve(at *yaml.Node, written string, inVariable bool) *yaml.Node {
	name, closed := strings.CutSuffix(written[len("${"):], "}")
	external, isExternal := strings.CutPrefix(name, "env:")
	switch value := r.variables[name]; {
	case written == "$${":
		return unquoted("${")
	case closed && strings.HasPrefix(name, "secret:"): // The service fills it in when it sends.
		return unquoted(written)
	case closed && isExternal:
		if text, _ := r.options.LookupEnv(external); text != "" {
			return unquoted(text)
		}
		r.failf(at, "the environment variable %.64q is not set", external)
	case !closed || !variableName.MatchString(name):
		r.failf(at, `"${" must start ${NAME}, ${env:NAME} or ${secret:NAME}; write "$${" for the text itself`)
	case inVariable:
		r.failf(at, "a variable cannot use another variable; write its value out, or use ${env:NAME}")
	case value == nil:
		r.failf(at, "there is no variable %.64q; %s", name, r.suggestVariable(name))
	case isNull(value):
		r.failf(at, "variable %.64s has no value; choose an environment that sets it with --env, or give --var", name)
	default:
		return r.expand(value, true)
	}
	return nil
}

// unquoted is text from outside the file. It can be a number or a boolean, but never null.
func unquoted(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	if isNull(node) {
		node.Tag = "!!str"
	}
	return node
}
