package project

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sampleTest = `- name: paid
  workflow: dunning
  input: {cents: 9007199254740993, note: "${x}", day: 2026-01-02, "no": "no", "<<": [1.10, 1e5, null, "\u0085"]}
  stubs: {collect: [{error: {status: 402, body: {code: declined}}}, {result: null}]}
  events:
    - {after: 1d12h, event_type: reminded, key: 0123}
  expect: {result: null, calls: {collect: 2}}
`

func jsonOf(t *testing.T, tests []Test) string {
	t.Helper()
	text, err := marshal(tests)
	require.NoError(t, err)
	return string(text)
}

func TestATestFileIsReadAlikeHoweverItIsSaved(t *testing.T) {
	t.Parallel()
	want := `[{"name":"paid","workflow":"dunning","input":{"cents":9007199254740993,"note":"${x}","day":"2026-01-02",` +
		`"no":"no","<<":[1.10,1e5,null,"` + "\u0085" + `"]},"stubs":{"collect":[{"error":{"status":402,` +
		`"body":{"code":"declined"}}},{"result":null}]},"events":[{"after":129600,"event_type":"reminded","key":"0123"}],` +
		`"expect":{"status":"completed","result":null,"calls":{"collect":2}}}]`
	for _, text := range []string{
		sampleTest, "\uFEFF" + strings.ReplaceAll(sampleTest, "\n", "\r\n"), "---\n" + sampleTest + "...\n",
		strings.Replace(sampleTest, "- name", "  name", 1), strings.Replace(sampleTest, "1d12h", "'36 h'", 1),
	} {
		tests, mistakes := ParseTests("f", []byte(text))
		require.Empty(t, mistakes, text)
		require.Equal(t, want, jsonOf(t, tests), text)
	}
}

func TestASlipInATestFileIsNamed(t *testing.T) {
	t.Parallel()
	for _, slip := range [][3]string{
		{"expect:", "expects:", `did you mean "expect"?`},
		{"  expect: {result: null, calls: {collect: 2}}\n", "", `needs "expect"`},
		{"collect: 2", "collect: ", "needs a value"},
		{"{result: null}", "real", "no real request"},
		{"}}}, {result: null}", "}}, result: 1}", "exactly one"},
		{"status: 402", "status: 200", "300 to 599"},
		{"1d12h", "1 month", "a duration"},
		{"1d12h", "-1h", "from 0"},
		{"9007199254740993", "1,000", "comma"},
		{"result: null, calls", "status: complete, calls", `did you mean "completed"?`},
		{"- name", sampleTest + "- name", "same name"},
		{sampleTest, "# nothing yet\n", "no tests"},
	} {
		tests, mistakes := ParseTests("f", []byte(strings.Replace(sampleTest, slip[0], slip[1], 1)))
		assert.Empty(t, tests)
		assert.Contains(t, fmt.Sprint(mistakes), slip[2])
	}
}

// FuzzTestFile checks that a file gives tests or mistakes, and that a test which is written out is read back the same.
func FuzzTestFile(f *testing.F) {
	f.Add(sampleTest)
	f.Add("name: a\nworkflow: w\nnow: 2026-01-01T00:00:00+08:00\ncancel: {after: 1}\nexpect: {error: {type: E}}")
	f.Add("- &a {name: a, workflow: w, starts: [{input: *a}], expect: {runs: {w: 1}}}")
	f.Fuzz(func(t *testing.T, text string) {
		tests, mistakes := ParseTests("f", []byte(text))
		require.NotEqual(t, len(tests) == 0, len(mistakes) == 0)
		for i := range tests {
			require.True(t, json.Valid([]byte(jsonOf(t, tests[i:i+1]))))
			written, err := FormatTest(&tests[i])
			require.NoError(t, err)
			again, mistakes := ParseTests("f", written)
			require.Empty(t, mistakes, string(written))
			require.Equal(t, jsonOf(t, tests[i:i+1]), jsonOf(t, again), string(written))
		}
	})
}

func TestATestMayLastAHundredYears(t *testing.T) {
	t.Parallel()
	_, mistakes := ParseTests("f", []byte(strings.Replace(sampleTest, "1d12h", "3153600000", 1)))
	require.Empty(t, mistakes)
	_, mistakes = ParseTests("f", []byte(strings.Replace(sampleTest, "1d12h", "3153600001", 1)))
	require.Contains(t, fmt.Sprint(mistakes), "a hundred years")
}
