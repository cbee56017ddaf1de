package webhook

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/redaction"
)

func TestASegmentOfASecretPathIsASecretFrom16Bytes(t *testing.T) {
	t.Parallel()
	const short, long = "fifteen-bytes-x", "sixteen-bytes-xy"
	options := &Options{Secret: func(string) (string, bool) { return short + "/" + long, true }}
	a := attempt{options: options, request: &Request{}}

	resolved, failure := a.resolveURL("https://chat.example/${secret:CHAT}")

	require.Nil(t, failure)
	require.Equal(t, "https://chat.example/"+short+"/"+long, resolved)
	require.JSONEq(t, `["`+short+`","`+redaction.Mask+`"]`,
		string(a.withoutWithheldSecrets([]byte(`["`+short+`","`+long+`"]`))))
}
