package api

import (
	"bytes"
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/redaction"
)

// redactingWriter is the one way out for every response. It holds what a handler writes until there is a whole JSON
// document, which is the body or a data line of an event stream, and sends that through the redactor.
//
// It has no Unwrap method, since that would be a way around it.
//
// The text timeline is not JSON, and so must hold no values.
type redactingWriter struct {
	pacedWriter
	redactor   *redaction.Redactor
	role       func(name string) redaction.Role
	bodyCharge bodyCharge

	// revealed turns redaction by name off, for a caller who was allowed that. Tasks' secrets stay hidden.
	revealed bool
	// unfinished says that parts of a document have been sent, and not its last.
	unfinished bool
	// detached says that another writer has taken over the connection.
	detached bool

	held []byte
}

func (w *redactingWriter) Header() http.Header { return w.next.Header() }

func (w *redactingWriter) WriteHeader(status int) { w.status = status }

func (w *redactingWriter) Write(p []byte) (int, error) {
	w.held = append(w.held, p...)
	return len(p), nil
}

// Flush sends the complete lines of an event stream. Any other body can only be redacted whole, so it stays held.
func (w *redactingWriter) Flush() {
	if !w.isStream() {
		return
	}
	complete := bytes.LastIndexByte(w.held, '\n') + 1
	lines := w.redactLines(w.held[:complete])
	w.held = bytes.Clone(w.held[complete:])
	w.sendPaced(lines)
	// A failure means that the caller has left, which the handler learns from its context.
	_ = http.NewResponseController(w.next).Flush()
}

// sendPart redacts a document that has one list, which is not empty, and sends its items as the next of one longer
// list. So an answer of any size is never in memory whole.
func (w *redactingWriter) sendPart(document []byte, last bool) {
	document, w.unfinished = w.redact(document), !last
	if !last {
		document = document[:bytes.LastIndexByte(document, ']')]
	}
	if w.sent {
		document = document[bytes.IndexByte(document, '['):]
		document[0] = ','
	}
	w.sendPaced(document)
}

// discard forgets what is held, and reports whether the response can still be replaced by another.
func (w *redactingWriter) discard() bool {
	w.status, w.held = 0, nil
	return !w.sent
}

// finish sends whatever is still held.
func (w *redactingWriter) finish() {
	switch {
	case w.detached:
	case w.unfinished:
		panic(http.ErrAbortHandler) // The status has left, so only a broken connection can show that this failed.
	case w.isStream():
		w.sendPaced(w.redactLines(w.held))
	case len(w.held) > 0:
		body := w.redact(w.held)
		w.Header().Set(echo.HeaderContentLength, strconv.Itoa(len(body)))
		w.sendPaced(body)
	default:
		w.send(nil)
	}
}

func (w *redactingWriter) isStream() bool {
	return strings.HasPrefix(w.Header().Get(echo.HeaderContentType), eventStreamType)
}

// redact goes by the text and not by its content type, which a handler may have got wrong.
func (w *redactingWriter) redact(text []byte) []byte {
	if start := bytes.TrimSpace(text); len(start) == 0 || (start[0] != '{' && start[0] != '[') {
		return text
	}
	if !w.revealed {
		text = w.redactor.Envelope(text, w.role)
	}
	return w.redactor.ConcealEnvelope(text, w.role)
}

func (w *redactingWriter) redactLines(lines []byte) []byte {
	const field = "data:"
	out := make([]byte, 0, len(lines))
	for line := range bytes.Lines(lines) {
		if data, ok := bytes.CutPrefix(line, []byte(field)); ok {
			data = bytes.TrimRight(data, "\r\n")
			out = append(append(append(out, field...), w.redact(data)...), '\n')
		} else {
			out = append(out, line...)
		}
	}
	return out
}

// refreshEchoes comes between reading a run's values and sending them, since another node may just have stored a secret
// in them.
func (s *server) refreshEchoes(ctx context.Context) error {
	if !s.hasPeers() {
		return nil
	}
	return s.Cluster.RefreshEchoes(ctx)
}

// serveAsset answers with a file that is built into the binary. Such a file holds nothing of a user's, and redaction
// could only damage it.
func serveAsset(c echo.Context, asset http.Handler) error {
	out := c.Response().Writer.(*redactingWriter)
	out.sent = true
	asset.ServeHTTP(out.next, c.Request())
	return nil
}
