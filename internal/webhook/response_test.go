package webhook

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

func TestTheResponseSettingChoosesTheResult(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ response, contentType, body, want string }{
		{ResponseJSON, "text/plain", " 1.10 ", "1.10"},
		{ResponseJSON, "", "", "null"},
		{ResponseJSON, "application/json", "OK", journal.InvalidResponseError},
		{ResponseText, "application/json", `{"a": 1}`, `"{\"a\": 1}"`},
		{ResponseText, "", "", `""`},
		{ResponseText, "", "\xff", journal.InvalidResponseError},
		{ResponseBytes, "image/png", "\x89PNG\x00", `"iVBORwA="`},
		{ResponseBytes, "", strings.Repeat("x", valueBytes-1), journal.PayloadTooLargeError},
		{ResponseNone, "", strings.Repeat("\xff", 2*valueBytes), "null"},
		{ResponseFull, "application/json", `{"n": 1.0}`, `{"status":201,"headers":{"content-length":"10",` +
			`"content-type":"application/json","date":"now","x-two":"a, b"},"body":{"n":1.0}}`},
	} {
		r := serve(t, answer(201, c.contentType, c.body, "Date", "now", "X-Two", "a", "X-Two", "b"))
		r.Response = c.response
		if outcome := send(t, r); outcome.Error != nil {
			require.Equal(t, c.want, outcome.Error.Type, outcome.Error.Message)
		} else {
			require.Equal(t, c.want, string(outcome.Result))
		}
	}
}

func TestASecretInAURLIsSentAndNeverGivenBack(t *testing.T) {
	t.Parallel()
	for _, response := range []string{ResponseAuto, ResponseBytes, ResponseFull} {
		for _, status := range []int{200, 404} {
			var got string
			r := serve(t, func(w http.ResponseWriter, r *http.Request) {
				got = r.RequestURI
				body := fmt.Sprintf(`{"raw":%q,"path":%q,"key":%q}`, got, r.URL.Path, r.FormValue("k"))
				answer(status, "application/json", body, "Location", got)(w, r)
			})
			r.URL += "/hooks/${secret:PAY}?k=${secret:PAY}"
			r.Response, r.Body = response, []byte(`"any input"`)
			outcome := send(t, r)
			require.Equal(t, "/hooks/sk/live+0123456789?k=sk%2Flive%2B0123456789", got)
			decoded, _ := base64.StdEncoding.DecodeString(strings.Trim(string(outcome.Result), `"`))
			kept := fmt.Sprintf("%s %s %s %v", outcome.Result, decoded, outcome.Body, outcome.Error)
			require.Contains(t, kept, "/hooks/***REDACTED***?k=***REDACTED***")
			require.NotContains(t, kept, "0123456789")
		}
	}
	outcome := send(t, requestTo("http://127.0.0.1:9/${secret:NONE}"))
	requireFailure(t, outcome, MissingSecretError)
	require.False(t, outcome.Final)
}

func TestASensitiveInputThatHeadersRepeatIsAnEcho(t *testing.T) {
	t.Parallel()
	r := serve(t, func(w http.ResponseWriter, r *http.Request) {
		answer(200, "", "", "Link", r.RequestURI, "X-Saw", r.Header.Get("Authorization"))(w, r)
	})
	r.Method, r.Response, r.URL = http.MethodGet, ResponseFull, r.URL+"/?api_key={k}"
	r.Headers = map[string]string{"Authorization": "Bearer {user}"}
	r.Body = []byte(`{"k":"hunter2/a","user":"hunter2/b","token":"hunter2/c","page":"harmless"}`)
	s := newSender(t)
	outcome := s.Send(t.Context(), r)
	require.Equal(t, []string{"hunter2/a", "hunter2/b", "hunter2/c"}, outcome.BodyEchoes)
	require.Equal(t, 3, strings.Count(string(outcome.Result), "hunter2"))

	s.options.WriteRedaction = true
	outcome = s.Send(t.Context(), r)
	require.NotContains(t, fmt.Sprint(string(outcome.Result), outcome.BodyEchoes), "hunter2")
	require.Contains(t, string(outcome.Result), "page=harmless")
}

func TestMembersFillHeadersAsText(t *testing.T) {
	t.Parallel()
	var got []string
	r := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got = []string{r.Header.Get("X-Tenant"), r.Header.Get("X-Literal"), r.URL.Path, string(body)}
		answer(403, "", "not for "+r.Header.Get("Authorization"))(w, r)
	})
	const literal = `${HOME} {"a":1} {1} {BF2504E0-4F89-41D3-9A0C-0305E82C3301}`
	r.URL += "/{tenant}"
	r.Headers = map[string]string{
		"X-Tenant": "{tenant}/{n}/${secret:SHORT}", "X-Literal": literal, "Authorization": "Bearer {user}",
	}
	r.Body = []byte(`{"tenant":"${secret:PAY}","n":1.50,"user":"hunter2","rest":1}`)
	require.Equal(t, "HTTP 403 Forbidden: not for Bearer ***REDACTED***", send(t, r).Error.Message)
	require.Equal(t, []string{"${secret:PAY}/1.50/prod", literal, "/${secret:PAY}", `{"rest":1}`}, got)

	got = nil
	for tenant, want := range map[string]string{
		`"a\r\nX-Admin: 1"`: "{tenant} holds a line break or another control character, which the task's header X-Tenant",
		`null`:              "the task's header X-Tenant needs {tenant} to be a string",
		`"` + strings.Repeat("x", maxFilledHeaderBytes) + `"`: "send the data in a body",
	} {
		r.Body = []byte(`{"n":1,"user":"hunter2","tenant":` + tenant + `}`)
		outcome := send(t, r)
		require.Contains(t, outcome.Error.Message, want)
		require.True(t, outcome.Final)
	}
	require.Nil(t, got)
}

func TestArraysAreIndexedOrRepeated(t *testing.T) {
	t.Parallel()
	r := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = strings.NewReplacer("%5B", "[", "%5D", "]").WriteString(w, r.URL.RawQuery)
	})
	r.Method, r.Body = http.MethodGet, []byte(`{"tag[]":["a","b"],"id":[1,2],"f":{"in[]":[3,4],"of":[5]},"o":[{"k":6}]}`)
	for arrays, want := range map[string]string{
		ArraysIndexed: `"tag[]=a&tag[]=b&id[0]=1&id[1]=2&f[in][]=3&f[in][]=4&f[of][0]=5&o[0][k]=6"`,
		ArraysRepeat:  `"tag[]=a&tag[]=b&id=1&id=2&f[in][]=3&f[in][]=4&f[of]=5&o[0][k]=6"`,
	} {
		r.Arrays = arrays
		require.Equal(t, want, string(send(t, r).Result))
	}
}

func TestTheModelAtItsPathNamesTheUsageThatHasNone(t *testing.T) {
	t.Parallel()
	r := serve(t, answer(200, "", `{"meta":{"model":"m1"},"usage":[{"in":1},{"in":2,"model":"own"},3]}`,
		"Satay-Usage", `{"cents":4,"model":null}`))
	r.UsagePath, r.ModelPath = "usage", "meta.model"
	require.Equal(t, `[{"cents":4,"model":"m1"},{"in":1,"model":"m1"},{"in":2,"model":"own"},3]`, string(send(t, r).Usage))
	r.ModelPath = "meta"
	require.NotContains(t, string(send(t, r).Usage), "m1")
}
