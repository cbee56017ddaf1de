// Package webhook makes one attempt of a call, as one HTTP request to the task's handler, and classifies how it ended.
package webhook

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

const (
	// idleTimeout is shorter than that of common servers (gunicorn has 2 s), so that no attempt is sent on a
	// connection that the handler is just closing.
	idleTimeout      = time.Second
	idleConnsPerHost = 1024
	// connectTimeout ends a dial or handshake, which the transport carries on with after its attempt has timed out.
	connectTimeout = 30 * time.Second
	maxHeaderBytes = 256 << 10
)

// Request is one attempt.
type Request struct {
	URL            string
	Headers        map[string]string // the task's, with their ${secret:NAME} references
	Timeout        time.Duration     // for the whole answer, body included
	Body           []byte            // JSON
	IdempotencyKey string
	RunID          string
	Workflow       string
	Identity       journal.Identity
	Attempt        int
	// CallbackURL, if set, is where the handler may send its result after answering 202.
	CallbackURL string
	// Traceparent, if set, is sent as that header.
	Traceparent string
}

// Options are what a Sender needs.
type Options struct {
	Limits   journal.Limits
	Redactor *redaction.Redactor
	// Secret looks up a secret by its name without SATAY_SECRET_. If it is nil, there are none.
	Secret func(name string) (string, bool)
}

// Sender is safe for concurrent use.
type Sender struct {
	options Options
	// transport is used without an http.Client, which would follow redirects and quote the URL in its errors.
	transport *http.Transport
}

// New makes a Sender. It uses no proxy, whatever the environment says.
func New(options Options) *Sender {
	if options.Secret == nil {
		options.Secret = func(string) (string, bool) { return "", false }
	}
	// HTTP/2 is left out. A server that retires such a connection turns away the requests already written to it, and
	// the only choices then are to send them again or to fail attempts that no handler saw.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &Sender{options: options, transport: &http.Transport{
		Protocols:              &protocols,
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout:    connectTimeout,
		IdleConnTimeout:        idleTimeout,
		MaxIdleConnsPerHost:    idleConnsPerHost,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}}
}

// Close drops the idle connections. Attempts in flight end with their contexts.
func (s *Sender) Close() { s.transport.CloseIdleConnections() }

// Send sends r at most once. If ctx ends first, the outcome is a CancelledError, which says nothing of the handler.
func (s *Sender) Send(ctx context.Context, r *Request) journal.Outcome {
	a := attempt{options: &s.options, request: r}
	outcome := a.run(ctx, s.transport)
	if outcome.Error != nil {
		outcome.Error = a.presentable(outcome.Error)
	}
	return outcome
}

// attempt is the state of one Send.
type attempt struct {
	options *Options
	request *Request
	url     *url.URL
	secrets []string // the values that ${secret:NAME} references resolved to
	reply   []byte   // the body of an answer that was not a success
}

func (a *attempt) run(parent context.Context, transport http.RoundTripper) journal.Outcome {
	ctx, cancel := context.WithTimeout(parent, a.request.Timeout)
	defer cancel()
	request, failure := a.build(ctx)
	if failure != nil {
		return journal.Outcome{Error: failure}
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return journal.Outcome{Error: a.broken(parent, ctx, err)}
	}
	defer func() { _ = response.Body.Close() }()

	read := a.readSuccess
	if response.StatusCode/100 != 2 {
		read = a.readFailure
	}
	outcome, err := read(response)
	if err != nil {
		outcome.Error = a.broken(parent, ctx, err)
	}
	if a.request.CallbackURL != "" && response.StatusCode == http.StatusAccepted {
		outcome = journal.Outcome{Accepted: true} // Whatever became of its body, the handler has the call.
	}
	outcome.Usage = a.usage(response.Header)
	if outcome.Error != nil {
		outcome.Status = response.StatusCode
		outcome.Final = outcome.Final || forbidsRetry(response.Header)
		outcome.RetryAfter, outcome.RetryAt = retryAfter(response.Header.Get("Retry-After"), time.Now())
	}
	return outcome
}

func (a *attempt) build(ctx context.Context) (*http.Request, *journal.Error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.request.URL, nil)
	if err != nil {
		return nil, journal.Errorf(journal.ConnectionError, "the task's url does not parse; put the task again")
	}
	a.url = request.URL
	// When a reused connection breaks, the transport silently resends a request that has an Idempotency-Key, unless
	// it has a body and no GetBody to rewind it with.
	body := a.request.Body
	if len(body) == 0 {
		body = journal.Null
	}
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return request, a.setHeaders(request.Header)
}

// broken classifies an exchange that did not run to its end.
func (a *attempt) broken(parent, ctx context.Context, err error) *journal.Error {
	var corrupt flate.CorruptInputError
	switch {
	case parent.Err() != nil:
		return journal.Errorf(journal.CancelledError, "the attempt was stopped before its answer was complete")
	case ctx.Err() != nil:
		return journal.Errorf(journal.TimeoutError, "no complete answer from %s within the task's timeout of %s",
			a.url.Host, a.request.Timeout)
	case errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum) || errors.As(err, &corrupt):
		return journal.Errorf(journal.InvalidResponseError, "the answer claims to be gzip and is not: %v", err)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return journal.Errorf(journal.ConnectionError, "%s closed the connection before its answer was complete",
			a.url.Host)
	default:
		return journal.Errorf(journal.ConnectionError, "the request to %s failed: %v", a.url.Host, err)
	}
}
