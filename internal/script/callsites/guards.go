package callsites

import (
	"slices"

	"github.com/tdewolff/parse/v2/js"
)

// isGuarded reports whether a run may survive a call of a name that does not exist. An unknown task is an error that
// code can catch; an unknown workflow fails the run whatever the code does.
func (r *reader) isGuarded(kind Kind, call path) bool {
	return call.node().(*js.CallExpr).Optional || r.mayBeDead(call) || kind == Task && r.catches && !r.failsTheRun(call)
}

// mayBeDead reports whether no new run may reach a node: it follows a return, is in a function that nothing uses, or is
// in a branch that a constant or ctx.patched rules out.
func (r *reader) mayBeDead(at path) bool {
	for i, node := range at[:len(at)-1] {
		dead, child := false, at[i+1]
		switch node := node.(type) {
		case *js.IfStmt:
			dead = child != node.Cond && r.rulesOut(node.Cond, child == node.Body)
		case *js.CondExpr:
			dead = child != node.Cond && r.rulesOut(node.Cond, child == node.X)
		case *js.BinaryExpr:
			dead = child == node.Y && (node.Op == js.AndToken || node.Op == js.OrToken) &&
				r.rulesOut(node.X, node.Op == js.AndToken)
		case *js.BlockStmt:
			_, hoisted := child.(*js.FuncDecl)
			place := slices.IndexFunc(node.List, func(s js.IStmt) bool { return s == child })
			dead = !hoisted && slices.ContainsFunc(node.List[:max(place, 0)], r.endsBlock)
		case *js.FuncDecl, *js.ArrowFunc:
			dead = node != r.main && r.isUnused(at[:i+1])
		}
		if dead {
			return true
		}
	}
	return false
}

// endsBlock reports whether a statement surely returns or throws in a new run.
func (r *reader) endsBlock(statement js.IStmt) bool {
	switch statement := statement.(type) {
	case *js.ReturnStmt, *js.ThrowStmt:
		return true
	case *js.BlockStmt:
		return slices.ContainsFunc(statement.List, r.endsBlock)
	case *js.IfStmt:
		return r.rulesOut(statement.Cond, false) && r.endsBlock(statement.Body)
	}
	return false
}

// rulesOut reports whether a condition cannot come out a given way in a new run.
func (r *reader) rulesOut(condition js.INode, outcome bool) bool {
	for range maxAliases {
		switch node := ungroup(condition).(type) {
		case *js.UnaryExpr:
			if node.Op != js.NotToken {
				return false
			}
			condition, outcome = node.X, !outcome
		case *js.Var:
			if v := r.variable(node); v.writes == 1 {
				condition = v.definition
			}
		case *js.CallExpr:
			return r.valueOf(node.X).role == patch && !outcome
		case *js.LiteralExpr:
			return node.TokenType == js.FalseToken && outcome || node.TokenType == js.TrueToken && !outcome
		}
	}
	return false
}

// isUnused reports whether a function is declared under a name that is never read.
func (r *reader) isUnused(function path) bool {
	at := function.up()
	if call, ok := at.node().(*js.CallExpr); ok && keptName(call) != nil {
		at = at.up()
	}
	var name *js.Var
	switch parent := at.node().(type) {
	case *js.BindingElement:
		name, _ = parent.Binding.(*js.Var)
	case *js.BlockStmt:
		name = function.node().(*js.FuncDecl).Name
	}
	return name != nil && r.variable(name).reads == 0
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
