package views_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/views"
)

func (h *history) spend(identity string, usage string) {
	h.send(identity, "")
	h.note(journal.TaskCompleted{Call: callOf(identity), Usage: []byte(usage)})
}

func TestUsageIsSummedExactly(t *testing.T) {
	t.Parallel()
	for entries, want := range map[string]string{
		`[]`:                                 `{}`,
		`[{"cost":0.1},{"cost":0.2}]`:        `{"cost":0.3}`,
		`[{"n":9007199254740993},{"n":2}]`:   `{"n":9007199254740995}`,
		`[{"n":1.5e-7},{"n":1E+2},{"n":-1}]`: `{"n":99.00000015}`,
		`[{"n":0.50},{"n":0.5},{"z":-0}]`:    `{"n":1,"z":0}`,
		`[{"b":1,"a":1},{"\u0061":1}]`:       `{"b":1,"a":2}`,
		`[ { "a\"" : 1 } ]`:                  `{"a\"":1}`,
		`[{"in":{"n":1}},{"in":{"n":2}}]`:    `{"in":{"n":3}}`,
		`[{"n":{"m":1}},{"n":2}]`:            `{"n":2}`,
		`[{"s":"1","l":[1],"o":{"t":true}}]`: `{}`,
		`[7,null,[{"n":1}],{"n":1}]`:         `{"n":1}`,

		`[{"n":1e999999999},{"n":1e-999999999},{"n":` + strings.Repeat("9", 401) + `},{"n":1}]`: `{"n":1}`,
	} {
		h := begun()
		h.spend("t:0", entries)
		require.Equal(t, want, string(views.Tree(h).Usage.Total), entries)
	}
}

func TestUsageIsSplitBySpenderTaskAndModel(t *testing.T) {
	t.Parallel()
	source := begun()
	source.send("ask:0", "")
	source.note(journal.TaskAttemptFailed{Call: callOf("ask:0"), Usage: []byte(`[{"n":1,"model":"big"}]`)})
	h := source.fork("source", len(source))
	h.spend("ask:1", `[{"model":"small","n":10},{"model":"big","n":100}]`)
	h.spend("search:0", `[{"n":1000,"in":{"model":"inner"}}]`)

	require.Equal(t, views.Usage{
		Total: []byte(`{"n":1111}`), Own: []byte(`{"n":1110}`), Copied: []byte(`{"n":1}`),
		ByTask:  []views.Share{{Name: "ask", Total: []byte(`{"n":111}`)}, {Name: "search", Total: []byte(`{"n":1000}`)}},
		ByModel: []views.Share{{Name: "big", Total: []byte(`{"n":101}`)}, {Name: "small", Total: []byte(`{"n":10}`)}},
	}, views.Tree(h).Usage)
}

// FuzzUsage checks that any list of usage has a total, which is its own total in turn.
func FuzzUsage(f *testing.F) {
	f.Add(`{"n":1.5e-7,"in":{"n":-2},"model":"\udc59"},7,{"in":1,"n":1e999}`)
	total := func(entries string) []byte {
		h := begun()
		h.spend("t:0", "["+entries+"]")
		return views.Tree(h).Usage.Total
	}
	long := regexp.MustCompile(`[-.\d]{400}`) // A number of more digits than this is left out of a sum.
	f.Fuzz(func(t *testing.T, entries string) {
		sum := total(entries)
		require.True(t, json.Valid(sum), "%s", sum)
		if !long.Match(sum) {
			require.Equal(t, string(sum), string(total(string(sum))))
		}
	})
}
