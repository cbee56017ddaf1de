package project

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"
	unicodetext "golang.org/x/text/encoding/unicode"
)

func lookupEnv(name string) (string, bool) {
	value, ok := map[string]string{"HOST": "h.example", "COUNT": "7", "TRICKY": "${A}\"\n#: null"}[name]
	return value, ok
}

// read gives a line for each mistake, or if there is none for each definition.
func read(text string, options Options) string {
	options.LookupEnv = lookupEnv
	_, definitions, mistakes := parse("f", []byte(text), options)
	var lines []string
	for _, m := range tidy(mistakes) {
		lines = append(lines, m.String())
	}
	for _, d := range definitions {
		if len(mistakes) == 0 {
			lines = append(lines, fmt.Sprintf("%s %s %s", d.kind, d.name, d.body))
		}
	}
	return strings.Join(lines, "\n")
}

const (
	clean = `tasks:
  pay:
    url: https://h.example/pay
    retries: 3
    timeout: 30
    idempotent: true
    backoff:
      cap: 90
`
	cleanRead = `task pay {"backoff":{"cap":90},"idempotent":true,"retries":3,"timeout":30,"url":"https://h.example/pay"}`
)

func savedForms(t testing.TB) map[string]string {
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, err := unicodetext.UTF16(unicodetext.LittleEndian, unicodetext.UseBOM).NewEncoder().String(with("\n", "\r\n"))
	require.NoError(t, err)
	return map[string]string{
		"clean":          clean,
		"CRLF":           with("\n", "\r\n"),
		"BOM":            "\uFEFF" + clean,
		"BOM, comment":   "\uFEFF# 日本語\r\n" + with("\n", " # why\r\n"),
		"UTF-16":         utf16,
		"no last break":  strings.TrimSpace(clean),
		"markers":        "---\n" + clean + "---\n# nothing\n",
		"empty sections": "variables:\nenvironments:\n  staging:\nworkflows: {}\ncrons: ~\n" + clean + "    headers:\n",
		"units":          with("30", "30s", "90", "1m 30s"),
		"other units":    with("30", "30000ms", "90", "1.5m"),
		"quotes":         with("30", `"30"`, " 3\n", " '3'\n", "true", `"true"`),
		"yes":            with("true", "Yes"),
		"folded":         with("url: ", "url: >\n      "),
		"JSON": `{"tasks": {"pay": {"url": "https://h.example/pay", "retries": 3, "timeout": 30,
			"idempotent": true, "backoff": {"cap": 90}}}}`,
		"anchors": "x-a: &a {retries: 9, timeout: &t 30}\nx-b: &b {<<: *a, timeout: 1, idempotent: true}\n" +
			with("    timeout: 30\n    idempotent: true\n", "    <<: [{timeout: *t}, *b]\n"),
		"variables": with("h.example", "${H}", "30", "${T}") + "variables:\n  H: ${env:HOST}\n  T: 30s\n",
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	for name, text := range savedForms(t) {
		require.Equal(t, cleanRead, read(text, Options{}), name)
	}
	for _, empty := range []string{"", "\uFEFF", "# nothing yet\n", "---\n", "tasks:\n"} {
		require.Empty(t, read(empty, Options{}))
	}
}

func TestValuesKeepTheirTextAndType(t *testing.T) {
	t.Parallel()
	const variables = `variables: {N: 5, S: "5", B: true, T: "${env:TRICKY}", C: "${env:COUNT}", V: x}` + "\n"
	for written, want := range map[string]string{
		`[9007199254740993, 18446744073709551617, 1.10,1e999]`: `[9007199254740993,18446744073709551617,1.10,1e999]`,
		`{z: "no", 1: 2026-01-01, a: "01", e: {}, l: []}`:      `{"z":"no","1":"2026-01-01","a":"01","e":{},"l":[]}`,
		`["\0<&>日本語🙂", True, !!str 7, ~]`:                      `["\u0000<&>日本語🙂",true,"7",null]`,
		`{no: , "é": , u: http://h/a, l: [1,200], t: a:b}`:     `{"no":null,"é":null,"u":"http://h/a","l":[1,200],"t":"a:b"}`,

		`${N}`: `5`, `"${N}"`: `"5"`, `${S}`: `"5"`, `${B}`: `true`, `${N}${N}`: `"55"`, `${env:COUNT}`: `7`, `${C}`: `"7"`,
		`${T}`: `"${A}\"\n#: null"`, `${V}`: `"${N}"`, `$${N} costs $5 ${secret:KEY}`: `"${N} costs $5 ${secret:KEY}"`,
	} {
		got := read(variables+"crons:\n  c:\n    input: "+written, Options{Variables: map[string]string{"V": "${N}"}})
		require.Equal(t, `cron c {"input":`+want+`}`, got, written)
	}
	require.Equal(t, `task t {"headers":{"A":"1.10","B":"true","C":"007"},"no_retry_statuses":[402],"timeout":604800}`,
		read("tasks: {t: {headers: {A: 1.10, B: true, C: 007}, timeout: 7d, no_retry_statuses: [402]}}", Options{}))
}

func TestLaneSettingsAreReadWithTheirUnits(t *testing.T) {
	t.Parallel()
	for written, want := range map[string]string{
		"lane: {customer.id}":   `{"lane":"{customer.id}"}`,
		"lane: { items.0.sku }": `{"lane":"{items.0.sku}"}`,
		"lane: shop-{id}":       `{"lane":"shop-{id}"}`,
		"retry_for: 6h":         `{"retry_for":21600}`,
		"breaker: {}":           `{"breaker":{}}`,
		"breaker: true":         `{"breaker":{}}`,
		"breaker: off":          `{}`,

		"breaker: {failures: 3, cooldown: 1m, max_hold: 1d}": `{"breaker":{"cooldown":60,"failures":3,"max_hold":86400}}`,
	} {
		require.Equal(t, "task t "+want, read(task+written, Options{}))
	}
	require.Equal(t, `workflow w {"batch":{"period":0.5,"size":9},"deadline":172800,`+
		`"debounce":{"max_wait":300,"period":30},"lane":"{id}","lane_rate":0.5,"steps":["t"],"when_full":"join"}`,
		read("workflows: {w: {steps: [t], lane: {id}, when_full: join, lane_rate: 0.5, deadline: 2d,\n"+
			"  debounce: {period: 30s, max_wait: 5m}, batch: {size: 9, period: 500ms}}}", Options{}))
}

const (
	task  = "tasks:\n  t:\n    "
	input = "crons:\n  c:\n    input: "
)

var mistakes = map[string]string{
	"task:\n  t:":                               `f:1:1: unknown section "task"; did you mean "tasks"?`,
	"tasks:\n  - t":                             `f:2:3: tasks must be a mapping`,
	"tasks:\n  t:\n  t:":                        `f:3:3: "t" is also on line 2`,
	"tasks:\n\tt:":                              `indent with spaces`,
	"tasks:\n---\ncrons:":                       `f:2:1: a second document`,
	"tasks: *lost":                              `f:1:8: not valid YAML`,
	task + "sideEffect: true":                   `f:3:5: a task has no field "sideEffect"; did you mean "side_effect"?`,
	task + "retry: 1":                           `did you mean "retries"?`,
	task + "URL: u":                             `did you mean "url"?`,
	task + "zzzzzzzzzz:":                        `use one of arrays, auth, backoff,`,
	task + `"\e[2J": 1`:                         `"\x1b[2J"`,
	task + "backoff: {cpa: 1}":                  `f:3:15: backoff has no field "cpa"; did you mean "cap"?`,
	task + "url: u\n    retries:3\n    rate: 1": `f:4:5: not valid YAML: could not find expected ':'; put a space`,
	task + "url: \"u\n    retries: 3":           `that begins on line 3`,
	task + "url:\u00A0u":                        `has a non-breaking space`,
	"```yaml\ntasks:\n```":                      `remove the Markdown fence`,

	task + "backoff: 5":                     `f:3:14: backoff must be a mapping`,
	task + "timeout: 30 seconds":            `f:3:14: timeout must be a number of seconds, or a duration`,
	task + "timeout: 1,5":                   `timeout must be`,
	task + "timeout: 1 30s":                 `timeout must be`,
	task + "timeout: NaN":                   `timeout must be`,
	task + "rate: 5s":                       `rate must be a number`,
	task + "retries: 2.5":                   `retries must be a whole number`,
	task + "idempotent: hunter2":            `idempotent must be true or false`,
	task + "no_retry_statuses: 402":         `no_retry_statuses must be a list`,
	task + "headers: {A: }":                 `each of headers needs a value`,
	task + "url: !env HOST":                 `the tag "!env" means nothing here`,
	task + "url: ${env:UNSET}":              `f:3:10: the environment variable "UNSET" is not set`,
	task + "url: ${A":                       `"${" must start`,
	task + "url: ${A:-hunter2}":             `"${" must start`,
	"tasks:\n  t: {url: ${A}/x}":            `put text that holds ${NAME} in quotes`,
	"crons:\n  c:\n    cron: */5 * *":       `put the cron line in quotes`,
	"crons:\n  c:\n    cron: @daily":        `put the cron line in quotes`,
	"crons: {c: {input: 0123}}":             `f:1:20: this could be a number or text`,
	"crons: {c: {input: .inf}}":             `this could be a number or text`,
	"crons: {c: {input: &a [*a]}}":          `200 levels deep`,
	"tasks: &a {<<: *a}":                    `200 levels deep`,
	"workflows:\n  w:":                      `f:2:3: a workflow needs either "file" or "steps"`,
	"workflows: {w: {file: a, steps: [b]}}": `needs either`,
	"workflows: {w: {step: [b]}}":           `did you mean "steps"?`,

	task + "lane: {a}/{b}":            `put the lane in quotes`,
	task + "lane: {{a}}":              `lane must be one value; if it is text that starts with { or [, put it in quotes`,
	task + "lane: {a: b}":             `lane must be one value`,
	task + "url:\u00A0u\n    rate: 1": `has a non-breaking space`,
	task + "breaker: 5":               `breaker, unless it has fields, must be true or false`,
	"workflows: {w: {debounce: 5s}}":  `written as {name: value}; its fields are max_wait, period`,
	"workflows: {w: {source: a}}":     `a workflow has no field "source"`,

	input + "{send: no}":                   `f:3:19: YAML versions differ on whether yes, no, on and off are text`,
	input + "[SG, NO]":                     `f:3:17: YAML versions differ`,
	input + "${A}\nvariables: {A: Off}":    `f:3:12: YAML versions differ`,
	input + "{a: 1,000}":                   `f:3:18: this is read as a name with no value`,
	input + "{a: Tan, hunter2, b: 1}":      `a comma ends a value`,
	input + "\n      a: 1,000.50":          `f:4:10: this could be a number or text, as with 1,000`,
	input + "{a:hunter2}":                  `f:3:13: put a space after the colon`,
	input + "\n      a:hunter2\n      b:2": `f:4:7: put a space after the colon`,
	input + "{a: “hunter2”}":               `f:3:16: this begins with a curly quote`,
	task + "backoff: {cap:5}":              `f:3:15: put a space after the colon`,
	"variables: {A: x,y}":                  `a comma ends a value`,

	task + "url: ${HOTS}\nvariables: {HOST: h}":          `f:3:10: there is no variable "HOTS"; did you mean "HOST"?`,
	task + "url: ${A}\nvariables: {A: }":                 `variable A has no value`,
	task + "url: ${A}\nvariables: {A: '${A}'}":           `f:4:16: a variable cannot use another`,
	"variables: {A: [1]}":                                `must be one value`,
	"variables: {HOST: a}\nenvironments: {e: {HOTS: b}}": `f:2:20: "HOTS" is not under "variables"; did you mean "HOST"?`,
}

func TestAMistakeGivesItsPlaceAndWhatToWrite(t *testing.T) {
	t.Parallel()
	for text, want := range mistakes {
		got := read(text, Options{})
		require.Regexp(t, `\Af:\d+:\d+: .*\z`, got, text)
		require.Contains(t, got, want, text)
		require.NotContains(t, got, "hunter2")
		require.Equal(t, got, read("\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n"), Options{}))
	}
	require.Contains(t, read(task+"url: caf\xe9\n", Options{}), "save it as plain UTF-8")
	const text = "variables: {HOST: }\nenvironments: {production: {HOST: h}}\n" + task + "url: ${HOST}"
	require.Equal(t, `f: --env: there is no environment "prod"; did you mean "production"?`,
		read(text, Options{Environment: "prod"}))
	require.Equal(t, `f: --var: there is no variable "host"; did you mean "HOST"?`,
		read(text, Options{Environment: "production", Variables: map[string]string{"host": "x"}}))
}

func TestAnchorsCannotStandForAHugeFile(t *testing.T) {
	t.Parallel()
	for _, level := range []string{
		"x-%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]\n", "x-%[1]d: &a%[1]d {<<: [*a%[2]d, *a%[2]d]}\n",
	} {
		text := "x-0: &a0 {k: " + strings.Repeat("v", 1000) + "}\n"
		for i := range 60 {
			text += fmt.Sprintf(level, i+1, i)
		}
		require.Contains(t, read(text+"crons: {c: {input: *a60}}", Options{}), "over 32 MiB")
	}
}

func TestTheManualsExampleIsRight(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/projects.md")
	require.NoError(t, err)
	example := regexp.MustCompile("(?s)```yaml(.*?)```").FindSubmatch(page)[1]
	require.Contains(t, read(string(example), Options{Environment: "production"}),
		`task charge {"backoff":{"base":0.5,"cap":300},"idempotent":true,"rate":100,"retries":8,"side_effect":true,`+
			`"timeout":30,"url":"https://payments.example.com/charges"}`)
}

func FuzzParse(f *testing.F) {
	for _, text := range savedForms(f) {
		f.Add(text)
	}
	for text := range mistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, definitions, found := parse("f", []byte(text), Options{LookupEnv: lookupEnv})
		for _, m := range found {
			require.False(t, strings.ContainsFunc(m.String(), unicode.IsControl), m)
			require.NotContains(t, m.Message, "json: ", "a value was turned into broken JSON")
		}
		if len(found) > 0 {
			return
		}
		for _, d := range definitions {
			require.True(t, json.Valid(d.body), "%s", d.body)
			require.Positive(t, d.places[""].Line)
		}
	})
}
