// Package callsites reads a workflow's code, without running it, for the tasks and workflows that it calls by name.
//
// It follows the second parameter of the default export through destructuring, variables that are set once, and
// functions that are always given it. Where it cannot be sure of a call it reports none, and MayCall errs the other
// way.
package callsites

import (
	"reflect"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// Kind is what is called.
type Kind string

// The kinds.
const (
	Task     Kind = "task"
	Workflow Kind = "workflow"
)

// Call is one place that calls a literal name.
type Call struct {
	Kind Kind
	Name string
	// Offset is that of the name in the code, in bytes.
	Offset int
	// Guarded says that the code may be ready for the name not to exist.
	Guarded bool
}

// Sites is what one workflow's code calls.
type Sites struct {
	// Calls are in the order of the code.
	Calls []Call

	// named has each task and workflow that is taken from ctx by name, whether or not it is called there.
	named map[value]bool
	// escapes says that ctx, or its tasks or workflows, goes where it is not followed. Any of words may then be called.
	escapes bool
	words   map[string]bool
	// unread is the code, if it could not be parsed.
	unread string
}

// MayCall reports whether the code could call a name that it spells out.
func (s *Sites) MayCall(kind Kind, name string) bool {
	return s.named[value{role: callee, kind: kind, name: name}] || s.escapes && s.words[name] ||
		strings.Contains(s.unread, name)
}

// Find reads a module's code.
func Find(code string) *Sites {
	text := append(make([]byte, 0, len(code)+1), code...) // With room for its end mark, the parser makes no copy.
	module, err := js.Parse(parse.NewInputBytes(text), js.Options{})
	if err != nil {
		return &Sites{unread: code}
	}
	r := &reader{
		Sites: Sites{named: map[value]bool{}, words: map[string]bool{}}, text: text,
		variables: map[*js.Var]*variable{}, tested: map[value]bool{},
	}
	walk(module, r.survey)
	if r.main = r.defaultExport(module); r.main == nil {
		r.escapes = true
		return &r.Sites
	}
	if params := paramsOf(r.main); len(params.List) > 1 {
		r.bind(params.List[1].Binding, value{role: context})
	} else {
		r.escapes = true // It may still be reached through a rest parameter or "arguments".
	}
	for r.learned {
		r.learned = false
		walk(module, r.follow)
	}
	walk(module, r.collect)
	for i := range r.Calls {
		c := &r.Calls[i]
		c.Guarded = c.Guarded || r.tested[value{role: callee, kind: c.Kind, name: c.Name}]
	}
	slices.SortFunc(r.Calls, func(a, b Call) int { return a.Offset - b.Offset })
	return &r.Sites
}

type reader struct {
	Sites
	text      []byte
	main      js.INode
	variables map[*js.Var]*variable
	// learned says that the last pass has bound a variable.
	learned bool
	// catches says that something in the code can catch an error.
	catches bool
	// tested has the names that the code looks for before it calls them.
	tested map[value]bool
}

// path is a node and its ancestors, the outermost first.
type path []js.INode

func (p path) node() js.INode {
	if len(p) == 0 {
		return nil
	}
	return p[len(p)-1]
}

// up leads to the parent, passing over parentheses and the nodes that only hold an argument or an element.
func (p path) up() path {
	for len(p) > 0 {
		switch p = p[:len(p)-1]; p.node().(type) {
		case *js.GroupExpr, *js.Arg, *js.Args, *js.Element:
		default:
			return p
		}
	}
	return nil
}

type walker struct {
	at    path
	visit func(path)
}

func (w *walker) Enter(node js.INode) js.IVisitor {
	w.at = append(w.at, node)
	w.visit(w.at)
	return w
}

func (w *walker) Exit(js.INode) { w.at = w.at[:len(w.at)-1] }

func walk(module *js.AST, visit func(path)) { js.Walk(&walker{visit: visit}, module) }

// collect notes the calls, and whatever else is done with a part of ctx.
func (r *reader) collect(at path) {
	node, parent := at.node(), at.up().node()
	if _, grouped := node.(*js.GroupExpr); grouped {
		return
	}
	v := r.valueOf(node)
	switch v.role {
	case context, callers:
		if in, ok := parent.(*js.BinaryExpr); ok && in.Op == js.InToken {
			r.tested[v.member(literal(in.X)).bare()] = true
		}
		r.escapes = r.escapes || !r.isFollowed(node, parent)
	case callee:
		r.named[v.bare()] = true
		switch parent := parent.(type) {
		case *js.CallExpr:
			args := parent.Args.List
			if ungroup(parent.X) == node || r.valueOf(parent.X).role == mapper && ungroup(args[0].Value) == node {
				r.Calls = append(r.Calls, Call{v.kind, v.name, r.offset(v.spelt), r.isGuarded(v.kind, at.up())})
			}
		case *js.IfStmt, *js.UnaryExpr:
			r.tested[v.bare()] = true
		case *js.CondExpr:
			r.tested[v.bare()] = r.tested[v.bare()] || ungroup(parent.Cond) == node
		case *js.BinaryExpr:
			r.tested[v.bare()] = r.tested[v.bare()] || parent.Op != js.EqToken
		}
	case unknown, mapper, patch:
	}
}

// isFollowed reports whether all that a parent can get out of ctx, or out of its tasks or workflows, is known.
func (r *reader) isFollowed(node, parent js.INode) bool {
	if object, name := access(parent); object == node {
		return name != nil
	}
	element, declares := parent.(*js.BindingElement)
	if !declares {
		return false
	}
	v, plain := element.Binding.(*js.Var)
	return !plain || r.valueOf(v).role != unknown // bind has seen to a pattern.
}

// offset finds a token in the code, of which the parser's tokens are slices.
func (r *reader) offset(token *js.LiteralExpr) int {
	offset := int(reflect.ValueOf(token.Data).Pointer() - reflect.ValueOf(r.text).Pointer())
	return min(max(offset, 0), len(r.text))
}
