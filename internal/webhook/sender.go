// Package webhook makes one attempt of a call, as one HTTP request to the task's handler, and classifies how it ended.
//
// A handler sees an attempt at most once, so this package chooses its own connections (pool.go). An HTTP/1.1 request is
// never tried again, and an HTTP/2 one only if no handler can have acted on it. A call never waits for room on a
// connection; it opens another. A task that has its own TLS settings has its own connections and sessions.
//
// A proxy is asked for a tunnel, inside which all of this holds. Plain HTTP is handed to the proxy instead, on a new
// connection each time. OAuth tokens are requested through the same pool. This package only reports that one was
// refused; the machine makes the resend, as an attempt.
package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

// Request is one attempt.
type Request struct {
	Method        string            // one of Methods; POST if empty
	URL           string            // the task's, with its {member} placeholders and ${secret:NAME} references
	Encoding      string            // JSON if empty
	Arrays        string            // ArraysIndexed if empty
	Response      string            // one of Responses; ResponseAuto if empty
	Headers       map[string]string // the task's, with their placeholders and references
	OAuth2        *OAuth2           // nil if the task needs no token
	TLS           *TLS              // nil for the public authorities and no client certificate
	SigningSecret string            // a ${secret:NAME} reference that takes the place of Options.Signer
	UsagePath     string            // where the result holds its usage
	ModelPath     string            // where the result names its model
	Timeout       time.Duration     // for the whole answer, body included
	Body          []byte            // the call's input, as JSON
	// Echoes lists the sensitive values that Body holds under harmless names.
	Echoes         []string
	IdempotencyKey string
	RunID          string
	Workflow       string
	Identity       journal.Identity
	Attempt        int
	// Resend says that the attempt before this one had its token refused.
	Resend bool
	// CallbackURL, if set, is where the handler may send its result after answering 202.
	CallbackURL string
	// Traceparent and Tracestate, if set, are sent as those headers.
	Traceparent, Tracestate string
}

// Options are what a Sender needs.
type Options struct {
	Limits     journal.Limits
	Redactor   *redaction.Redactor
	Secret     Secrets
	Signer     Signer
	AllowHosts AllowList
	// Proxy is nil if there is none.
	Proxy Proxy
	// TokenRequested, if set, is told how each request for an OAuth token ended.
	TokenRequested func(error)
	// WriteRedaction blanks a task's secrets in what its handler answers, so that they are never stored.
	WriteRedaction bool
}

// Sender is safe for concurrent use.
type Sender struct {
	options Options
	pool    *pool
	tls     tlsCache
	tokens  *tokens
}

// New makes a Sender.
func New(options Options) *Sender {
	p := newPool(options.AllowHosts, options.Proxy)
	return &Sender{
		options: options, pool: p, tls: tlsCache{known: map[TLS]*taskTLS{}}, tokens: newTokens(p, options.TokenRequested),
	}
}

// Close ends the requests for tokens, and drops the idle connections. Attempts in flight end with their contexts.
func (s *Sender) Close() {
	s.tokens.close()
	s.pool.close()
}

// Send lets the handler see r at most once. If ctx ends first, the outcome is a CancelledError, which says nothing of
// the handler.
func (s *Sender) Send(ctx context.Context, r *Request) journal.Outcome {
	a := attempt{options: &s.options, request: r}
	outcome := a.run(ctx, s)
	outcome.Echoed = append(a.echoed(outcome.Result), a.echoed(outcome.Body)...)
	if outcome.Error != nil {
		outcome.Error = a.sanitizeError(outcome.Error)
	}
	return outcome
}

// attempt is the state of one Send.
type attempt struct {
	options  *Options
	request  *Request
	url      *url.URL
	secrets  []string          // the values that ${secret:NAME} references resolved to
	withheld []string          // those of secrets that no workflow is given, even if a handler repeats them
	members  map[string]string // the texts that fill the headers' placeholders
	reply    []byte            // the body of an answer that was not a success
}

func (a *attempt) run(ctx context.Context, s *Sender) journal.Outcome {
	sent, failure := a.encode()
	if failure != nil {
		return journal.Outcome{Error: failure, Final: true}
	}
	deadline := time.Now().Add(a.request.Timeout)
	request, failure := a.build(ctx, &sent)
	if failure != nil {
		return journal.Outcome{Error: failure}
	}
	var handlerTLS, tokenTLS *tls.Config
	if a.request.TLS != nil {
		own, failure := s.tls.get(*a.request.TLS, a.options.Secret)
		if failure != nil {
			return journal.Outcome{Error: failure}
		}
		handlerTLS, tokenTLS = own.handler, own.tokenServer
	}
	if a.request.OAuth2 == nil {
		return a.exchange(s.pool, request, handlerTLS, deadline)
	}
	refused, failed := a.authorize(s, request, tokenTLS, deadline)
	if failed != nil {
		return *failed
	}
	outcome := a.exchange(s.pool, request, handlerTLS, deadline)
	if outcome.TokenRefused = outcome.Status == http.StatusUnauthorized; outcome.TokenRefused {
		refused()
	}
	return outcome
}

// exchange sends the request and reads its answer.
func (a *attempt) exchange(p *pool, request *http.Request, config *tls.Config, deadline time.Time) journal.Outcome {
	ctx := request.Context()
	response, err := p.roundTrip(request, config, deadline)
	if err != nil {
		head, _ := errors.AsType[badHeadersError](err) // Any other error comes with no status.
		if a.accepted(head.status) {
			return journal.Outcome{Accepted: true, Status: head.status}
		}
		return journal.Outcome{Error: a.classifyFailure(ctx, deadline, err), Status: head.status}
	}
	defer func() { _ = response.Body.Close() }()

	read := a.readSuccess
	if response.StatusCode/100 != 2 {
		read = a.readFailure
	}
	outcome, err := read(response)
	if err != nil {
		outcome.Error = a.classifyFailure(ctx, deadline, err)
	}
	if a.accepted(response.StatusCode) {
		outcome = journal.Outcome{Accepted: true} // Whatever became of its body, the handler has the call.
	}
	own, _ := a.usageEntries(usageAt(outcome.Result, a.inResult(a.request.UsagePath)))
	outcome.Usage = a.withModel(a.usage(response.Header["Satay-Usage"], own), outcome.Result)
	if outcome.Status = response.StatusCode; outcome.Error != nil {
		outcome.Final = forbidsRetry(response.Header)
		outcome.RetryAfter, outcome.RetryAt = retryAfter(response.Header.Get("Retry-After"))
	}
	return outcome
}

func (a *attempt) accepted(status int) bool {
	return a.request.CallbackURL != "" && status == http.StatusAccepted
}

func (a *attempt) build(ctx context.Context, sent *encoded) (*http.Request, *journal.Error) {
	target, failure := a.resolveURL(sent.url)
	if failure != nil {
		return nil, failure
	}
	request, err := http.NewRequestWithContext(ctx, sent.method, target, bytes.NewReader(sent.body))
	if err != nil {
		return nil, journal.Errorf(journal.ConnectionError, "the task's url does not parse; put the task again")
	}
	a.url = request.URL
	if a.options.Proxy != nil {
		if via := a.options.Proxy(a.url); via != nil && via.User != nil { // A proxy's error page may quote the request.
			a.withhold(basicCredentials(via.User))
		}
	}
	request.Header = make(http.Header, usualHeaders)
	return request, a.setHeaders(request.Header, sent)
}

// classifyFailure classifies an exchange that did not run to its end.
func (a *attempt) classifyFailure(ctx context.Context, deadline time.Time, err error) *journal.Error {
	var unreadable unreadableError
	var denied deniedError
	switch {
	case ctx.Err() != nil:
		return journal.Errorf(journal.CancelledError, "the attempt was stopped before its answer was complete")
	case errors.As(err, &unreadable):
		return journal.Errorf(journal.InvalidResponseError, "the answer cannot be read: %s", unreadable)
	case !time.Now().Before(deadline):
		return journal.Errorf(journal.TimeoutError, "no complete answer from %s within the task's timeout of %s",
			a.url.Host, a.request.Timeout)
	case errors.As(err, &denied):
		return journal.Errorf(EgressDeniedError, "nothing was sent: %s", denied)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return journal.Errorf(journal.ConnectionError, "%s closed the connection before its answer was complete",
			a.url.Host)
	default:
		return journal.Errorf(journal.ConnectionError, "the request to %s failed: %v", a.url.Host, err)
	}
}
