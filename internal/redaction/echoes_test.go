package redaction

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEchoesAreMaskedWhereNoNameHidesThem(t *testing.T) {
	t.Parallel()
	r, echoes := New(DefaultPatterns, nil), NewEchoes([]string{"4321", `p" (x)`, "password", "abcdef", "defghi", "abc"})
	for raw, want := range map[string]string{
		`[4321,543210,"pin 4321","abc"]`:       `["§",543210,"pin §","abc"]`,
		`["p\u0022 (x)","{\"a\":\"p\\\" (x)"]`: `["§","{\"a\":\"§"]`,
		`["?a=p%22%20(x)&b=p%22+%28x%29"]`:     `["?a=§&b=§"]`,
		`{"abcdef":"xabcdefghix"}`:             `{"abcdef":"x§x"}`,
		`{"password":"password"}`:              `{"password":"password"}`,
		`{"name":"db_password","value":"x"}`:   `{"name":"db_§","value":"§"}`,
	} {
		require.Equal(t, strings.ReplaceAll(want, "§", Mask), string(r.WithoutEchoes([]byte(raw), echoes)))
	}
	require.Equal(t, []string{"4321", `p" (x)`}, echoes.In([]byte(`"p%22%20(x)"`), nil, []byte(`{"a":4321}`)))
}

func TestAMaskInsideATextStandsForAnEcho(t *testing.T) {
	t.Parallel()
	const source = `{"auth_12345":["/of/auth_12345/x"]}`
	edited := strings.ReplaceAll(source, "auth_12345", Mask)
	got, err := New(DefaultPatterns, nil).Unmask([]byte(edited), []byte(source), "auth_12345")
	require.NoError(t, err)
	require.Equal(t, source, string(got))
}
