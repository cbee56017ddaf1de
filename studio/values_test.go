package studio_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestNumbersKeepTheirDigitsInBothDirections(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, harness.OK(`{"z":135.0,"2":18446744073709551617,"__proto__":{},"e":[]}`,
		`Satay-Usage: {"bytes":9007199254740993}`))
	s.PutTask("book", h.URL)
	s.PutWorkflow("ledger", script(`await tasks.book(input); return input[0];`))
	b := open(t, s)

	b.click("button", "Start a run")
	b.choose("Workflow", "ledger")
	b.fill("Input", "[9007199254740993, 18446744073709551617]")
	b.submit("Start")
	b.see(".section", "Run input", "9007199254740993,", "18446744073709551617")
	b.see(".section", "Run result", "9007199254740993")
	require.Equal(t, "[9007199254740993,18446744073709551617]", h.Requests()[0].Body)
	b.click("a.lane", "book")
	b.see(".panel .json", `{"z": 135.0,"2": 18446744073709551617,"__proto__": {},"e": []}`)
	b.click(".tabs a", "usage")
	b.see("tr", "Total", "9007199254740993")

	b.click(".panel button", "Fork from here")
	b.see("dialog textarea")
	b.fill("Input", strings.Replace(eval[string](b, `() => document.querySelector("textarea").value`), "993", "992", 1))
	b.submit("Fork")
	require.Equal(t, "[9007199254740992,18446744073709551617]", h.Await(2)[1].Body)
	b.followFork(h.Requests()[0].RunID())
	b.click(".page-head a", "Compare")
	b.count(1, ".compared .side-a mark", "9007199254740993")
	b.count(1, ".compared .side-b mark", "9007199254740992")
	b.count(2, ".compared mark")
}

func TestALargeValueIsCutShortAndItsDifferenceIsStillFound(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("rows", script(`return Array.from({ length: 3000 }, (_, i) => (i === 2500 ? input : i));`))
	long := strings.Repeat("x", 5000) + " the end"
	first, second := s.Execute("rows", `"short"`), s.Execute("rows", harness.Quote(long))
	b := open(t, s)

	b.visit("/compare?a=" + first.ID + "&b=" + second.ID)
	b.see(".side-a .section:has(.json-gap) mark", `"short"`)
	b.see(".side-a .json-gap", "2,498 unchanged lines")
	b.count(0, "mark", "the end")
	b.click(".side-b .section:has(.json-gap) mark button", "more characters")
	b.count(1, "mark", long)
}

func TestMarkupInKeysLabelsErrorsAndValuesStaysText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror=alert(1)>`
	text := harness.Quote(markup)
	s := harness.Start(t)
	s.PutTask("fail", harness.NewHandler(t, harness.Fail(markup, markup)).URL)
	s.PutWorkflow("marked", script(`// `+markup+"\n"+`await tasks.fail(input, { key: Object.keys(input)[0] });`))
	run := s.Execute("marked", harness.Object(text+":"+text), `"labels":`+harness.Object(`"note":`+text))
	b := open(t, s)

	for path, places := range map[string][]string{
		"/runs": {"tr .chip", "tr .error-type"},
		"/runs/" + run.ID + "?step=" + url.QueryEscape("fail:key:"+markup): {
			".facts .chip", ".notice .error-text", "a.lane", ".panel h2", ".attempt", ".json-name", ".json-string",
		},
		"/runs/" + run.ID + "?tab=timeline":     {".event-words"},
		"/compare?a=" + run.ID + "&b=" + run.ID: {".compared summary", ".side .error-text"},
		"/workflows/marked":                     {".source"},
	} {
		b.visit(path)
		for _, place := range places {
			b.see(place, markup)
		}
		require.Zero(t, eval[int](b, `() => document.querySelectorAll("main img").length`), path)
	}
}

func TestAnErrorShowsItsDataAndItsCauses(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("order", script(`
		const cause = Object.assign(new RangeError("<b>none</b> left"), { password: "hunter2" });
		throw Object.assign(new Error("no sale", { cause }), { sku: input });`))
	run := s.Execute("order", "9007199254740993")
	b := open(t, s)

	b.visit("/runs/" + run.ID)
	b.see(".notice .json-line", `"sku"`, "9007199254740993")
	b.see(".notice .error-text", "Caused by RangeError <b>none</b> left")
	b.see(".notice .json-line:has(.redacted)", `"password"`)
}

func TestARedactedValueLooksSoAndItsMaskNeverReachesAHandler(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	s.PutTask("login", h.URL)
	s.PutSteps("login", "login")
	const input = `{"user":"ann","password":"hunter2"}`
	source := s.Execute("login", input)
	b := open(t, s)

	b.visit("/runs/" + source.ID)
	b.see(".json-line:has(.redacted)", `"password"`)
	b.count(0, "body", "hunter2")
	b.count(0, "body", mask)
	b.click(".page-head button", "Fork")
	b.submit("Fork")
	fork := b.followFork(source.ID)
	require.Equal(t, input, h.Await(2)[1].Body)

	b.seeStatus("completed")
	b.click(".page-head button", "Fork")
	b.expect("422")
	b.fill("Input", `{"user":"bob","pin":"`+mask+`"}`)
	b.see("dialog [role=alert]", "write the real value")
	require.Len(t, s.Runs(""), 2)
	b.fill("Input", `{"user":"bob","password":"`+mask+`"}`)
	b.submit("Fork")
	b.followFork(fork)
	require.Equal(t, `{"user":"bob","password":"hunter2"}`, h.Await(3)[2].Body)
}
