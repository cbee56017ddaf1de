package hooks

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/hooks/signature"
)

func TestATokenIsFoundInTheURLThatAProxyRepeats(t *testing.T) {
	t.Parallel()
	hook := &catalog.Hook{Scheme: signature.Scheme{Name: signature.Token}}
	for _, c := range []struct {
		token, value string
		found        bool
	}{
		{"long/token+1", "/hooks/h?token=long/token+1", true},
		{"long/token+1", "/hooks/h?token=long%2Ftoken%2B1&off=10%", true},
		{"long/token+1", "/hooks/h?off=10%", false},
		{"json", "/hooks/h?token=json", true},
		{"json", "application/json", false},
		{"7-bytes", "/hooks/h?token=7-bytes", true},
		{"7-bytes", "a 7-bytes b", false},
		{"8--bytes", "a 8--bytes b", true},
	} {
		d := Delivery{Hook: hook, keys: [][]byte{[]byte(c.token)}}
		require.Equal(t, c.found, d.isCredential("X-Original-Uri", c.value), c.value)
	}
}
