package redaction_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/redaction"
)

func TestText(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		`bad {"a":1,"password":"it's"} here`:                  `bad {"a":1,"password":"§"} here`,
		`a 5" pipe: {"password":"x"}`:                         `a 5" pipe: {"password":"§"}`,
		`{"error":"failed: {\"password\":\"x\",\"a\":1}"}`:    `{"error":"failed: {\"password\":\"§\",\"a\":1}"}`,
		`"{\"token\":\"x\\\"y\\\\\",\"a\":1}"`:                `"{\"token\":\"§\",\"a\":1}"`,
		`"{\"secrets\":{\"a\":[\"}\"]},\"token\":5,\"b\":2}"`: `"{\"secrets\":\"§\",\"token\":\"§\",\"b\":2}"`,
		`"{\\\"token\\\":\\\"x\\\"}"`:                         `"{\\\"token\\\":\\\"§\\\"}"`,
		`{'password': 'x\'y', 'token': "it's", 'a': 'b'}`:     `{'password': '§', 'token': '§', 'a': 'b'}`,
		`{'secret': ('a', 'b'), 'max_tokens': 5}`:             `{'secret': '§', 'max_tokens': 5}`,
		`{'name': 'DB_PASSWORD', 'value': 'x'}, {'value': 1}`: `{'name': 'DB_PASSWORD', 'value': '§'}, {'value': 1}`,
		`{"a_tokens_b":{"m":"x","n_tokens":1}}`:               `{"a_tokens_b":{"m":"§","n_tokens":1}}`,
		`{'tokens': [1, 'x'], 'usage': {'token': 2}}`:         `{'tokens': '§', 'usage': {'token': 2}}`,
		`{'password': 'cut sho`:                               `{'password': '§'`,
		`the password isn't 'valid': try again, 'token':`:     `the password isn't 'valid': try again, 'token':`,
	} {
		want = strings.ReplaceAll(want, "§", redaction.Mask)
		require.Equal(t, want, standard.Text(given))
		require.Equal(t, want, standard.Text(want))
	}
}
