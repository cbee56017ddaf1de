package tests

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestWhatPeopleSendGivesTheCleanResultOrItsCause(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	const javaScript = "Content-Type: text/javascript"

	t.Run("a source whose line breaks curl -d has stripped", func(t *testing.T) {
		c := s.In(t)
		for _, source := range []string{
			"// Pays.\nexport default () => 1;\n",
			"export default async function () {\n  // Pays.\n  return 1;\n}\n",
			"export default async function () {\n\treturn `Dear Ana,\nthank you`;\n}\n",
			"let fee = 1;\nexport default () => fee; // The fee went up.\nfee = 2;\n",
			"const fee = 1\nexport default () => fee\n",
		} {
			c.Put("/v1/workflows/whole", source, javaScript).Expect(http.StatusOK, http.StatusCreated)
			problem := c.Put("/v1/workflows/joined", strings.ReplaceAll(source, "\n", ""), javaScript).Problem(422)
			require.Contains(t, problem.Detail, "--data-binary", source)
		}
		c.Put("/v1/workflows/line", `export default () => { return "http://h/?a=1"; } // one line`, javaScript).Expect(201)
	})

	t.Run("TypeScript", func(t *testing.T) {
		c := s.In(t)
		for _, source := range []string{
			"import type { Context } from './satay';\nexport default () => 1;\n",
			"import { type Context } from './satay';\nexport default () => 1;\n",
			"interface Order { id: string }\nexport default () => 1;\n",
			"export type Id = string;\nexport default () => 1;\n",
			"export default async function (name: string) {\n  return name;\n}\n",
			"export default async function (name?: string) {\n  return name;\n}\n",
			"export default async function (): Promise<number> {\n  return 1;\n}\n",
			"export default async (name: string) => name;\n",
			"export default async (name, { tasks }: Context) => name;\n",
			"export default function (input) {\n  const café = 'é', n: number = input;\n}\n",
			"export default function (input) {\n  return input as string;\n}\n",
			"export default function (input) {\n  return input!.name;\n}\n",
			"function same<T>(value) { return value; }\nexport default same;\n",
		} {
			require.Contains(t, c.Put("/v1/workflows/typed", source, javaScript).Problem(422).Detail, "TypeScript", source)
		}
		labelled := c.Put("/v1/workflows/typed", "let n: number", "Content-Type: application/typescript")
		require.Contains(t, labelled.Problem(422).Detail, "satay deploy")
		broken := c.Put("/v1/workflows/typed", "export default () => ({ a: 1 b: 2 });\n", javaScript)
		require.NotContains(t, broken.Problem(422).Detail, "TypeScript")
	})

	t.Run("a body that is nearly JSON", func(t *testing.T) {
		for body, cause := range map[string]string{
			"```json\n{}\n```":           "Markdown fence",
			"// a start\n{}":             "a comment at line 1, column 1",
			"{\"workflow\": \"w\",\r\n}": "a comma before the closing bracket",
			`{"input": [1, 2, ]}`:        "a comma before the closing bracket",
			`{"input": NaN}`:             "not finite",
			`{"input": -Infinity}`:       "not finite",
			`{“workflow”: “w”}`:          `a quote other than "`,
			`'{"workflow": "w"}'`:        `a quote other than "`,
			`{workflow: w}`:              "a name without quotes",
			"{\"workflow\":\u00A0\"w\"}": "a no-break space",
			`{"workflow": "w"} {}`:       "more text after the value",
		} {
			require.Contains(t, s.In(t).Post("/v1/runs", body).Problem(http.StatusBadRequest).Detail, cause, body)
		}
	})

	t.Run("an empty Last-Event-ID", func(t *testing.T) {
		c := s.In(t)
		run := execute(c, "short", `return 1;`)
		require.Len(t, c.Stream(run.ID, "Last-Event-ID: ").Rest(), len(c.Events(run.ID)))
	})

	t.Run("a numeric event key", func(t *testing.T) {
		c := s.In(t)
		c.PutWorkflow("order", script(`return ctx.waitForEvent("paid", input === null ? {} : { key: input });`))
		for _, key := range []string{"7", "-7", "0", "123456789012345678901234567890", "null"} {
			run := c.StartRun("order", key)
			c.Post("/v1/events", harness.EventBody("paid", `"yes"`, `"key":`+key)).Expect(http.StatusAccepted)
			requireResult(t, `"yes"`, c.Result(run.ID))
		}
		for _, key := range []string{"7.5", "7e3", "[7]", "true"} {
			problem := c.Post("/v1/events", harness.EventBody("paid", "1", `"key":`+key)).Problem(422)
			require.Contains(t, problem.Detail, `"key" must be a string`)
		}
	})

	t.Run("labels with colons", func(t *testing.T) {
		c := s.In(t)
		c.PutWorkflow("tagged", script(`throw new Error("no");`))
		long := strings.Repeat("v", 255)
		for id, labels := range map[string]string{
			"one": `{"aws:team":"red","url":"http://h:80"}`, "two": `{"aws:team":"blue",":":"x","a:b":"` + long + `"}`,
			"three": `{"aws":"team:blue"}`,
		} {
			c.Execute("tagged", "1", `"run_id":"`+id+`"`, `"labels":`+labels)
		}
		for pairs, want := range map[string][]string{
			"aws:team:red": {"one"}, "url:http://h:80": {"one"}, "aws:team:red url:http://h:80": {"one"}, "::x": {"two"},
			"a:b:" + long: {"two"}, "aws:team:blue": {"two", "three"}, "aws:team:blue ::x": {"two"},
			"aws:team:green": nil, "aws:team:red aws:team:blue": nil,
		} {
			require.ElementsMatch(t, want, runIDs(c.Runs(url.Values{"label": strings.Fields(pairs)}.Encode())), pairs)
		}
		require.Len(t, c.RetryAll(`{"label":"aws:team:red"}`, `"dry_run":true`).Runs, 1)
	})
}
