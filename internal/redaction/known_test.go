package redaction_test

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/redaction"
)

func knowing(t testing.TB, secrets ...string) *redaction.Redactor {
	r := redaction.New(redaction.DefaultPatterns, nil)
	for _, secret := range secrets {
		require.NoError(t, r.Learn([]string{redaction.Digest(secret)}))
	}
	return r
}

func TestConceal(t *testing.T) {
	t.Parallel()
	r := knowing(t, "acct_1234", "acct_1234_long", "1234-tail", "hunter2")
	for given, want := range map[string]string{
		"acct_1234":                  "§",
		"xacct_1234yacct_1234":       "x§y§",
		"acct_1234_long, acct_123":   "§, acct_123",
		"acct_1234-tail":             "§",
		"hunter2 hunter22 (hunter2)": "§ hunter22 (§)",
		"acct_":                      "acct_",
	} {
		require.Equal(t, strings.ReplaceAll(want, "§", redaction.Mask), r.Conceal(given))
	}
}

func TestConcealEnvelopeKeepsToUsersValuesAndTexts(t *testing.T) {
	t.Parallel()
	role := func(name string) redaction.Role {
		if name == "key" {
			return redaction.HoldsText
		}
		return roles(name)
	}
	given := `{"task_name":"12345678","events":[12345678,{"key":["12345678"],"12345678":1,` +
		`"input_ref":{"task_name":"\u00312345678","12345678":[12345678,123456789]}}]}`
	want := `{"task_name":"12345678","events":[12345678,{"key":[§],§:1,"input_ref":{"task_name":§,§:[§,123456789]}}]}`
	require.Equal(t, masks(want), string(knowing(t, "12345678").ConcealEnvelope([]byte(given), role)))
}

func TestAKnownSecretIsInNoPartOfALogLine(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	slog.New(knowing(t, "acct_1234").Handler(slog.NewTextHandler(&out, nil))).
		Info("acct_1234", "identity", "pay:key:acct_1234", "error", errors.New("acct_1234"))
	require.Equal(t, 3, strings.Count(out.String(), redaction.Mask))
}

func TestDigestsKeepTheFormInWhichTheyAreStored(t *testing.T) {
	t.Parallel()
	require.Equal(t, "9:35e3:11d15a86ecee079d09180d78f3791e0a3c3464709b1aa08092ef835fe8e3d11a",
		redaction.Digest("acct_1234"))
	require.ErrorContains(t, knowing(t).Learn([]string{"9:0001:ab"}), "damaged")
}

func BenchmarkConcealEnvelope(b *testing.B) {
	r, doc := knowing(b, "acct_1234"), []byte(`{"input_ref":`+string(orders(100, "note"))+`}`)
	b.SetBytes(int64(len(doc)))
	for b.Loop() {
		r.ConcealEnvelope(doc, roles)
	}
}
