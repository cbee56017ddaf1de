// Package workflowgen writes random workflows, for property tests and the simulation. They call the tasks once, thrice
// and later, and wait for events of the types x and y, with no key or the key k.
package workflowgen

import (
	"fmt"
	"strings"

	"pgregory.net/rapid"
)

// Secret is what write redaction must keep out of the store.
const Secret = "hunter2"

// Module makes a workflow of a function's body, which sees input, ctx and the members of ctx.
func Module(body string) string {
	return "export default async function (input, ctx) { " +
		"const { tasks, workflows, map, sleep, waitForEvent, waitForAnyEvent, continueAsNew } = ctx;\n" + body + "\n}"
}

// Draw gives the source of a workflow that nests up to depth levels, and may start the given children.
func Draw(t *rapid.T, depth int, children ...string) string {
	return writer{t, children}.workflow(depth)
}

// writer draws the source of a workflow.
type writer struct {
	t *rapid.T
	// children are the workflows that it may start.
	children []string
}

func (w writer) pick(label string, choices ...string) string {
	return rapid.SampledFrom(choices).Draw(w.t, label)
}

func (w writer) workflow(depth int) string {
	return Module("let last = null, n = 0;\n" + w.statements(depth, "") + w.pick("end",
		"return last;", "return last;", "return [ctx.runId, Math.random(), Date.now()];",
		"if (input !== 'again') continueAsNew('again');", "throw new RangeError('no');", "await new Promise(() => {});"))
}

// statements and the others take the name of the options of the map item that they are in, or "".
func (w writer) statements(depth int, item string) string {
	var out strings.Builder
	for range rapid.IntRange(1, 1+depth).Draw(w.t, "statements") {
		form := w.pick("statement",
			"last = await @;", "try { last = await @; } catch (e) { last = e.errorType ?? e.name; }",
			"try { last = await @; } catch { await @; }", "try { await @; } finally { console.log(n++); }",
			"@.catch(() => {});", "if (Math.random() < 0.5) last = await @; else await @;",
			"if (input === 'again') return 0; await @;", "if (input === 'again' && Math.random() < 0.5) await @;",
			"try { last = await @; } finally { await tasks.thrice(last, {shield: true}); }",
			"for (let i = 0; i < 2; i++) last = await @;")
		out.WriteString(w.fill(form, depth, item) + "\n")
	}
	return out.String()
}

// fill puts a promise in place of each @.
func (w writer) fill(form string, depth int, item string) string {
	parts := strings.Split(form, "@")
	for i := range len(parts) - 1 {
		parts[i] += w.promise(depth, item)
	}
	return strings.Join(parts, "")
}

func (w writer) promise(depth int, item string) string {
	kinds := []string{"call", "call", "call", "sleep", "wait"}
	if len(w.children) > 0 {
		kinds = append(kinds, "child")
	}
	if depth > 0 {
		kinds = append(kinds, "combinator", "combinator", "map", "function")
	}
	switch w.pick("promise", kinds...) {
	case "call":
		return fmt.Sprintf("tasks.%s(%s, {%s})", w.pick("task", "once", "thrice", "later"), w.value(), w.key(item))
	case "child":
		return fmt.Sprintf("workflows.%s(%s, {detach: %t, %s})",
			w.pick("child", w.children...), w.value(), rapid.Bool().Draw(w.t, "detach"), w.key(item))
	case "sleep":
		return "sleep(" + w.pick("length", "0", "5", "Math.random() * 9", "new Date(Date.now() + 3000)") +
			", {" + w.shield() + "})"
	case "wait":
		return w.pick("wait", "waitForEvent('x', ", "waitForAnyEvent(['x', 'y'], ") + "{" + w.shield() +
			w.pick("options", "})", "timeout: 4})", "timeout: 0})", "key: 'k', timeout: 60})")
	case "combinator":
		list := w.fill(w.pick("width", "@, @", "@, @, @"), depth-1, item)
		return "Promise." + w.pick("combinator", "all", "allSettled", "race", "any") + "([" + list + "])"
	case "function":
		return "(async () => {\n" + w.statements(depth-1, item) + "return last; })()"
	}
	fn := w.pick("fn", append([]string{"", "", "tasks.once"}, w.children...)...)
	if fn == "" {
		fn = "async (item, options) => { let last = item;\n" + w.statements(depth-1, "options") + "return last; }"
	} else if !strings.HasPrefix(fn, "tasks.") {
		fn = "workflows." + fn
	}
	return fmt.Sprintf("map(%s, %s, {%skey: %s, concurrency: %d, collect: %t})",
		fn, w.pick("items", "[1, 2, 3]", "[1]", "[]"), w.shield(),
		w.pick("item key", "() => n++", "() => crypto.randomUUID()", "(item) => item"),
		rapid.IntRange(1, 3).Draw(w.t, "concurrency"), rapid.Bool().Draw(w.t, "collect"))
}

func (w writer) value() string {
	return w.pick("value", "1", "n++", "last", "input", "Math.random()", "Date.now()", "ctx.runId", "crypto.randomUUID()",
		"{password: '"+Secret+"', n}")
}

func (w writer) key(item string) string {
	keys := []string{"", "", "", "key: n++", "key: crypto.randomUUID()", "key: ctx.runId + n++", "key: Date.now() + n++"}
	if item != "" {
		keys = append(keys, "..."+item, "..."+item)
	}
	return w.shield() + w.pick("key", keys...)
}

func (w writer) shield() string { return w.pick("shield", "", "", "shield: true, ") }
