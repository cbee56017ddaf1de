package hooks

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"mime"
	"mime/multipart"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/satay-go/satay/internal/journal"
)

// decodeBody gives a body as JSON. A provider may never send it again, so no body is refused: one that cannot be read
// as it claims is given as text, or else in the encoding base64.
func decodeBody(raw []byte, contentType string) (value []byte, encoding string) {
	if len(raw) == 0 {
		return journal.Null, ""
	}
	mediaType, parameters, _ := mime.ParseMediaType(contentType) // A malformed one declares nothing.
	text, isText := decodeText(string(raw), parameters["charset"])
	// The content type is not signed, so whoever replays a delivery must not be able to hide its id by changing that.
	start := strings.TrimLeft(text, "\uFEFF \t\r\n")
	if isText && (strings.HasSuffix(mediaType, "json") || strings.IndexAny(start, "{[") == 0) {
		if compact := jsontext.Value(start); compact.Compact() == nil {
			return compact, ""
		}
	}
	var decoded any = text
	if form, ok := decodeForm(raw, mediaType, parameters); ok {
		decoded = form
	} else if !isText {
		decoded, encoding = raw, "base64"
	}
	value, _ = journal.Marshal(decoded) // It is made of strings and bytes.
	return value, encoding
}

// decodeText gives text in UTF-8, and reports whether it was text. UTF-8 goes before a declared charset, which is not
// signed either, and which many senders declare by default.
func decodeText(raw, charset string) (string, bool) {
	if utf8.ValidString(raw) {
		return raw, true
	}
	declared, err := htmlindex.Get(charset)
	if err != nil {
		return "", false
	}
	text, err := declared.NewDecoder().String(raw)
	return text, err == nil && !strings.ContainsRune(text, utf8.RuneError) // It stands for what could not be read.
}

// fields is a form or a query. A name has a list if it is repeated or ends in [].
type fields map[string]any

func (f fields) add(name string, value any) {
	name = strings.ToValidUTF8(name, "\uFFFD") // JSON would write two names that are not text as the same one.
	switch earlier := f[name].(type) {
	case []any:
		f[name] = append(earlier, value)
	case nil:
		if f[name] = value; strings.HasSuffix(name, "[]") {
			f[name] = []any{value}
		}
	default:
		f[name] = []any{earlier, value}
	}
}

// pairs reads a query or a form. url.ParseQuery would drop a field that has a semicolon or a stray percent sign.
func pairs(encoded string) iter.Seq2[string, string] {
	unescape := func(text string) string {
		if plain, err := url.QueryUnescape(text); err == nil {
			return plain
		}
		return text
	}
	return func(yield func(name, value string) bool) {
		for pair := range strings.SplitSeq(encoded, "&") {
			if name, value, _ := strings.Cut(pair, "="); pair != "" && !yield(unescape(name), unescape(value)) {
				return
			}
		}
	}
}

func decodeForm(raw []byte, mediaType string, parameters map[string]string) (fields, bool) {
	switch mediaType {
	case "multipart/form-data":
		return decodeParts(multipart.NewReader(bytes.NewReader(raw), parameters["boundary"]))
	case "application/x-www-form-urlencoded":
		form := fields{}
		for rawName, rawValue := range pairs(string(raw)) {
			name, nameOK := decodeText(rawName, parameters["charset"])
			value, valueOK := decodeText(rawValue, parameters["charset"])
			if !nameOK || !valueOK {
				return nil, false
			}
			form.add(name, value)
		}
		return form, true
	}
	return nil, false
}

// file is a part of a form that is not a field of text.
type file struct {
	Filename    string `json:"filename"`
	ContentType string `json:"content_type"`
	Base64      []byte `json:"base64"`
}

func decodeParts(parts *multipart.Reader) (fields, bool) {
	for form := (fields{}); ; {
		part, err := parts.NextPart()
		if err != nil {
			return form, errors.Is(err, io.EOF) && errors.Unwrap(err) == nil // It wraps the EOF of a body that is cut short.
		}
		data, err := io.ReadAll(part)
		if err != nil {
			return nil, false
		}
		contentType := part.Header.Get("Content-Type")
		_, parameters, _ := mime.ParseMediaType(contentType)
		if text, ok := decodeText(string(data), parameters["charset"]); ok && part.FileName() == "" {
			form.add(part.FormName(), text)
		} else {
			form.add(part.FormName(), file{part.FileName(), contentType, data})
		}
	}
}
