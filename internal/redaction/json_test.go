package redaction_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/redaction"
)

const quotedMask = `"` + redaction.Mask + `"`

// masks spells out the § that stands for a masked value in the tables below.
func masks(s string) string { return strings.ReplaceAll(s, "§", quotedMask) }

func TestValue(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ given, want string }{
		"any depth":       {`[{"a":{"password":"x"}}]`, `[{"a":{"password":§}}]`},
		"the whole value": {`{"secrets":{"a":["}",{"b":1}]},"c":2}`, `{"secrets":§,"c":2}`},
		"escaped name":    {`{"\u0074oken":true,"\udc59secret":null}`, `{"\u0074oken":§,"\udc59secret":§}`},
		"duplicate names": {`{"token":1,"a":1,"a":2,"token":2}`, `{"token":§,"a":1,"a":2,"token":§}`},
		"counts":          {`{"tokens":-1e3,"inputTokens":"5","token":5}`, `{"tokens":-1e3,"inputTokens":§,"token":§}`},
		"counts at depth": {
			`{"a_tokens_b":[{"m":"x","n":1,"o":null,"token":2}]}`,
			`{"a_tokens_b":[{"m":§,"n":1,"o":null,"token":§}]}`,
		},
		"no counts": {
			`{"tokens":{"a":"b"},"tokenSecret":1,"token_seed":1}`,
			`{"tokens":§,"tokenSecret":§,"token_seed":§}`,
		},
		"usage": {`{"usage":{"token":1,"jwt":"x"},"token":1}`, `{"usage":{"token":1,"jwt":§},"token":§}`},
		"pairs": {
			`[{"value":1,"a":{"value":2},"Key":"jwt"},{"value":3}]`,
			`[{"value":§,"a":{"value":2},"Key":"jwt"},{"value":3}]`,
		},
		"cut in a pair":   {`{"name":"DB_PASSWORD","value":"hunt`, `{"name":"DB_PASSWORD","value":§`},
		"spacing":         {"{ \"token\"\r\n:\t1 , \"a\" : 1.0 }", "{ \"token\"\r\n:\t§ , \"a\" : 1.0 }"},
		"content":         {`["password","{\"token\":1}","\\"]`, `["password","{\"token\":1}","\\"]`},
		"already masked":  {masks(`{"token":§}`), `{"token":§}`},
		"cut in a string": {`{"a":1,"token":"hunt`, `{"a":1,"token":§`},
		"cut in a list":   {`{"token":["a","b`, `{"token":§`},
		"cut at a colon":  {`{"token":`, `{"token":`},
		"the rest as it was": {
			`{"z":18446744073709551617,"a":"\u0000\udc59<&>日本語🙂\/","__proto__":1.50,"token":0}`,
			`{"z":18446744073709551617,"a":"\u0000\udc59<&>日本語🙂\/","__proto__":1.50,"token":§}`,
		},
	} {
		given := []byte(c.given)
		got, changed := standard.Value(given)
		require.Equal(t, masks(c.want), string(got), name)
		require.Equal(t, masks(c.want) != c.given, changed, name)
		require.Equal(t, c.given, string(given), name)
	}
}

func TestValueHasNoDepthLimit(t *testing.T) {
	t.Parallel()
	opening, closing := strings.Repeat(`{"a":`, 100_000), strings.Repeat("}", 100_000)
	got, _ := standard.Value([]byte(opening + `{"token":1}` + closing))
	require.Equal(t, masks(opening+`{"token":§}`+closing), string(got))
}

// This test is not parallel, because allocations are counted for the whole process.
func TestCleanValuesPassWithoutAllocation(t *testing.T) {
	doc := orders(10, "note")
	var got []byte
	require.Zero(t, testing.AllocsPerRun(10, func() { got, _ = standard.Value(doc) }))
	require.Same(t, &doc[0], &got[0])
	require.Zero(t, testing.AllocsPerRun(10, func() { got = standard.Envelope(doc, roles) }))
	require.Same(t, &doc[0], &got[0])
}

func roles(name string) redaction.Role {
	switch name {
	case "events", "key", "error", "task_name":
		return redaction.Own
	case "input_ref":
		return redaction.HoldsValue
	default:
		return redaction.Foreign
	}
}

func TestEnvelopeSparesTheServicesNamesOnlyOutsideUsersValues(t *testing.T) {
	t.Parallel()
	r := redaction.New([]string{"key", "error", "ref", "name"}, nil)
	given := `{"events":[{"key":"k","input_ref":{"key":1,"a":[{"input_ref":2}]},"error":{"task_name":"t"}},` +
		`{"new_key":{"a":1},"new":{"key":3},"input_ref":"text","key":"k"}]}`
	want := `{"events":[{"key":"k","input_ref":{"key":§,"a":[{"input_ref":§}]},"error":{"task_name":"t"}},` +
		`{"new_key":§,"new":{"key":§},"input_ref":"text","key":"k"}]}`
	require.Equal(t, masks(want), string(r.Envelope([]byte(given), roles)))
}

func TestHidden(t *testing.T) {
	t.Parallel()
	given := `{"a":"shown","credentials":{"user":"m\u00e9","pins":[1234,true]},"max_tokens":5,"token":"cut sho`
	require.Equal(t, []string{"mé", "1234", "cut sho"}, standard.Hidden([]byte(given)))
}

func TestScrub(t *testing.T) {
	t.Parallel()
	given := `{"a":"Bearer s\/3\u0063","s/3c":[4242,142420,1.0],"b":"\udc59"}`
	want := `{"a":"Bearer ***REDACTED***",§:[§,142420,1.0],"b":"\udc59"}`
	require.Equal(t, masks(want), string(redaction.Scrub([]byte(given), []string{"s/3c", "4242"})))
}

func orders(n int, lastName string) []byte {
	order := fmt.Appendf(nil, `{"order_id":"5b1e0c7a9d3f4e62a8c41f07be925d10","created_at":"2026-01-01T00:00:00Z",`+
		`"amount":1350,"customer":{"name":"Ada Lovelace","email":"ada@example.com"},%q:"leave it at the door"},`, lastName)
	return fmt.Appendf(nil, "[%snull]", bytes.Repeat(order, n))
}

func BenchmarkValue(b *testing.B) {
	for _, lastName := range []string{"note", "token"} {
		for _, n := range []int{1, 100, 10_000} {
			doc := orders(n, lastName)
			b.Run(fmt.Sprintf("%s/%d", lastName, n), func(b *testing.B) {
				b.SetBytes(int64(len(doc)))
				b.ReportAllocs()
				for b.Loop() {
					standard.Value(doc)
				}
			})
		}
	}
}
