package tests

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// programWriter writes small workflows from the ways in which JavaScript awaits. Each call has an id of its own, and
// tells its handler how many things the program has noted so far, which shows the order in which its code ran.
type programWriter struct {
	random *rand.Rand
	sites  int
}

// scope is where a piece of code stands.
type scope struct {
	depth int
	// path is the part of a call's id that tells the turns of the enclosing loops apart.
	path string
	// raced says that the code may lose a race, and so be abandoned. It notes nothing, and awaits all that it starts.
	raced bool
}

func (s scope) inner() scope {
	s.depth++
	return s
}

func (s scope) looping(variable string) scope {
	s.path += "/${" + variable + "}"
	return s.inner()
}

// racedMark begins the id of a call that may be abandoned.
const racedMark = "raced "

const deepestScope = 3

func randomProgram(random *rand.Rand) string {
	w := &programWriter{random: random}
	return script("const notes = [];\n" + w.block(scope{}, 2+random.IntN(3)) + "\nreturn notes;")
}

func (w *programWriter) name(prefix string) string {
	w.sites++
	return fmt.Sprint(prefix, w.sites)
}

func (w *programWriter) call(s scope) string {
	if s.raced {
		return "tasks.work({ id: `" + w.name(racedMark) + s.path + "` })"
	}
	return "tasks.work({ id: `" + w.name("call ") + s.path + "`, notes: notes.length })"
}

func (w *programWriter) block(s scope, statements int) string {
	var out []string
	for range statements {
		out = append(out, w.statement(s))
	}
	return strings.Join(out, "\n")
}

func (w *programWriter) nested(s scope) string { return w.block(s, 1+w.random.IntN(2)) }

func (w *programWriter) note(s scope, value string) string {
	if s.raced {
		return value + ";"
	}
	// The value comes first: it may await, and others may note something meanwhile.
	return "{ const value = " + value + "; notes.push(value); }"
}

func (w *programWriter) statement(s scope) string {
	kinds := 12
	switch {
	case s.depth >= deepestScope:
		kinds = 1
	case s.raced:
		kinds = 8
	}
	v := w.name("v")
	switch w.random.IntN(kinds) {
	case 0, 1, 2:
		return w.note(s, "await "+w.promise(s))
	case 3, 4:
		return fmt.Sprintf("try {\n%s\nif (%t) throw new Error(%q);\n} catch (e) {\n%s\n%s\n}", w.nested(s.inner()),
			w.random.IntN(4) == 0, v, w.note(s, "e.errors?.length ?? e.message"), w.block(s.inner(), w.random.IntN(2)))
	case 5:
		return fmt.Sprintf("try {\n%s\n} finally {\n%s\n}", w.nested(s.inner()), w.nested(s.inner()))
	case 6:
		return fmt.Sprintf("for await (const %s of (async function* () {\ntry { yield await %s; yield %s; } finally {\n%s\n}"+
			"\n})()) {\n%s\nif (%t) break;\n}", v, w.call(s), w.call(s), w.nested(s.inner()), w.nested(s.looping(v)),
			w.random.IntN(2) == 0)
	case 7:
		return fmt.Sprintf("for (const %s of (function* () { yield %s; yield %s; })()) %s",
			v, w.call(s), w.call(s), w.note(s, "await "+v))
	case 8, 9:
		return fmt.Sprintf("[1, 2].forEach(async (%s) => {\n%s\n});", v, w.nested(s.looping(v)))
	case 10:
		return "void " + w.promise(s) + ";"
	default:
		return fmt.Sprintf("const %s = %s;\n%s\n%s", v, w.promise(s), w.statement(s.inner()), w.note(s, "await "+v))
	}
}

func (w *programWriter) promise(s scope) string {
	if s.depth >= deepestScope {
		return w.call(s)
	}
	several := func(s scope) string { return "([" + w.promise(s) + ", " + w.promise(s) + "])" }
	raced := s.inner()
	raced.raced = true
	switch w.random.IntN(11) {
	case 0:
		return "Promise.all" + several(s.inner())
	case 1:
		return "Promise.allSettled" + several(s.inner()) + ".then((all) => all.map((one) => one.status))"
	case 2:
		return "Promise.race" + several(raced)
	case 3:
		return "Promise.any" + several(raced)
	case 4:
		return fmt.Sprintf("(async () => {\n%s\nreturn %s;\n})()", w.nested(s.inner()), w.promise(s.inner()))
	case 5:
		return w.promise(s.inner()) + ".then(() => " + w.promise(s.inner()) + ")"
	case 6:
		return w.promise(s.inner()) + ".catch(() => " + w.promise(s.inner()) + ")"
	default:
		return w.call(s)
	}
}
