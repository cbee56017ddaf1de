package webhook

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

// arrival is a request as its handler saw it.
type arrival struct {
	*http.Request
	body string
}

// exchange sends input to a path of a new handler, and returns what came there, which is nothing after a refusal.
func exchange(t *testing.T, method, path, encoding, input string) (arrival, journal.Outcome) {
	t.Helper()
	arrived := make(chan arrival, 1)
	r := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrived <- arrival{r, string(body)}
	})
	r.Method, r.URL, r.Encoding, r.Body = method, r.URL+path, encoding, []byte(input)
	outcome := send(t, r)
	require.Equal(t, input, string(r.Body), "the next attempt needs the same input")
	close(arrived)
	return <-arrived, outcome
}

func TestTheInputIsSpreadOverURLAndBody(t *testing.T) {
	t.Parallel()
	const asJSON, asForm = "application/json", "application/x-www-form-urlencoded"
	brackets := strings.NewReplacer("%5B", "[", "%5D", "]")
	for _, c := range []struct{ method, path, encoding, input, uri, contentType, body string }{
		{"PUT", "/a", "json", `[1.50]`, "/a", asJSON, `[1.50]`},
		{
			"PATCH", "/a/{id}/{id}?v={v}", "json", `{"z":1.50,"\u0069d":9007199254740993,"v":true,"\u0061":{"id":"\udc59"}}`,
			"/a/9007199254740993/9007199254740993?v=true", asJSON, `{"z":1.50,"\u0061":{"id":"\udc59"}}`,
		},
		{"POST", "/{id}", "json", ` { "id" : "{id}" } `, "/%7Bid%7D", asJSON, `{}`},
		{"POST", "/é|/{id}#top", "json", `{"id":"a/b"}`, "/%C3%A9%7C/a%2Fb", asJSON, `{}`},
		{"POST", "?q={q}&e={e}", "json", `{"q":"a&b=c +#","e":""}`, "/?q=a%26b%3Dc%20%2B%23&e=", asJSON, `{}`},
		{
			"POST", "/{id}", "form",
			`{"z":1.50,"id":7,"items":[{"price":1e2,"tags":["a","b"]},{"on":false}],"unset":null,"none":[],"m":{"a &":"é=+"}}`,
			"/7", asForm, "z=1.50&items[0][price]=1e2&items[0][tags][0]=a&items[0][tags][1]=b&items[1][on]=false&unset=" +
				"&m[a+%26]=%C3%A9%3D%2B",
		},
		{"POST", "/a", "form", `{"expand[]":"card"}`, "/a", asForm, "expand[]=card"},
		{"POST", "/a", "form", `null`, "/a", asForm, ""},
		{"GET", "/a", "json", `null`, "/a", "", ""},
		{"GET", "/{id}?v=1", "json", `{"n":2,"id":"c","after":null,"at":{"gt":3}}`, "/c?v=1&n=2&at[gt]=3", "", ""},
		{"DELETE", "/a/{id}", "form", `{"id":"...","force":true}`, "/a/...?force=true", "", ""},
	} {
		got, outcome := exchange(t, c.method, c.path, c.encoding, c.input)
		require.Nil(t, outcome.Error, c.input)
		require.Equal(t, []string{c.method, c.uri, c.contentType, c.body},
			[]string{got.Method, brackets.Replace(got.RequestURI), got.Header.Get("Content-Type"), brackets.Replace(got.body)})
		require.Empty(t, got.TransferEncoding, c.input)
		require.Equal(t, c.contentType != "", got.Header.Get("Content-Length") != "", c.input)
	}
}

func TestAnyCharacterStaysInsideItsPlaceholder(t *testing.T) {
	t.Parallel()
	for c := range rune(256) {
		value := ".." + string(c) + "%2F"
		input, err := json.Marshal(map[string]string{"v": value})
		require.NoError(t, err)
		to, _, failure := fill(escapeTemplate("http://h/é/{v}/z?q={v}&r=1"), children(input))
		require.Nil(t, failure)
		u, err := url.Parse(to.base + "?" + to.query)
		require.NoError(t, err)
		require.Equal(t, []string{"h", "/é/" + value + "/z"}, []string{u.Host, u.Path})
		require.Equal(t, 3, strings.Count(u.EscapedPath(), "/"))
		require.Equal(t, url.Values{"q": {value}, "r": {"1"}}, u.Query())
	}
}

func TestAnInputThatDoesNotFitIsFinalAndNotSent(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("n", 1000)
	for _, c := range []struct{ method, path, encoding, input, errorType, says string }{
		{"POST", "/{id}", "json", `{"ID":1}`, InvalidInputError, "needs {id}"},
		{"POST", "/{id}", "json", `["hunter2"]`, InvalidInputError, "needs {id}"},
		{"POST", "/{id}", "json", `null`, InvalidInputError, "needs {id}"},
		{"POST", "?a={id}", "json", `{"id":null}`, InvalidInputError, "a string, a number"},
		{"POST", "/{id}", "json", `{"id":["hunter2"]}`, InvalidInputError, "a string, a number"},
		{"POST", "/{id}", "json", `{"id":{}}`, InvalidInputError, "a string, a number"},
		{"DELETE", "/a/{id}", "json", `{"id":""}`, InvalidInputError, "another path"},
		{"DELETE", "/a/{id}", "json", `{"id":"\u002e."}`, InvalidInputError, "another path"},
		{"DELETE", "/a/{x}{y}", "json", `{"x":".","y":"."}`, InvalidInputError, "another path"},
		{"DELETE", "/a", "json", `"hunter2"`, InvalidInputError, "with an object"},
		{"POST", "/a", "form", `[1]`, InvalidInputError, "with an object"},
		{"POST", "/a", "form", `{"m":{"a][b":1}}`, InvalidInputError, "nested member"},
		{"GET", "/a?account=1", "json", `{"account":"hunter2"}`, InvalidInputError, `"account"`},
		{"POST", "/{id}", "json", `{"id":"` + strings.Repeat("/", 30_000) + `"}`, journal.PayloadTooLargeError, "url"},
		{"GET", "/a", "json", `{"` + long + `":[` + strings.Repeat("1,", 99) + `1]}`, journal.PayloadTooLargeError, "url"},
		{"PUT", "/a", "form", `{"` + long + `":[` + strings.Repeat("1,", 99) + `1]}`, journal.PayloadTooLargeError, "form"},
	} {
		got, outcome := exchange(t, c.method, c.path, c.encoding, c.input)
		requireFailure(t, outcome, c.errorType)
		require.True(t, outcome.Final)
		require.Contains(t, outcome.Error.Message, c.says)
		require.NotContains(t, outcome.Error.Message, "hunter2")
		require.Nil(t, got.Request)
	}
}

func TestARequestWithoutABodyIsNotResent(t *testing.T) {
	t.Parallel()
	for _, method := range Methods {
		var requests atomic.Int32
		r := serve(t, func(http.ResponseWriter, *http.Request) {
			if requests.Add(1) == 2 {
				panic(http.ErrAbortHandler)
			}
		})
		s := newSender(t)
		s.pool.idleTimeout = patience
		require.Nil(t, s.Send(t.Context(), r).Error) // This leaves a connection to reuse.

		r.Method, r.Encoding, r.Body = method, EncodingForm, journal.Null
		requireFailure(t, s.Send(t.Context(), r), journal.ConnectionError)
		require.EqualValues(t, 2, requests.Load(), method)
	}
}

func TestSensitiveMembersOfAnEchoedURLStayOutOfErrors(t *testing.T) {
	t.Parallel()
	r := serve(t, func(w http.ResponseWriter, r *http.Request) {
		answer(404, "text/plain", "no route for "+r.RequestURI+" or "+r.URL.Path)(w, r)
	})
	r.Method, r.URL = http.MethodGet, r.URL+"/{token}?api_key={k}"
	r.Body = []byte(`{"token":"a+ @hunter2","k":"b/hunter2","password":"c hunter2","customer":"cus_0123456789"}`)

	outcome := send(t, r)

	requireFailure(t, outcome, journal.HTTPError)
	require.NotContains(t, outcome.Error.Message, "hunter2")
	require.Contains(t, outcome.Error.Message, "cus_0123456789")
}

func TestUsageIsTakenFromTheResultBesideTheHeader(t *testing.T) {
	t.Parallel()
	const result = `{"usage":{"in":1.50},"meta":{"list":[{"n":1},{"n":2}],"cost":7,"id":"x","none":null}}`
	r := serve(t, answer(200, "application/json", result, "Satay-Usage", `{"h":1}`))
	for path, want := range map[string]string{
		"usage": `,{"in":1.50}`, "meta.list": `,{"n":1},{"n":2}`, "meta.list.1": `,{"n":2}`, "meta.cost": `,{"cost":7}`,
		"": "", "meta.id": "", "meta.none": "", "meta.cost.x": "", "meta.list.2": "", "meta.list.-1": "", "absent.x": "",
	} {
		r.UsagePath = path
		outcome := send(t, r)
		require.Equal(t, `[{"h":1}`+want+`]`, string(outcome.Usage), path)
		require.Equal(t, result, string(outcome.Result))
	}
}
