package redaction_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/satay-go/satay/internal/redaction"
)

func TestFindMask(t *testing.T) {
	t.Parallel()
	for doc, want := range map[string]string{
		`{"a":[1,{"b/c":§}]}`:              "a.1.b/c",
		`{"a":{§:1}}`:                      "a." + redaction.Mask,
		`{"a":"\u002a**REDACTED***"}`:      "a",
		`{"a":"it said \"***REDACTED***"}`: "",
	} {
		path, found := redaction.FindMask([]byte(masks(doc)))
		require.Equal(t, want != "", found, doc)
		require.Equal(t, want, strings.Join(path, "."))
	}
}

func TestUnmask(t *testing.T) {
	t.Parallel()
	const source = `{"token":{"a":1.0},"to":"a acct_1234","acct_1234":1,"note":"n",` +
		`"env":[{"name":"A_SECRET","value":"a"},{"name":"B_SECRET","value":"b"}]}`
	r := knowing(t, "acct_1234")
	for edited, want := range map[string]string{
		`§`:                         source,
		`{ "n": 2, "token" : § }`:   `{"n":2,"token":{"a":1.0}}`,
		`{"token":{"a":§,"b":2}}`:   `{"token":{"a":1.0,"b":2}}`,
		`{"to":"a ***REDACTED***"}`: `{"to":"a acct_1234"}`,
		`{§:2}`:                     `{"acct_1234":2}`,
		`{"env":[{"value":§,"name":"A_SECRET","n":1}]}`: `{"env":[{"value":"a","name":"A_SECRET","n":1}]}`,
		`{"note":"it said ***REDACTED***"}`:             `{"note":"it said ***REDACTED***"}`,

		`{"other":§}`:                             "other: the source has no value",
		`{"token":[§]}`:                           "token.0: the source has no value",
		`{"token":{§:1}}`:                         "token." + redaction.Mask + ": the source has no member",
		`{"to":"b ***REDACTED***"}`:               "to: the text around it",
		`{"env":[{"name":"B_SECRET","value":§}]}`: "env.0: its item has moved",
		`{"env":[{"name":"shown","value":§}]}`:    "env.0.value: the name beside it",
	} {
		got, err := r.Unmask([]byte(masks(edited)), []byte(source))
		if mask, ok := errors.AsType[*redaction.MaskError](err); ok {
			require.Contains(t, strings.Join(mask.Path, ".")+": "+mask.Reason, want)
		} else {
			require.Equal(t, want, string(got))
		}
	}
}

func TestUnmaskUndoesARead(t *testing.T) {
	t.Parallel()
	spacing := strings.NewReplacer(" ", "", "\r\n\t", "")
	rapid.Check(t, func(t *rapid.T) {
		source := []byte(drawJSON(t, 4))
		shown, _ := standard.Value(source)
		got, err := standard.Unmask(shown, source)
		require.NoError(t, err)
		require.Equal(t, spacing.Replace(string(source)), spacing.Replace(string(got)))
	})
}
