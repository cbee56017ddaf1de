package script

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The digest covers the name and content of each file. Runs replay on them, so a change needs a new edition.
func TestIntlEditionIsFrozen(t *testing.T) {
	digest := sha256.New()
	require.NoError(t, fs.WalkDir(libraryFiles, "libraries/intl1", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".gz") {
			return err
		}
		content, err := readLibraryFile(strings.TrimPrefix(path, "libraries/"))
		_, _ = fmt.Fprintf(digest, "%s %x\n", path, sha256.Sum256(content))
		return err
	}))
	assert.Equal(t, "2904eb5b26e854fdb6818a636b7ba906d7e6b11ef4c2945e4f6dd1c6697cd366", fmt.Sprintf("%x", digest.Sum(nil)))
}

const intlNames = `const at = new Date("2026-03-01T20:00Z"), usd = { style: "currency", currency: "USD" };
	const offset = (timeZone, time) => new Date(time).toLocaleString("en", { timeZone, timeZoneName: "longOffset" })
		.split(" ").pop();`

func TestIntlAnswers(t *testing.T) {
	s := newSandbox(t, testLimits)
	for _, c := range [][2]string{
		{`at.toLocaleDateString("en-CA", { timeZone: "Asia/Singapore" })`, "2026-03-02"},
		{`at.toLocaleString("default", { month: "long" }) + new Intl.NumberFormat(["default"]).format(1e3)`, "March1,000"},
		{`at.toLocaleString()`, "3/1/2026, 8:00:00 PM"},
		{`at.toLocaleString("sv-SE", { timeZone: "asia/kolkata" })`, "2026-03-02 01:30:00"},
		{`at.toLocaleTimeString("en-US", { timeZone: "US/Pacific", timeZoneName: "short" })`, "12:00:00 PM PST"},
		{`at.toLocaleTimeString("en-US", { timeZone: "+04:00", hour12: false })`, "00:00:00"},
		{`at.toLocaleTimeString("en-GB", { timeZone: "+04:00", hour12: true })`, "12:00:00 am"},
		{`at.toLocaleTimeString("en-GB", { timeZone: "+04:00", hourCycle: "h24", hour: "2-digit" })`, "24"},
		{`at.toLocaleTimeString("ja", { timeZone: "+04:00", hour12: true })`, "午前0:00:00"},
		{`at.toLocaleDateString("de", { dateStyle: "full" })`, "Sonntag, 1. März 2026"},
		{`at.toLocaleDateString("th-TH")`, "1/3/2569"},
		{`new Date(8.64e15).toLocaleString("en-GB", { timeZone: "Asia/Tokyo" })`, "13/09/275760, 09:00:00"},
		{`new Date(NaN).toLocaleDateString()`, "Invalid Date"},
		{`Intl.DateTimeFormat().format()`, "1/2/2026"},
		{`Intl.DateTimeFormat().resolvedOptions().timeZone`, "UTC"},
		{`offset("America/New_York", "2026-03-08T06:59:59.999Z")`, "GMT-05:00"},
		{`offset("America/New_York", "2026-03-08T07:00Z")`, "GMT-04:00"},
		{`offset("America/New_York", "2500-03-14T06:59Z") + offset("EST5EDT", "2500-03-14T07:00Z")`, "GMT-05:00GMT-04:00"},
		{`offset("America/Vancouver", "2027-01-01")`, "GMT-07:00"},
		{`(1234.5).toLocaleString("en-US", usd)`, "$1,234.50"},
		{`(1234.5).toLocaleString("de-DE")`, "1.234,5"},
		{`(1.005).toLocaleString("en", usd)`, "$1.01"},
		{`(-5).toLocaleString("en", { ...usd, currencySign: "accounting" })`, "($5.00)"},
		{`(1234567).toLocaleString("en", { ...usd, notation: "compact" })`, "$1.2M"},
		{`(1.03).toLocaleString("en", { ...usd, roundingIncrement: 5 })`, "$1.05"},
		{`(12345678n).toLocaleString("en-IN")`, "1,23,45,678"},
		{`new Intl.NumberFormat("en", usd).format("9007199254740993.115")`, "$9,007,199,254,740,993.12"},
		{`new Intl.NumberFormat("en").format("1.50")`, "1.5"},
		{`new Intl.NumberFormat("en", usd).formatRange(3, 5)`, "$3.00 – $5.00"},
		{`(1234.5).toLocaleString("ar-EG-u-nu-latn")`, "1,234.5"},
		{`(2).toLocaleString("en-GB", { style: "unit", unit: "meter", unitDisplay: "long" })`, "2 metres"},
		{`globalThis.Intl = undefined, (1234.5).toLocaleString("de-AT", { notation: "scientific" })`, "1,235E3"},
		{`[1000, null, at].toLocaleString("de", { year: "numeric" })`, "1.000,,2026"},
		{`new Float64Array([1000.5, 2]).toLocaleString("de")`, "1.000,5,2"},
		{`"a10".localeCompare("a9", undefined, { numeric: true })`, "1"},
		{`"1.0.5".localeCompare("1.2.0", "en", { numeric: true })`, "-1"},
		{`["b", "ä", "Z", "A", "a"].sort((a, b) => a.localeCompare(b))`, "a,A,ä,b,Z"},
		{`["b", "ä", "Z", "A", "a"].sort(new Intl.Collator("sv").compare)`, "a,A,b,Z,ä"},
		{`["\ufffd", "\ue000", "😀".slice(0, 1), "中", "z"].sort(Intl.Collator().compare).map(escape)`,
			"z,%u4E2D,%uD83D,%uE000,%uFFFD"},
		{`"Straße".localeCompare("STRASSE", "de", { sensitivity: "base" })`, "0"},
		{`"i".toLocaleUpperCase("tr") + "I".toLocaleLowerCase("tr") + "i".toLocaleUpperCase()`, "İıI"},
		{`new Intl.RelativeTimeFormat("fr", { numeric: "auto" }).format(-1, "day")`, "hier"},
		{`new Intl.Locale("en-US").getWeekInfo().firstDay`, "7"},
		{`Intl.NumberFormat.supportedLocalesOf(["xx", "DE-ch"])`, "de-CH"},
	} {
		turn := echo(t, s, workflow(intlNames+"return String(("+c[0]+"))"), "null")
		assert.JSONEq(t, fmt.Sprintf("%q", c[1]), result(t, turn), c[0])
	}
}

func TestIntlRefusesWhatItDoesNotHonour(t *testing.T) {
	s := newSandbox(t, testLimits)
	for _, code := range []string{
		`at.toLocaleString("fa-IR")`,
		`at.toLocaleString("en-JM")`,
		`at.toLocaleString(["cy", "en"])`,
		`at.toLocaleString("en_US")`,
		`at.toLocaleString("../zones")`,
		`at.toLocaleString("ja-JP-u-ca-japanese")`,
		`at.toLocaleString("en", { calendar: "hebrew" })`,
		`at.toLocaleString("en", { timeZone: "Mars/Olympus" })`,
		`at.toLocaleString("en", { timeZone: "all" })`,
		`at.toLocaleString("en", { timeZoneName: "longGeneric" })`,
		`at.toLocaleString("zh-TW", { hourCycle: "h11", timeStyle: "short" })`,
		`new Intl.DateTimeFormat().format(NaN)`,
		`new Intl.DateTimeFormat().formatRange(at, at)`,
		`at.toLocaleString("en", { numberingSystem: "arab" })`,
		`(1).toLocaleString("fa-IR")`,
		`(1).toLocaleString("en", { numberingSystem: "roman" })`,
		`(1).toLocaleString("en-u-nu-roman")`,
		`(1).toLocaleString("en-u-cf-account")`,
		`(1).toLocaleString("en", { style: "unit", unit: "furlong" })`,
		`new Intl.RelativeTimeFormat("en", { numberingSystem: "roman" })`,
		`"a".localeCompare("b", "de-u-co-phonebk")`,
		`"a".localeCompare("b", "en", { usage: "search" })`,
		`"a".localeCompare("\u{13000}")`,
		`"ά".toLocaleUpperCase("el")`,
	} {
		assert.Equal(t, "RangeError", failure(t, echo(t, s, workflow(intlNames+code), "null")).Type, code)
	}
}

func TestIntlAgreesWithNode(t *testing.T) {
	heavy(t)
	version, err := exec.CommandContext(t.Context(), "node", "-p", "process.versions.cldr + process.version").Output()
	if err != nil || !strings.HasPrefix(string(version), "48.") {
		t.Skip("this test needs a Node with the locale data of CLDR 48")
	}
	var locales []string
	for _, line := range readTable("intl1/index.tsv") {
		if tag, _, _ := strings.Cut(line, "\t"); tag[0] != '=' {
			locales = append(locales, tag)
		}
	}
	zones := strings.Fields(`UTC Asia/Singapore Asia/Kolkata Asia/Kathmandu Asia/Tokyo Europe/London Europe/Dublin
		Europe/Berlin Europe/Moscow US/Eastern America/Sao_Paulo America/St_Johns Australia/Lord_Howe Pacific/Apia
		Africa/Cairo Etc/GMT+5`)
	input, err := json.Marshal(map[string]any{
		"seed": 1, "count": 1000, "locales": locales, "zones": zones, "old": strings.Contains(string(version), "v20."),
	})
	require.NoError(t, err)
	source, err := os.ReadFile("testdata/intl-cases.js")
	require.NoError(t, err)

	fromNode, err := exec.CommandContext(t.Context(), "node", "--input-type=module", "-e",
		`import cases from "./testdata/intl-cases.js"; console.log(JSON.stringify(cases(`+string(input)+`)))`).Output()
	require.NoError(t, err)
	var want, got [][2]string
	require.NoError(t, json.Unmarshal(fromNode, &want))
	turn := echo(t, newSandbox(t, testLimits), string(source), string(input))
	require.NoError(t, json.Unmarshal([]byte(result(t, turn)), &got))
	require.Len(t, got, len(want))
	refused := 0
	for i := range want {
		if got[i][1] == "refused" {
			refused++
		} else {
			assert.Equal(t, want[i], got[i])
		}
	}
	assert.Less(t, refused, len(want)/10)
}

// BenchmarkIntl times whole runs, and reports the processor time and the memory of each.
func BenchmarkIntl(b *testing.B) {
	const words = `const words = Array.from({ length: 1e4 }, () => "Name " + Math.random().toString(36).slice(2));`
	const date = `new Date(i * 1e9).toLocaleString("en-GB", { timeZone: "Europe/London" });`
	for _, c := range [][2]string{
		{"unused", ``},
		{"first date", `const i = 0;` + date},
		{"first amount", `(1.5).toLocaleString("en-US", usd);`},
		{"first comparison", `"a".localeCompare("b");`},
		{"1000 dates", `for (let i = 0; i < 1000; i++)` + date},
		{"1000 amounts", `for (let i = 0; i < 1000; i++) (i * 17.123).toLocaleString("en-US", usd);`},
		{"first relative time", `new Intl.RelativeTimeFormat("en").format(1, "day");`},
		{"sort 10000", words + `words.sort((a, b) => a.localeCompare(b));`},
		{"sort 10000 numeric", words + `words.sort((a, b) => a.localeCompare(b, "de", { numeric: true }));`},
	} {
		b.Run(c[0], func(b *testing.B) {
			s := newSandbox(b, testLimits)
			p, err := s.Compile(workflow(intlNames + c[1] + "await sleep(1)"))
			require.NoError(b, err)
			run := func() (size int) {
				r, turn := s.Start(p, []byte("null"), testEnv)
				defer r.Close()
				require.Nil(b, turn.End)
				return r.Size()
			}
			size, before := run(), processorTime()
			for b.Loop() {
				run()
			}
			b.ReportMetric((processorTime()-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
			b.ReportMetric(float64(size)/1024, "KiB/run")
		})
	}
}
