package redaction_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/satay-go/satay/internal/redaction"
)

// TestMain fixes the seed, which -rapid.seed still overrides.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// reference redacts valid JSON the slow and obvious way, with the standard decoder.
func reference(t require.TestingT, doc []byte, inUsage, inCounts bool) []byte {
	if inCounts && doc[0] == '"' {
		return []byte(quotedMask)
	}
	members := membersOf(t, doc)
	var out []byte
	copied := 0
	for _, m := range members {
		out, copied = append(out, doc[copied:m.end-len(m.value)]...), m.end
		hides, counts := referenceJudges(m.name)
		if folded(m.name) == "value" {
			hides, counts = referenceJudgesPair(members)
		}
		usage := inUsage || strings.HasPrefix(folded(m.name), "usage")
		if hides && (!counts && !usage || !inCounts && string(m.value) != "null" && !hasCount(t, m.value, true)) {
			out = append(out, quotedMask...)
		} else {
			out = append(out, reference(t, m.value, usage, inCounts || hides)...)
		}
	}
	return append(out, doc[copied:]...)
}

// member is an object's member or an array's item, and where it ends.
type member struct {
	name  string
	value json.RawMessage
	end   int
}

func membersOf(t require.TestingT, doc []byte) (members []member) {
	decoder := json.NewDecoder(bytes.NewReader(doc))
	decoder.UseNumber()
	opening, err := decoder.Token()
	require.NoError(t, err)
	for (opening == json.Delim('{') || opening == json.Delim('[')) && decoder.More() {
		var name json.Token = ""
		if opening == json.Delim('{') {
			name, err = decoder.Token()
			require.NoError(t, err)
		}
		m := member{name: name.(string)}
		require.NoError(t, decoder.Decode(&m.value))
		m.end = int(decoder.InputOffset())
		members = append(members, m)
	}
	return members
}

func hasCount(t require.TestingT, value []byte, top bool) bool {
	return bytes.ContainsAny(value[:1], "-0123456789") || !top && string(value) == quotedMask ||
		slices.ContainsFunc(membersOf(t, value), func(m member) bool {
			return m.name == redaction.Mask || hasCount(t, m.value, false)
		})
}

var separators = strings.NewReplacer("_", "", "-", "", ".", "", " ", "")

func folded(name string) string { return separators.Replace(strings.ToLower(strings.ToUpper(name))) }

var countName = regexp.MustCompile(`tokens$|tokencount|tokenusage`)

func referenceJudges(name string) (hides, counts bool) {
	plain := folded(name)
	hides = plain != "nextpagetoken" && slices.ContainsFunc(redaction.DefaultPatterns, func(pattern string) bool {
		return strings.Contains(strings.TrimSuffix(plain, "tokentype"), folded(pattern))
	})
	word := strings.Contains(name, "tokens") || strings.Contains(name, "Tokens") || strings.Contains(name, "TOKENS")
	return hides, countName.MatchString(plain) || word && !strings.Contains(plain, "tokensecret")
}

func referenceJudgesPair(members []member) (hides, counts bool) {
	counts = true
	for _, m := range members {
		var text string
		if name := folded(m.name); (name == "name" || name == "key") && json.Unmarshal(m.value, &text) == nil {
			if h, c := referenceJudges(text); h {
				hides, counts = true, counts && c
			}
		}
	}
	return hides, counts
}

var (
	spaces = rapid.SampledFrom([]string{"", "", " ", "\r\n\t"})
	texts  = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
		"token", "Tokens", "next_page_token", "pass", "WORD", "api", "Key", `\u0073ecret`, "_", "-", ".", " ", "s",
		`\"`, `\\`, `\":`, ":", ",", "{", "]", `\u0000`, `\udc59`, `\ud83d`, "🙂",
	}), 0, 3), func(pieces []string) string { return `"` + strings.Join(pieces, "") + `"` })
	names = rapid.OneOf(texts, rapid.SampledFrom([]string{
		`"name"`, `"Value"`, `"usage"`, `"token_count"`, `"token_type"`,
	}))
	literals = rapid.SampledFrom([]string{"null", "true", "0", "-1.50", "1E400", "18446744073709551617", quotedMask})
)

func drawJSON(t *rapid.T, depth int) string {
	kind := rapid.SampledFrom([]string{"{}", "{}", "[]", "text", "literal"}).Draw(t, "kind")
	if kind == "text" {
		return texts.Draw(t, "text")
	}
	if kind == "literal" || depth == 0 {
		return literals.Draw(t, "literal")
	}
	items := make([]string, rapid.IntRange(0, 4).Draw(t, "items"))
	for i := range items {
		if kind == "{}" {
			items[i] = names.Draw(t, "name") + spaces.Draw(t, "space") + ":"
		}
		items[i] += spaces.Draw(t, "space") + drawJSON(t, depth-1) + spaces.Draw(t, "space")
	}
	return kind[:1] + strings.Join(items, ",") + kind[1:]
}

func checkAgainstReference(t require.TestingT, doc []byte) {
	got, changed := standard.Value(doc)
	require.Equal(t, string(reference(t, doc, false, false)), string(got))
	require.Equal(t, !bytes.Equal(doc, got), changed)
	_, changed = standard.Value(got)
	require.False(t, changed, "redacting twice is redacting once")
	require.Equal(t, `{"input_ref":`+string(got)+`,"key":1}`,
		string(standard.Envelope([]byte(`{"input_ref":`+string(doc)+`,"key":1}`), roles)))
}

func TestValueAgreesWithTheReference(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) { checkAgainstReference(t, []byte(drawJSON(t, 4))) })
}

func TestADocumentCutAnywhereShowsNoSecret(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		doc := `[` + drawJSON(t, 2) + `,{"token":[` + drawJSON(t, 2) + `,"####"]}]`
		for cut := range len(doc) {
			got, _ := standard.Value([]byte(doc[:cut]))
			require.NotContains(t, string(got), "#")
		}
	})
}

// FuzzText checks that a secret quoted as JSON is masked, whatever text follows it, and that none upsets the scanner.
func FuzzText(f *testing.F) {
	for _, seed := range []string{`{'token': 'a'}`, `"{\"token\":\"a`, `"token":`, `\\"token\\":[`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		standard.Text(text)
		if !strings.Contains(text, "hunter2") {
			require.NotContains(t, standard.Text(`failed: {"password":"hunter2"} `+text), "hunter2")
		}
	})
}

func FuzzURL(f *testing.F) {
	f.Add("/a?b=c", "d=e#f")
	f.Fuzz(func(t *testing.T, path, query string) {
		standard.URL(path)
		if strings.Contains(path+query, "hunter2") {
			return
		}
		masked, _ := standard.URL("https://me:hunter2@host/" + url.PathEscape(path) + "?token=hunter2&" + query)
		if _, err := url.Parse("https://host/?" + query); err == nil {
			require.NotContains(t, masked, "hunter2")
		}
	})
}

func FuzzValue(f *testing.F) {
	for _, seed := range []string{
		`{"a":[{"token":{"b":"\\"}}],"max_tokens":1}`, `{"\u0074oken" : "\udc59"}`, `{"token":`, `"token":}`, `"\`, `"":`,
		"{\"\xfftoken\":1}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		before := string(doc)
		standard.Value(doc)
		standard.Envelope(doc, roles)
		standard.Hidden(doc)
		scrubbed := redaction.Scrub(doc, []string{"a", "1"})
		edited := standard.EditVisible(doc, func(text string, _ bool) string { return text + `"` })
		require.Equal(t, before, string(doc))
		if json.Valid(doc) {
			checkAgainstReference(t, doc)
			require.True(t, json.Valid(scrubbed) && json.Valid(edited))
		}
	})
}
