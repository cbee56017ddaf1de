package webhook

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/satay-go/satay/internal/large"
)

// preallocatedBytes is the longest declared body that gets all its memory at once, and so is never copied as it grows.
const preallocatedBytes = 256 << 10

// unreadableError says why an answer makes no sense, though nothing shows that it was cut off.
type unreadableError string

func (e unreadableError) Error() string { return string(e) }

// readBody reads at most limit bytes, after decompression, and reports whether that was all. A large body takes memory
// only as it arrives, since a handler may declare it and then stall. A body in an unknown coding is given as it came,
// beside the error.
func readBody(response *http.Response, limit int) (body []byte, whole bool, err error) {
	codings := contentCodings(response.Header)
	zipped := codings == "gzip" || codings == "x-gzip"
	switch length := response.ContentLength; {
	case zipped:
		body, err = inflate(response, limit+1)
	case 0 <= length && length <= int64(min(limit, preallocatedBytes)):
		body = make([]byte, length)
		_, err = io.ReadFull(response.Body, body)
	default:
		body, err = large.ReadAll(io.LimitReader(response.Body, int64(limit)+1), length)
	}
	switch {
	case err != nil:
		return nil, false, fmt.Errorf("read the answer: %w", err)
	case codings != "" && !zipped && len(body) > 0:
		err = unreadableError("it has a Content-Encoding that the service cannot decode; use gzip or none")
	}
	return body[:min(len(body), limit)], len(body) <= limit, err
}

// contentCodings lists those that change the bytes, in lower case and with commas.
func contentCodings(header http.Header) string {
	var codings []string
	for _, value := range header["Content-Encoding"] {
		for coding := range strings.SplitSeq(strings.ToLower(value), ",") {
			if coding = strings.TrimSpace(coding); coding != "" && coding != "identity" {
				codings = append(codings, coding)
			}
		}
	}
	return strings.Join(codings, ",")
}

func inflate(response *http.Response, limit int) (body []byte, err error) {
	source := &watchedReader{Reader: response.Body}
	reader, err := gzip.NewReader(source)
	if errors.Is(err, io.EOF) {
		return nil, nil
	} else if err == nil {
		body, err = large.ReadAll(io.LimitReader(reader, int64(limit)), response.ContentLength)
	}
	connectionBroke := source.err != nil && !errors.Is(source.err, io.EOF)
	if err == nil || connectionBroke || errors.Is(err, io.ErrUnexpectedEOF) && endsWithConnection(response) {
		return body, err
	}
	return nil, unreadableError("it claims to be gzip and is not: " + err.Error())
}

// watchedReader keeps the error that ended its input, which tells a parser's own errors from those that it passes on.
type watchedReader struct {
	io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (n int, err error) {
	n, w.err = w.Reader.Read(p)
	return n, w.err
}

// endsWithConnection reports whether the body has no length, chunks or frames, so that only its content can show that
// it was cut off.
func endsWithConnection(response *http.Response) bool {
	return response.ProtoMajor < 2 && response.ContentLength < 0 && len(response.TransferEncoding) == 0
}

// asText gives a body in UTF-8, and reports whether all of it is text in its declared charset. As in a browser, a
// byte-order mark goes before the declaration, and a name that is no charset is ignored.
func asText(body []byte, header http.Header) (text []byte, ok bool) {
	text, ok = bytes.TrimPrefix(body, []byte("\uFEFF")), true
	if contentType := header.Get("Content-Type"); strings.Contains(contentType, ";") {
		_, parameters, _ := mime.ParseMediaType(contentType) // Malformed parameters declare nothing.
		if charset, err := htmlindex.Get(parameters["charset"]); err == nil && charset != unicode.UTF8 {
			text, _, err = transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), body)
			ok = err == nil && !bytes.ContainsRune(text, utf8.RuneError) // The decoder puts that for what it cannot read.
		}
	}
	return text, ok && utf8.Valid(text) && bytes.IndexByte(text, 0) < 0
}

func mediaType(response *http.Response) string {
	name, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(name))
}

func claimsJSON(mediaType string) bool {
	return strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json")
}
