package api

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/satay-go/satay/internal/journal"
)

// mirroring makes a start answer with its own input, which shows what a handler is given without needing an engine.
func mirroring(f *fixture) *fixture {
	f.router.POST("/v1/runs", func(c echo.Context) error {
		var request StartRunRequest
		if err := f.bind(c, &request); err != nil {
			return err
		}
		run := journal.Run{ID: "r", Status: journal.Completed, Result: journal.JSON(request.Input)}
		return f.replyNewRun(c, &run, true, newRunWait{})
	})
	return f
}

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func TestValuesKeepTheirBytes(t *testing.T) {
	t.Parallel()
	f := mirroring(newFixture(t))
	for _, value := range []string{
		`18446744073709551617`, `1e999`, `135.0`, `-0`, `"\udc59"`, `"a\u0000b"`, `"\\u0000"`, `"<&>\u003c\/"`,
		"\"日本語🙂\u2028\"", `{"z":1,"a":2,"__proto__":3,"z":4,"\u0061b":5}`, `null`,
	} {
		got := f.do("POST /v1/runs", `{"workflow":"w", "input": [ `+value+"\r\n]}").is(201)
		require.Contains(t, got.body, `"result":[`+value+`],`)
	}
}

func TestBodiesAreReadWhateverTheirLabelOrMark(t *testing.T) {
	t.Parallel()
	f := mirroring(newFixture(t))
	const body = "{\r\n\"workflow\":\"w\",\"input\":\"é🙂\",\"labels\":null,\"run_id\":null}\r\n"
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(body)
		require.NoError(t, err)
		return text
	}
	for _, sent := range []struct{ body, header string }{
		{body, "Content-Type: application/x-www-form-urlencoded"},
		{body, "Content-Type: ;;"},
		{"\uFEFF" + body, "Content-Type: text/plain"},
		{utf16(unicode.LittleEndian), "Content-Type: application/json"},
		{utf16(unicode.BigEndian), "Content-Type: application/json"},
		{gzipped(t, body), "Content-Encoding: gzip"},
	} {
		require.Contains(t, f.do("POST /v1/runs", sent.body, sent.header).is(201).body, `"result":"é🙂"`)
	}
}

func TestUnreadableBodiesAreRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for body, mention := range map[string]string{
		"{\r\n  \"é\": " + marked + "}":      "line 2, column 8",
		`{"workflow":"w"} ` + marked:         "line 1, column 18",
		`{"workflow":"w"}{}`:                 "line 1, column 17",
		`{"unknown":1, "input":"` + marked:   "ends too soon",
		`{"input":"\` + marked + `"}`:        "line 1, column 11",
		`{"input":"` + marked + "\xff\"}":    "UTF-8",
		"\uFEFF{\"input\":\"\xed\xb1\x99\"}": "UTF-8",
	} {
		f.do("POST /v1/runs", body).isProblem(400, codeMalformed, mention)
	}
	f.do("POST /v1/runs", "{}", "Content-Encoding: gzip").isProblem(400, codeMalformed, "gzip")
	f.do("POST /v1/runs", gzipped(t, "{}")[:14], "Content-Encoding: gzip").isProblem(400, codeMalformed, "cut short")
	f.do("POST /v1/runs", "{}", "Content-Encoding: br").isProblem(415, codeUnsupportedEncoding, "gzip")
	f.do("PUT /v1/workflows/w", "export default () => "+marked).isProblem(400, codeMalformed, "text/javascript")
}

func TestBodiesOverTheLimitAreRefusedUnread(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(o *Options) { o.Limits.ValueBytes, o.Limits.SourceBytes = 1000, 2000 })
	large := strings.Repeat(" ", 1<<20)
	requireRefused := func(got response) {
		t.Helper()
		got.isProblem(413, journal.LimitExceededError, "1000", "--max-value-size")
	}

	declared := newRequest("POST /v1/runs", large)
	declared.Body = io.NopCloser(iotest.ErrReader(io.ErrClosedPipe))
	requireRefused(f.send(declared))

	chunks := strings.NewReader(large)
	chunked := newRequest("POST /v1/runs", "")
	chunked.Body, chunked.ContentLength = io.NopCloser(chunks), -1
	requireRefused(f.send(chunked))
	require.Greater(t, chunks.Len(), len(large)/2)

	requireRefused(f.do("POST /v1/runs", gzipped(t, large), "Content-Encoding: gzip"))
	f.do("PUT /v1/workflows/w", large).isProblem(413, journal.LimitExceededError, "2000", "--max-source-size")
	f.do("POST /v1/runs", `{"input":`+strings.Repeat("[", 20_000)+strings.Repeat("]", 20_000)+"}").
		isProblem(422, journal.LimitExceededError, "200", "--max-value-depth")
}
