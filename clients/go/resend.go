package satay

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"
)

// The delay before a resend doubles from the first to the longest, and half of it is random.
const (
	firstDelay   = 100 * time.Millisecond
	longestDelay = 5 * time.Second
)

// Resend calls request until the service answers it, or until it has failed for c.ResendFor. It goes on after a lost
// connection, a timeout and the statuses 429, 502, 503 and 504, and never sooner than Retry-After allows. The request
// must be safe to repeat, and must use the context that it is given:
//
//	tree, err := satay.Resend(ctx, client, func(ctx context.Context) (*satay.Tree, error) {
//		return satay.Decode[satay.Tree](client.API.GetRunTree(ctx, runID, nil))
//	})
func Resend[T any](ctx context.Context, c *Client, request func(context.Context) (T, error)) (T, error) {
	failures := outage{client: c}
	for {
		value, err := once(ctx, c, request)
		if err == nil {
			return value, nil
		}
		if err := failures.endure(ctx, err); err != nil {
			return value, err
		}
	}
}

// errSilent is not context.DeadlineExceeded, which a caller would take for the end of its own context.
var errSilent = errors.New("the service did not answer in time")

func once[T any](ctx context.Context, c *Client, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout(), errSilent)
	defer cancel()
	return request(ctx)
}

// outage paces the resends of one series of failures.
type outage struct {
	client *Client
	since  time.Time
	delay  time.Duration
}

// endure waits until the request may be sent again, or returns the error with which to give up.
func (o *outage) endure(ctx context.Context, failure error) error {
	if ctx.Err() != nil {
		return interrupted(ctx, failure)
	}
	if o.since.IsZero() {
		o.since = time.Now()
	}
	left := o.client.ResendFor - time.Since(o.since)
	o.delay = min(max(2*o.delay, firstDelay), longestDelay)
	delay := min(o.delay/2+rand.N(o.delay/2), left)
	if tooSoon, ok := errors.AsType[*tooSoonError](failure); ok {
		delay = max(delay, tooSoon.after)
	}
	if !mayPass(failure) || left <= 0 || delay > left || (o.client.Resending != nil && !o.client.Resending(failure)) {
		return failure
	}
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return interrupted(ctx, failure)
	}
}

// interrupted is the context's error, with what was going wrong when it ended.
func interrupted(ctx context.Context, failure error) error {
	if errors.Is(failure, ctx.Err()) {
		return failure
	}
	return fmt.Errorf("%w, after: %w", ctx.Err(), failure)
}

// mayPass reports whether the same request could fare better later.
func mayPass(failure error) bool {
	if problem, ok := errors.AsType[*Problem](failure); ok {
		return problem.Status == http.StatusTooManyRequests ||
			(problem.Status >= http.StatusBadGateway && problem.Status <= http.StatusGatewayTimeout)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](failure)
	if untrusted || errors.Is(failure, http.ErrSchemeMismatch) {
		return false
	}
	_, unanswered := errors.AsType[*url.Error](failure)
	_, broken := errors.AsType[*brokenAnswerError](failure)
	return unanswered || broken
}
