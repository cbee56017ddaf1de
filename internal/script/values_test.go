package script

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestValuesSurviveAsInputArgumentAndResult(t *testing.T) {
	t.Parallel()
	const record = `{"id":123456,"name":"some text that makes up a record of a usual size, more or less","tags":[true]},`
	records := strings.Repeat(record, (16<<20-100)/len(record))
	for name, value := range map[string]string{
		"big integers": `[9007199254740993,18446744073709551617,-9007199254740993,9007199254740991,0.1234567890123456]`,
		"bare integer": "1" + strings.Repeat("0", 400),
		"text":         `["a\u0000b","\\u0000","\udc59","\ud83dx","<&>","日本語🙂","12345678901234567890","null"]`,
		"__proto__":    `{"__proto__":{"toJSON":1},"constructor":null,"then":2}`,
		"both":         `{"__proto__":9007199254740993,"\udc59\u0000":["\"",9007199254740993,"日本語🙂\udc59"]}`,
		"deep":         strings.Repeat("[", 200) + "9007199254740993,null" + strings.Repeat("]", 200),
		"long string":  `"` + strings.Repeat("x", 16<<20-2) + `"`,
		"long array":   "[" + records + "9007199254740993,null]",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if len(value) > 1<<20 {
				heavy(t)
			}
			turn := echo(t, newSandbox(t, testLimits), workflow(`return tasks.a(input)`), value)
			require.True(t, value == result(t, turn), "the result is %.200s", turn.End.Value)
			require.True(t, value == string(turn.Commands[0].Input), "the argument is %.200s", turn.Commands[0].Input)
		})
	}
}

func TestValuesFollowJavaScriptOtherwise(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	const input = ` [135.0, 9007199254740991, 9007199254740993, 9007199254740993.0, 1e21, "\ud83d\ude42", {"a":1, "a":2}] `
	for expression, want := range map[string]string{
		`input[0]`:                             `135`,
		`input[5]`:                             `"🙂"`,
		`input.map((x) => typeof x)`:           `["number","number","bigint","number","number","string","object"]`,
		`Object.keys(input[6])`:                `["a"]`,
		`input[6].a`:                           `2`,
		`input[2] + 2n`:                        `9007199254740995`,
		`undefined`:                            `null`,
		`[undefined, {a: undefined}, () => 1]`: `[null,{},null]`,
		`new Date(0)`:                          `"1970-01-01T00:00:00.000Z"`,
		`Object.assign(new RangeError("m"), {code: 1})`:                   `{"name":"RangeError","message":"m","code":1}`,
		`JSON.stringify([1n, Error()], (_, x) => (x === 1n ? "one" : x))`: `"[\"one\",{}]"`,
	} {
		require.Equal(t, want, result(t, echo(t, s, workflow("return "+expression), input)), expression)
	}
	require.Equal(t, "TypeError", failure(t, echo(t, s, workflow("return {a: 0 / 0}"), input)).Type)
}

func TestCollectionsLeaveWithTheirContent(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	for expression, want := range map[string]string{
		`({ids: new Set([1, 2]), by: new Map([["a", 1]])})`:                `{"ids":[1,2],"by":{"a":1}}`,
		`new Map([["__proto__", new Set([new Map()])], ["u", undefined]])`: `{"__proto__":[{}]}`,
		`new (class extends Set { toJSON() { return "own" } })([1])`:       `"own"`,
		`Object.assign(new Error("m"), {ids: new Set([1]), rule: /a/, at: new Date(NaN)})`: `{"name":"Error",` +
			`"message":"m","ids":[1],"rule":{},"at":null}`,
	} {
		require.Equal(t, want, result(t, echo(t, s, workflow("return "+expression), "null")), expression)
	}
}

func TestWhatJSONWouldEmptyIsRefusedWithItsPath(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	for expression, what := range map[string]string{
		`new Map([[1, 2]])`: "a Map with a key that is not a string", `/a/`: "a RegExp", `Symbol()`: "a Symbol",
		`new Date("soon")`: "an invalid Date", `NaN`: "NaN", `Uint8Array.of(1)`: "class Uint8Array",
		`new ArrayBuffer(1)`: "class ArrayBuffer", `new WeakMap()`: "class WeakMap", `[1].values()`: "Array Iterator",
		`(function* () {})()`: "class Generator", `new Proxy(new Set([1]), {})`: "class Set",
		`new (class Money { #cents = 1 })()`: "class Money", `new (class Cart { get total() { return 1 } })()`: "class Cart",
		`((s) => s.add(s))(new Set())`:       "a circular structure",
		`Object.assign([], {tea: 3})`:        "an array with named members",
		`Object.assign(new Map(), {tea: 3})`: "an empty Map or Set with named members",
	} {
		for code, whole := range map[string]string{
			`return @`: "the workflow's result", `tasks.a(@)`: "the input of a",
			`continueAsNew(@)`: "the input of continueAsNew",
		} {
			code = strings.Replace(code, "@", `{items: [0, {"a %s": `+expression+`}]}`, 1)
			e := failure(t, echo(t, s, workflow(code), "null"))
			require.Equal(t, "TypeError", e.Type, code)
			require.Contains(t, e.Message, what, code)
			require.Contains(t, e.Message, `at items[1]["a %s"]`, code)
			require.Contains(t, e.Message, whole, code)
		}
	}
}

func TestJSONKeepsLongIntegers(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	const input = `{"id":1234567890123456789,"n":[-9007199254740993,1.5,"1234567890123456789"]}`
	for expression, want := range map[string]string{
		`JSON.parse(JSON.stringify(input))`:                                    input,
		`JSON.parse(JSON.stringify(input, (_, x) => x), (_, x) => x)`:          input,
		`JSON.stringify(input, ["id"], 1)`:                                     `"{\n \"id\": 1234567890123456789\n}"`,
		`JSON.stringify(1n, (_, x) => typeof x === "bigint" ? String(x) : x)`:  `"\"1\""`,
		`[JSON.stringify([Object(2n)]), "toJSON" in 1n.constructor.prototype]`: `["[2]",false]`,
		`(BigInt.prototype.toJSON = () => "mine", JSON.stringify(1n))`:         `"\"mine\""`,
		`JSON.parse("[9007199254740991, 9007199254740993, 9007199254740993.0]").map((x) => typeof x)`: `["number",` +
			`"bigint","number"]`,
		`["[1]", "2"].map(JSON.parse)`: `[[1],2]`,
	} {
		require.Equal(t, want, result(t, echo(t, s, workflow("return "+expression), input)), expression)
	}
	require.Equal(t, "SyntaxError", failure(t, echo(t, s, workflow(`JSON.parse("[12345678901234567")`), input)).Type)
}

func TestOnlyLongIntegersNeedTheSlowParser(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		`999999999999999`:               false,
		`1000000000000000`:              true,
		`0.12345678901234567`:           false,
		`"\"12345678901234567"`:         false,
		`["\\",0.5,-12345678901234567]`: true,
	} {
		require.Equal(t, want, hasLongInteger([]byte(text)), text)
	}
}

func TestLongStringsDecodeAsJSONParseWould(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	source := workflow(`return await tasks.a(input), tasks.b(JSON.parse(input.text))`)
	for _, part := range []string{
		"a", "é", "€", "🙂", `\n`, `\"`, `\\`, `\u0000`, `\u00e9`, `\ud83d\ude42`, `\ud83d`, `\ude42a`,
	} {
		long := `"` + strings.Repeat(part, 2*longStringBytes) + `"`
		value := `{"__proto__":` + long + `,` + long + `:[1.5,` + long + `],"2":0,"2":null}`
		text, err := json.Marshal(value)
		require.NoError(t, err)

		turn := echo(t, s, source, `{"value":`+value+`,"text":`+string(text)+`}`)

		var decoded struct{ Value json.RawMessage }
		require.NoError(t, json.Unmarshal(turn.Commands[0].Input, &decoded))
		require.Equal(t, string(turn.Commands[1].Input), string(decoded.Value), part)
	}
}

func TestEncodingAgreesWithJSONStringify(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	for _, expression := range []string{
		`Array.from({length: 0x10000}, (_, i) => String.fromCharCode(i)).join("")`,
		`"a".repeat(600) + "\ud83d".repeat(600) + "\ude42"`,
		`[0, -0, 0.1, 1e21, 1e-7, 2 ** 31, -(2 ** 53), Number.MAX_VALUE, Number.MIN_VALUE, true, false, null, ""]`,
		`({b: 1, 2: 2, 1: 3, "": {}, "{": [], f() {}, [Symbol()]: 1, get g() { return "{" }, u: undefined})`,
		`({u: undefined, a: [, undefined, () => 1], o: {u: undefined}})`,
		`[Object(1), Object("s"), Object(false), new (class Empty {})(), Object.create(null)]`,
		`({k: {toJSON: (key) => [key, {toJSON: (key) => key}]}, none: {toJSON() {}}, box: {toJSON: () => Object(1)}})`,
		`[new Proxy([1], {}), new Proxy({a: 1}, {}), Object.create({a: 1}), JSON.rawJSON("1.50")]`,
		`((shared) => [shared, shared])({})`,
	} {
		turn := echo(t, s, workflow(`const x = `+expression+`; return await tasks.a(x), tasks.b(JSON.stringify(x))`), "0")
		result(t, turn)
		var want string
		require.NoError(t, json.Unmarshal(turn.Commands[1].Input, &want))
		require.Equal(t, want, string(turn.Commands[0].Input), expression)
	}
}

func TestValuesThatPassThroughLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	heavy(t)
	limits := testLimits
	limits.MemoryBytes = 300 << 10
	require.Equal(t, "true", result(t, echo(t, newSandbox(t, limits), workflow(`
		for (let i = 0; i < 5000; i++) {
			const x = {["é" + i]: [2n ** 70n, "é" + i, i / 3, new Date(), Object("s" + i), new Error("m"), () => i]};
			console.log(x, {x, get y() { throw x }});
			await tasks.a(x);
			await tasks.a([i]);
			await tasks.bad(x).catch(() => {});
		}
		return true`), "null")))
}

func TestAPromiseCannotLeave(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	for _, code := range []string{
		`await tasks.b(tasks.a())`, `await workflows.b({a: [tasks.a()]})`, `return [tasks.a()]`,
		`continueAsNew({a: (async () => 1)()})`, `return {a: sleep(1)}`,
	} {
		e := failure(t, echo(t, s, workflow(code), "null"))
		require.Equal(t, "TypeError", e.Type, code)
		require.Contains(t, e.Message, "await it", code)
	}
	logged := echo(t, s, workflow(`console.log({a: tasks.a(), b: 1})`), "null").Logs[0].Args[0]
	require.Equal(t, `{"a":"(a Promise; await it, or use Promise.all for many)","b":1}`, string(logged))
}

func TestAnIntegerTooLongForTheEngineIsALimit(t *testing.T) {
	t.Parallel()
	s, digits := newSandbox(t, testLimits), strings.Repeat("7", 400_000)
	r, _ := start(t, s, workflow(`await tasks.a()`), "null")
	for _, turn := range []Turn{
		echo(t, s, workflow(`return 1`), digits),
		r.Deliver(Outcome{ID: 1, Value: []byte("[" + digits + "]")}, testEnv),
		echo(t, s, workflow(`return 1n << 2000000n`), "null"),
	} {
		require.Equal(t, "LimitExceededError", failure(t, turn).Type)
		require.Contains(t, turn.End.Error.Message, "digits")
	}
}

func TestAnErrorMayCaptureItsStackAsInNode(t *testing.T) {
	t.Parallel()
	e := failure(t, echo(t, newSandbox(t, testLimits), workflow(`class Declined extends Error {
		constructor() { super("no funds"); this.name = "Declined"; Error.captureStackTrace(this, this.constructor) }
	}
	throw new Declined()`), "null"))
	require.Equal(t, "Declined: no funds", e.Type+": "+e.Message)
	require.Regexp(t, `^ +at default \(workflow.js:5:\d+\)$`, e.Stack)
}
