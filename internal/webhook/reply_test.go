package webhook

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

const (
	jsonType    = "application/json"
	problemType = "application/problem+json"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func zipped(t *testing.T, text string) http.HandlerFunc {
	return answer(200, jsonType, gzipped(t, text), "Content-Encoding", "gzip")
}

func gzipped(t *testing.T, text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, err := writer.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return out.String()
}

func TestResults(t *testing.T) {
	t.Parallel()
	const exact = `{"z":18446744073709551617,"a":135.0,"a":"a\u0000b\\u0000\udc59<&>日本語🙂\/","__proto__":1E400}`
	largest := `"` + strings.Repeat("a", valueBytes-2) + `"`
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		want    string
	}{
		"exact":             {answer(200, jsonType, exact), exact},
		"spaced, with BOM":  {answer(201, "Application/JSON;charset=utf-8", "\uFEFF{ \"a\" : [1, 2] }\r\n"), `{"a":[1,2]}`},
		"no content":        {answer(204, "", ""), "null"},
		"empty JSON":        {answer(200, jsonType, "\n"), "null"},
		"JSON as text":      {answer(200, "text/plain", `{"a": 1}`), `{"a":1}`},
		"JSON with no type": {answer(200, "", "1.35"), "1.35"},
		"text":              {answer(200, "text/html", "<b>\"é\"</b>\n"), `"<b>\"é\"</b>\n"`},
		"nearly JSON":       {answer(200, "", "[ 1, 2 ] ok"), `"[ 1, 2 ] ok"`},
		"identity":          {answer(200, "", "1", "Content-Encoding", "Identity"), "1"},
		"gzip":              {zipped(t, "[1, 2]"), "[1,2]"},
		"not JSON":          {answer(200, jsonType, "<html>"), `"<html>"`},
		"two values":        {answer(200, "application/vnd.api+json", `1 2`), `"1 2"`},
		"UTF-16":            {answer(200, jsonType+";charset=utf-16", "\xfe\xff\x00[\x001\x00]"), "[1]"},
		"a BOM goes first":  {answer(200, `text/plain;charset="latin1"`, "\uFEFFé"), `"é"`},
		"no such charset":   {answer(200, "text/plain;charset=utf8mb4", "é"), `"é"`},
		"at the size limit": {answer(200, jsonType, largest), largest},
		"at the depth":      {answer(200, jsonType, nested(200)), nested(200)},
	} {
		outcome := send(t, serve(t, c.handler))
		require.Nil(t, outcome.Error, name)
		require.Equal(t, c.want, string(outcome.Result), name)
	}
}

func TestInvalidResponses(t *testing.T) {
	t.Parallel()
	for _, handler := range []http.HandlerFunc{
		answer(200, "text/plain;charset=Shift_JIS", "\x82\x20"),
		answer(200, jsonType, "OK", "Content-Encoding", "gzip"),
		answer(200, jsonType, gzipped(t, "1")+"\n", "Content-Encoding", "gzip"),
		answer(200, jsonType, gzipped(t, "1"), "Content-Encoding", "gzip", "Content-Encoding", "br"),
		answer(200, jsonType, "\"\xff\""),
		answer(200, "image/png", "\x89PNG"),
		answer(200, "", "a\x00b"),
		answer(200, jsonType, `{"not":"zipped at all"}`, "Content-Encoding", "gzip"),
		answer(200, "text/plain", "abc", "Content-Encoding", "br"),
		answer(200, jsonType, "1", "Content-Encoding", "identity", "Content-Encoding", "zstd"),
	} {
		outcome := send(t, serve(t, handler))
		requireFailure(t, outcome, journal.InvalidResponseError)
		require.Equal(t, 200, outcome.Status)
	}
}

func TestAnAnswerOverALimitNamesIt(t *testing.T) {
	t.Parallel()
	for flag, handlers := range map[string][]http.HandlerFunc{
		"--max-value-size": {
			answer(200, "", strings.Repeat("1", valueBytes+1)),
			answer(200, "", "", "Content-Length", "99999999999"),
			answer(200, "", strings.Repeat("\n", valueBytes/2)), // as a JSON string it is twice as long
			zipped(t, strings.Repeat("1", 10*valueBytes)),
		},
		"--max-value-depth": {answer(200, jsonType, nested(201)), answer(200, "", nested(20_000))},
	} {
		for _, handler := range handlers {
			outcome := send(t, serve(t, handler))
			requireFailure(t, outcome, journal.PayloadTooLargeError)
			require.Contains(t, outcome.Error.Message, flag)
			require.Equal(t, 200, outcome.Status)
		}
	}
}

func failureOfSize(n int) string {
	const start, end = `{"error":{"type":"T","message":"m"},"a":"`, `"}`
	return start + strings.Repeat("a", n-len(start+end)) + end
}

func TestFailures(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		contentType, body, want string
		kept                    bool
	}{
		{"", `{"error":{"type":"RateError","message":"no answer"}}`, "RateError: no answer", true},
		{jsonType, `{"error":{"type":"RateError","message":5}}`, "RateError: HTTP 409 Conflict", true},
		{problemType, `{"type":"https://a.example/b","title":"t","detail":"d","code":1}`, "https://a.example/b: d", true},
		{problemType, `{"type":"about:blank","title":"t"}`, "HTTPError: t", true},
		{problemType, `{"code":"NoFunds","detail":"d"}`, "NoFunds: d", true},
		{jsonType, `{"error":"no","type":"x"}`, `HTTPError: HTTP 409 Conflict: {"error":"no","type":"x"}`, true},
		{"", "", "HTTPError: HTTP 409 Conflict", false},
		{jsonType, "a\x00b\xff\x1b\n", "HTTPError: HTTP 409 Conflict: a b�", false},
		{"", `{"error":{"type":"\u0000","message":"a\u0000\udc59"}}`, "HTTPError: a �", true},
		{"", failureOfSize(64 << 10), "T: m", true},
		{"", failureOfSize(64<<10 + 1), "T: m", false},
		{"", `{"error":{"type":"T","message":"m"},"a":` + nested(200) + `}`, "T: m", false},
	} {
		outcome := send(t, serve(t, answer(409, c.contentType, c.body)))
		require.Equal(t, c.want, outcome.Error.Type+": "+outcome.Error.Message)
		want := journal.Outcome{Error: outcome.Error, Status: 409}
		if c.kept {
			want.Body = []byte(c.body)
		}
		require.Equal(t, want, outcome)
	}
}

func TestAHandlersAdviceReachesTheOutcome(t *testing.T) {
	t.Parallel()
	advice := []string{"Satay-Retry", "Never", "Retry-After", "2", "Satay-Usage", `{"input_tokens": 1.0}`}
	usage := []byte(`[{"input_tokens":1.0}]`)
	failed := send(t, serve(t, answer(429, "", "", advice...)))
	require.Equal(t,
		journal.Outcome{Error: failed.Error, Status: 429, Final: true, RetryAfter: 2 * time.Second, Usage: usage}, failed)
	completed := send(t, serve(t, answer(200, "", "", advice...)))
	require.Equal(t, journal.Outcome{Status: 200, Result: journal.Null, Usage: usage}, completed)
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	for value, want := range map[string]struct {
		after time.Duration
		at    time.Time
	}{
		"2":                             {after: 2 * time.Second},
		"1.5":                           {after: 1500 * time.Millisecond},
		strings.Repeat("9", 20):         {after: 24 * time.Hour},
		strings.Repeat("9", 400):        {after: 24 * time.Hour},
		"Thu, 01 Jan 2026 00:01:00 GMT": {at: now.Add(time.Minute)},
		"Wed, 31 Dec 2025 23:59:00 GMT": {at: now.Add(-time.Minute)},
		"Fri, 31 Dec 9999 00:00:00 GMT": {at: time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC)},

		"": {}, "0": {}, "-1": {}, "soon": {}, "NaN": {}, "1e3": {},
	} {
		after, at := retryAfter(value)
		require.Equal(t, want.after, after, value)
		require.Equal(t, want.at, at, value)
	}
}

func TestUsageIsJoinedAndJunkIgnored(t *testing.T) {
	t.Parallel()
	var junk []string
	for _, value := range []string{
		"", "5", `"a"`, "{", "[]", "{\"a\":\"\xff\"}", nested(201), `["` + strings.Repeat("a", maxUsageBytes) + `"]`,
	} {
		junk = append(junk, "Satay-Usage", value)
	}
	require.Equal(t, journal.Outcome{Status: 200, Result: journal.Null}, send(t, serve(t, answer(200, "", "", junk...))))
	mixed := append(junk, "Satay-Usage", `[{"a":1}, {"b":2}]`, "Satay-Usage", `{"c":3}`)
	require.Equal(t, `[{"a":1},{"b":2},{"c":3}]`, string(send(t, serve(t, answer(200, "", "", mixed...))).Usage))
}

// stalledBody notes the most room that it was offered, and gives nothing.
type stalledBody struct{ room int }

func (b *stalledBody) Read(p []byte) (int, error) {
	b.room = max(b.room, len(p))
	return 0, io.ErrUnexpectedEOF
}

func TestABodyThatIsOnlyDeclaredTakesNoMemory(t *testing.T) {
	t.Parallel()
	var body stalledBody
	_, _, err := readBody(&http.Response{ContentLength: 16 << 20, Body: io.NopCloser(&body)}, 16<<20)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	require.LessOrEqual(t, body.room, maxKeptBytes)
}

func TestUsageIsGivenAModelsNameOfUpTo256BytesOfJSON(t *testing.T) {
	t.Parallel()
	for size, named := range map[int]bool{256: true, 257: false} {
		r := serve(t, answer(200, "application/json", `{"usage":{"n":1},"model":"`+strings.Repeat("m", size-2)+`"}`))
		r.UsagePath, r.ModelPath = "usage", "model"
		require.Equal(t, named, strings.Contains(string(send(t, r).Usage), `"model"`))
	}
}
