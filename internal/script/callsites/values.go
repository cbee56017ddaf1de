package callsites

import (
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// role is the part of ctx that an expression stands for.
type role int

const (
	unknown role = iota
	context
	callers // ctx.tasks or ctx.workflows
	callee  // one of their members
	mapper  // ctx.map
	patch   // ctx.patched
)

type value struct {
	role role
	kind Kind
	name string
	// spelt is where a callee's name stands.
	spelt *js.LiteralExpr
}

func (v value) bare() value { return value{role: v.role, kind: v.kind, name: v.name} }

// notNames are members that the language itself looks for, and that name no task.
var notNames = []string{"", "then", "toJSON"}

func (v value) member(token *js.LiteralExpr) value {
	switch name := textOf(token); {
	case v.role == context && name == "tasks":
		return value{role: callers, kind: Task}
	case v.role == context && name == "workflows":
		return value{role: callers, kind: Workflow}
	case v.role == context && name == "map":
		return value{role: mapper}
	case v.role == context && name == "patched":
		return value{role: patch}
	case v.role == callers && !slices.Contains(notNames, name):
		return value{callee, v.kind, name, token}
	}
	return value{}
}

// variable is what is known of one declared name.
type variable struct {
	value value
	// definition is the function or expression that it was declared as, if any.
	definition js.INode
	// writes counts its declarations and assignments, and reads its other uses. calls are those reads that call it.
	writes, reads int
	calls         []*js.CallExpr
}

func (r *reader) variable(v *js.Var) *variable {
	for v.Link != nil {
		v = v.Link
	}
	if r.variables[v] == nil {
		r.variables[v] = &variable{}
	}
	return r.variables[v]
}

// survey notes how each variable is used, the words of the code, and whether it catches errors.
func (r *reader) survey(at path) {
	if token := literal(at.node()); token != nil {
		r.words[textOf(token)] = true
	}
	switch node := at.node().(type) {
	case *js.TryStmt:
		r.catches = true
	case *js.DotExpr, *js.IndexExpr:
		_, name := access(node)
		r.catches = r.catches || slices.Contains([]string{"catch", "then", "allSettled", "any", "race"}, textOf(name))
	case *js.PropertyName:
		r.catches = r.catches || textOf(&node.Literal) == "collect"
	case *js.Var:
		r.noteUse(node, at)
	}
}

func (r *reader) noteUse(node *js.Var, at path) {
	v := r.variable(node)
	if isAssigned(at) {
		v.writes++
		return
	}
	switch parent := at.up().node().(type) {
	case *js.FuncDecl:
		v.writes, v.definition = v.writes+1, parent
	case *js.BindingElement:
		if parent.Binding != js.IBinding(node) {
			v.reads++
		} else if v.writes++; parent.Default != nil {
			v.definition = parent.Default
		}
	case *js.CallExpr:
		if ungroup(parent.X) == js.INode(node) {
			v.calls = append(v.calls, parent)
		}
		if keptName(parent) == nil {
			v.reads++
		}
	default:
		v.reads++
	}
}

// isAssigned reports whether a node is the target of an assignment, or within one that is a pattern.
func isAssigned(at path) bool {
	for {
		node := at.node()
		switch at = at.up(); parent := at.node().(type) {
		case *js.ArrayExpr, *js.ObjectExpr, *js.Property:
		case *js.BinaryExpr:
			return ungroup(parent.X) == node && slices.Contains(assignments, parent.Op)
		case *js.ForOfStmt:
			return parent.Init == node
		case *js.ForInStmt:
			return parent.Init == node
		default:
			return false
		}
	}
}

var assignments = []js.TokenType{js.EqToken, js.AndEqToken, js.OrEqToken, js.NullishEqToken}

// follow binds the variables and parameters that are given a part of ctx.
func (r *reader) follow(at path) {
	switch node := at.node().(type) {
	case *js.VarDecl:
		for _, element := range node.List {
			r.bind(element.Binding, r.valueOf(element.Default))
		}
	case *js.BinaryExpr:
		// Code that replaces ctx.tasks has made it an object of its own.
		if object, _ := access(ungroup(node.X)); slices.Contains(assignments, node.Op) && r.valueOf(node.X).role == callers {
			if owner, ok := object.(*js.Var); ok {
				r.variable(owner).writes++
				r.escapes = true
			}
		}
	case *js.CallExpr:
		if name, ok := ungroup(node.X).(*js.Var); ok {
			r.bindParams(r.variable(name), node)
		}
	}
}

// bindParams binds each parameter of a function that is only ever called, and always with the same part of ctx.
func (r *reader) bindParams(function *variable, call *js.CallExpr) {
	if _, alias := ungroup(function.definition).(*js.Var); alias || function.writes != 1 ||
		function.reads != len(function.calls) || function.calls[0] != call {
		return
	}
	argument := func(call *js.CallExpr, i int) value {
		args := call.Args.List
		if i >= len(args) || slices.ContainsFunc(args[:i+1], func(a js.Arg) bool { return a.Rest }) {
			return value{}
		}
		return r.valueOf(args[i].Value)
	}
	for i, param := range paramsOf(r.function(function.definition)).List {
		given := argument(call, i)
		differs := func(other *js.CallExpr) bool { return argument(other, i).bare() != given.bare() }
		if given.role != unknown && !slices.ContainsFunc(function.calls, differs) {
			r.bind(param.Binding, given)
		}
	}
}

func (r *reader) bind(binding js.IBinding, to value) {
	if to.role == callee {
		r.named[to.bare()] = true
	}
	switch binding := binding.(type) {
	case *js.Var:
		if v := r.variable(binding); to.role != unknown && v.writes > 1 {
			r.escapes = true
		} else if to.role != unknown && v.value.role == unknown {
			v.value, r.learned = to, true
		}
	case *js.BindingObject:
		if to.role == unknown {
			return
		}
		r.escapes = r.escapes || binding.Rest != nil
		for _, item := range binding.List {
			if item.Key == nil || item.Key.Computed != nil {
				r.escapes = true
				continue
			}
			token := item.Key.Literal
			if v, ok := item.Value.Binding.(*js.Var); ok && string(v.Data) == string(token.Data) {
				token.Data = v.Data // In {name}, the key is a copy, and so has no offset.
			}
			r.bind(item.Value.Binding, to.member(&token))
		}
	}
}

// deepestMember is that of ctx.tasks.name.
const deepestMember = 2

func (r *reader) valueOf(node js.INode) value { return r.valueWithin(node, deepestMember) }

func (r *reader) valueWithin(node js.INode, members int) value {
	node = ungroup(node)
	if name, ok := node.(*js.Var); ok && r.variable(name).writes <= 1 {
		return r.variable(name).value
	}
	if object, name := access(node); name != nil && members > 0 {
		return r.valueWithin(object, members-1).member(name)
	}
	return value{}
}

// defaultExport gives the workflow's function, or nil if it is made in a way that cannot be followed.
func (r *reader) defaultExport(module *js.AST) js.INode {
	for _, statement := range module.List {
		export, ok := statement.(*js.ExportStmt)
		if !ok {
			continue
		}
		if export.Default {
			return r.function(export.Decl)
		}
		for _, alias := range export.List {
			for _, declared := range module.Declared {
				if string(alias.Binding) == "default" && string(declared.Data) == string(alias.Name) {
					return r.function(declared)
				}
			}
		}
	}
	return nil
}

// maxAliases bounds a chain of variables that stand for one another, which may be a circle.
const maxAliases = 8

// function gives the function that an expression stands for, or nil.
func (r *reader) function(node js.INode) js.INode {
	for range maxAliases {
		switch n := ungroup(node).(type) {
		case *js.FuncDecl, *js.ArrowFunc:
			return n
		case *js.CallExpr:
			node = keptName(n)
		case *js.Var:
			if r.variable(n).writes != 1 {
				return nil
			}
			node = r.variable(n).definition
		}
	}
	return nil
}

// keptName gives the function in the call with which the bundler keeps its name, and nil for any other call.
func keptName(call *js.CallExpr) js.INode {
	if name, ok := call.X.(*js.Var); ok && len(call.Args.List) == 2 &&
		(string(name.Name()) == "__name" || textOf(literal(call.Args.List[1].Value)) == "default") {
		return call.Args.List[0].Value
	}
	return nil
}

func paramsOf(function js.INode) js.Params {
	switch function := function.(type) {
	case *js.FuncDecl:
		return function.Params
	case *js.ArrowFunc:
		return function.Params
	}
	return js.Params{}
}

func ungroup(node js.INode) js.INode {
	for {
		group, ok := node.(*js.GroupExpr)
		if !ok {
			return node
		}
		node = group.X
	}
}

// access takes a.b and a["b"] apart. The name is nil if it is computed, and both are for any other node.
func access(node js.INode) (object js.INode, name *js.LiteralExpr) {
	switch node := node.(type) {
	case *js.DotExpr:
		return ungroup(node.X), literal(node.Y)
	case *js.IndexExpr:
		return ungroup(node.X), literal(node.Y)
	}
	return nil, nil
}

// literal gives the token of a name or a text that is spelt without escapes, or nil.
func literal(node js.INode) (token *js.LiteralExpr) {
	switch node := ungroup(node).(type) {
	case js.LiteralExpr:
		token = &node
	case *js.LiteralExpr:
		token = node
	case *js.TemplateExpr:
		if node.Tag == nil && len(node.List) == 0 {
			token = &js.LiteralExpr{TokenType: js.StringToken, Data: node.Tail}
		}
	}
	if token == nil || slices.Contains(token.Data, '\\') {
		return nil
	}
	return token
}

func textOf(token *js.LiteralExpr) string {
	if token == nil || slices.Contains(token.Data, '\\') {
		return ""
	}
	return strings.Trim(string(token.Data), "\"'`")
}
