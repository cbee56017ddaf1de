package hooks

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/hooks/signature"
	"github.com/satay-go/satay/internal/journal"
)

// FuzzDelivery checks that any delivery that is not compressed becomes an input, that a JSON object in it is kept
// whatever its content type says, and that the hook's token is left out.
func FuzzDelivery(f *testing.F) {
	f.Add([]byte("\ufeff {\"id\": 1}"), "text/plain", "a=1&a=2&b[]=%zz;", "")
	f.Add([]byte("a=%E9&a[]=&"), "application/x-www-form-urlencoded; charset=latin1", "\xff=\xfe&\xfe=1", "")
	f.Add([]byte("--b\r\nContent-Disposition: form-data; name=a; filename=f\r\n\r\n\xff\r\n--b--\r\n"),
		"multipart/form-data; boundary=b", "", "")
	f.Add([]byte("\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff\x03\x00\x00\x00\x00\x00\x00\x00\x00\x00"), "", "", "gzip")
	const token = "5d1f8a7c3e9b0a42"
	hook := &catalog.Hook{Scheme: signature.Scheme{Name: signature.Token}}
	f.Fuzz(func(t *testing.T, body []byte, contentType, query, encoding string) {
		d := Delivery{Hook: hook, keys: [][]byte{[]byte(token)}, request: &signature.Request{
			Header: http.Header{
				"Content-Type": {contentType}, "Content-Encoding": {encoding}, "X-Original-Uri": {query + "&token=" + token},
			},
			URL: &url.URL{RawQuery: query + "&token=" + token}, Body: body,
		}}

		input, err := d.input(&journal.DefaultLimits)

		if strings.HasSuffix(strings.ToLower(encoding), "gzip") && err != nil {
			return
		}
		require.NoError(t, err)
		require.True(t, jsontext.Value(input).IsValid(), "%q", input)
		var got struct{ Body, Headers, Query json.RawMessage }
		require.NoError(t, json.Unmarshal(input, &got))
		require.NotContains(t, string(got.Headers), "x-original-uri")
		require.NotContains(t, string(got.Query), `"token":`)
		if object := jsontext.Value(bytes.Clone(body)); object.Compact() == nil && object.Kind() == '{' {
			require.Equal(t, string(object), string(got.Body))
		}
	})
}
