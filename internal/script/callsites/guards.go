package callsites

import (
	"slices"

	"github.com/tdewolff/parse/v2/js"
)

// isGuarded reports whether a run may survive a call of a name that does not exist. An unknown task is an error that
// code can catch; an unknown workflow fails the run whatever the code does.
func (r *reader) isGuarded(kind Kind, call path) bool {
	return call.node().(*js.CallExpr).Optional || isSwitchedOff(call) || kind == Task && r.catches && !r.failsTheRun(call)
}

// isSwitchedOff reports whether a node is in a branch that a constant condition rules out.
func isSwitchedOff(at path) bool {
	for i, node := range at[:len(at)-1] {
		if branch, ok := node.(*js.IfStmt); ok {
			condition := literal(branch.Cond)
			if condition != nil && (condition.TokenType == js.FalseToken) == (at[i+1] == branch.Body) {
				return true
			}
		}
	}
	return false
}

// failsTheRun reports whether the rejection of a promise surely leaves the workflow's function uncaught.
func (r *reader) failsTheRun(promise path) bool {
	if call, ok := promise.node().(*js.CallExpr); ok && r.mayCollect(call) {
		return false
	}
	switch at := promise.up(); parent := at.node().(type) {
	case *js.UnaryExpr:
		return parent.Op == js.AwaitToken && r.leavesTheRun(at)
	case *js.ReturnStmt:
		return r.leavesTheRun(at)
	case *js.ArrayExpr:
		return r.failsTheRun(at)
	case *js.CallExpr:
		object, name := access(parent.X)
		class, _ := object.(*js.Var)
		return class != nil && string(class.Name()) == "Promise" && textOf(name) == "all" && r.failsTheRun(at)
	}
	return false
}

// leavesTheRun is failsTheRun for an error that is thrown at a node.
func (r *reader) leavesTheRun(at path) bool {
	for ; len(at) > 0; at = at.up() {
		switch node := at.node().(type) {
		case *js.TryStmt, *js.MethodDecl:
			return false
		case *js.FuncDecl, *js.ArrowFunc:
			if node == r.main {
				return true
			}
			call, ok := at.up().node().(*js.CallExpr)
			if !ok {
				return false
			}
			_, name := access(call.X)
			return (textOf(name) == "map" || r.valueOf(call.X).role == mapper) && r.failsTheRun(at.up())
		}
	}
	return false
}

// mayCollect reports whether a call is of ctx.map, with options that could have it return its failures.
func (r *reader) mayCollect(call *js.CallExpr) bool {
	if r.valueOf(call.X).role != mapper || len(call.Args.List) == 0 {
		return false
	}
	options, ok := call.Args.List[len(call.Args.List)-1].Value.(*js.ObjectExpr)
	return !ok || slices.ContainsFunc(options.List, func(p js.Property) bool {
		return p.Name == nil || p.Name.Computed != nil || textOf(&p.Name.Literal) == "collect"
	})
}
