package project

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	satay "github.com/satay-go/satay/clients/go"
)

var sections = []string{"name", "variables", "environments", "tasks", "workflows", "crons", "hooks"}

// workflowFields is a workflow in the file. The other kinds are written as the API takes them.
type workflowFields struct {
	File string `json:"file"`
	satay.PutWorkflowRequest
	// These hide the members of the request that the file does not take.
	Source, CodeVersion, CreatedAt struct{} `json:"-"`
}

// echoedFields are accepted by the API only so that what was read can be put back.
var echoedFields = []string{"name", "next_at", "last_run_id", "last_refusal"}

// parse reads the text of a satay.yaml. A workflow that has an entry is still to be bundled.
func parse(file string, text []byte, options Options) (name string, _ []*definition, _ []Mistake) {
	r := newReader(file, text, options)
	top := map[string]*yaml.Node{}
	for _, name := range sections {
		top[name] = &yaml.Node{}
	}
	for _, m := range r.members(r.document(text), "the file") {
		if name := m.key.Value; top[name] != nil {
			top[name] = m.value
		} else if !strings.HasPrefix(name, "x-") {
			r.failf(m.key, `unknown section %.64q; %s`, name, Suggest(name, sections))
		}
	}
	if len(r.mistakes) > 0 {
		return "", nil, r.mistakes // Whatever rests on a section that is lost would be reported too.
	}
	r.readVariables(top["variables"], top["environments"])
	if !isNull(top["name"]) {
		name, _ = r.scalar(top["name"], reflect.String, "name").(string)
	}

	var all []*definition
	for _, kind := range []satay.DefinitionKind{
		satay.DefinitionKindTask, satay.DefinitionKindWorkflow, satay.DefinitionKindCron, satay.DefinitionKindHook,
	} {
		for _, m := range r.members(top[string(kind)+"s"], string(kind)+"s") {
			all = append(all, r.definition(kind, m))
		}
	}
	return name, all, r.mistakes
}

func (r *reader) definition(kind satay.DefinitionKind, m member) *definition {
	d := &definition{kind: kind, name: m.key.Value, places: map[string]*yaml.Node{"": m.key}}
	before := len(r.mistakes)
	if kind != satay.DefinitionKindWorkflow && m.value.Kind == yaml.ScalarNode && !isNull(m.value) {
		r.failf(m.value, "%s %.64q needs its fields on indented lines below it; if it is itself a field, indent it further",
			kind, d.name)
		return d
	}
	var fields map[string]any
	switch kind {
	case satay.DefinitionKindTask:
		fields = r.object(d, m.value, reflect.TypeFor[satay.PutTaskRequest](), "")
	case satay.DefinitionKindCron:
		fields = r.object(d, m.value, reflect.TypeFor[satay.PutCronRequest](), "")
	case satay.DefinitionKindHook:
		fields = r.object(d, m.value, reflect.TypeFor[satay.PutHookRequest](), "")
	case satay.DefinitionKindWorkflow:
		fields = r.workflow(d, m.value)
		if len(r.mistakes) == before && (d.entry == "") == (fields["steps"] == nil) {
			r.failf(m.key, `a workflow needs either "file" or "steps"`)
		}
	}
	var err error
	if d.body, err = marshal(fields); err != nil {
		r.failf(m.key, "%v", err)
	}
	return d
}

func (r *reader) workflow(d *definition, node *yaml.Node) map[string]any {
	if node.Kind == yaml.ScalarNode && !isNull(node) { // "pay: pay.ts" is short for "pay: {file: pay.ts}".
		key := *node
		key.Value, key.Tag = "file", "!!str"
		node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{&key, node}}
	}
	fields := r.object(d, node, reflect.TypeFor[workflowFields](), "")
	d.entry, _ = fields["file"].(string)
	return fields
}

// object reads a mapping whose members are the JSON fields of a struct. A field with no value is left out.
func (r *reader) object(d *definition, node *yaml.Node, of reflect.Type, path string) map[string]any {
	known := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(of) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !field.Anonymous && name != "-" && !slices.Contains(echoedFields, name) {
			known[name] = field.Type
		}
	}
	what, prefix := "a "+string(d.kind), ""
	if path != "" {
		what, prefix = path, path+"."
	}
	if path != "" && node.Kind == yaml.ScalarNode && !isNull(node) {
		r.failf(node, `%s must be a mapping, written as {name: value}; its fields are %s`, path,
			strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		return nil
	}
	fields := map[string]any{}
	for _, m := range r.members(node, what) {
		switch name := m.key.Value; {
		case known[name] == nil:
			r.failf(m.key, "%s has no field %.64q; %s", what, name, Suggest(name, slices.Collect(maps.Keys(known))))
		case !isNull(m.value):
			d.places[prefix+name] = m.key
			if value := r.field(d, m.value, known[name], prefix+name); value != nil {
				fields[name] = value
			}
		}
	}
	return fields
}

// field reads a value of the type that the API has for it. After a mistake, or for what is switched off, it
// gives nil.
func (r *reader) field(d *definition, node *yaml.Node, of reflect.Type, path string) any {
	if of == reflect.TypeFor[json.RawMessage]() {
		return json.RawMessage(r.appendJSON(nil, node))
	}
	if of == reflect.TypeFor[satay.BreakerRequest]() && node.Kind == yaml.ScalarNode {
		if on, _ := r.scalar(node, reflect.Bool, "breaker, unless it has fields,").(bool); on {
			return map[string]any{}
		}
		return nil
	}
	if path == "lane" {
		node = r.unquotedTemplate(node)
	}
	switch of.Kind() {
	case reflect.Pointer:
		return r.field(d, node, of.Elem(), path)
	case reflect.Struct:
		return r.object(d, node, of, path)
	case reflect.Map:
		entries := map[string]any{}
		for _, m := range r.members(node, path) {
			d.places[path+"."+m.key.Value] = m.key
			entries[m.key.Value] = r.field(d, m.value, of.Elem(), "each of "+path)
		}
		return entries
	case reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			r.failf(node, "%s must be a list, written as [a, b] or with a dash before each item", path)
			return nil
		}
		items := []any{}
		for _, item := range node.Content {
			items = append(items, r.field(d, r.follow(item), of.Elem(), "each of "+path))
		}
		return items
	default:
		return r.scalar(node, of.Kind(), path)
	}
}
