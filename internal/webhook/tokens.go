package webhook

import (
	"context"
	"crypto/tls"
	"maps"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2/clientcredentials"
)

// Tokens expire by their server's clock, so these are real time.
const (
	// A token is renewed in the background for the last quarter of its life, or the last renewTime if that is less.
	renewTime = 5 * time.Minute
	// It is not sent in the last tenth of its life, or the last travelTime, since it could expire on the way.
	travelTime = 10 * time.Second
	// renewPause follows a renewal that failed while the token was still good.
	renewPause = 5 * time.Second
	// refusalTime is how long a node that has replaced a refused token takes resends to be about that one.
	refusalTime = 10 * time.Second
	// unusedTime is how long a source is kept that no task asks for, as after its secret has changed.
	unusedTime = time.Hour
)

// tokens keeps this node's OAuth tokens, in memory only. Tasks with the same client and scope share one.
type tokens struct {
	pool      *pool
	requested func(error)
	ctx       context.Context // of the requests, each of which may outlive the attempt that began it
	stop      context.CancelFunc
	requests  sync.WaitGroup

	mu      sync.Mutex // It guards the sources' state too.
	sources map[tokenKey]*tokenSource
}

type tokenKey struct {
	client OAuth2 // with its secrets filled in
	tls    *tls.Config
}

type tokenSource struct {
	all    *tokens
	config *clientcredentials.Config
	tls    *tls.Config

	token             string    // empty if there is none
	before            string    // the token that it replaced, which a callback may still repeat
	renewAt, staleAt  time.Time // zero if the server stated no expiry
	usedAt, refusedAt time.Time
	pending           *tokenRequest
}

type tokenRequest struct {
	done  chan struct{} // closed once the rest is set
	token string
	err   error
}

func newTokens(p *pool, requested func(error)) *tokens {
	t := &tokens{pool: p, requested: requested, sources: map[tokenKey]*tokenSource{}}
	t.ctx, t.stop = context.WithCancel(context.Background())
	return t
}

func (t *tokens) close() {
	t.mu.Lock()
	t.stop()
	t.mu.Unlock()
	t.requests.Wait()
}

func (t *tokens) source(key tokenKey) *tokenSource {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.sources[key]
	if s == nil {
		maps.DeleteFunc(t.sources, func(_ tokenKey, s *tokenSource) bool { return time.Since(s.usedAt) > unusedTime })
		s = &tokenSource{all: t, tls: key.tls, config: &clientcredentials.Config{
			TokenURL: key.client.TokenURL, ClientID: key.client.ClientID, ClientSecret: key.client.ClientSecret,
			Scopes: strings.Fields(key.client.Scope),
		}}
		t.sources[key] = s
	}
	s.usedAt = time.Now()
	return s
}

// from lists the latest tokens that a server has given to this node.
func (t *tokens) from(tokenURL string) (found []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, s := range t.sources {
		if key.client.TokenURL == tokenURL {
			found = append(found, s.token, s.before)
		}
	}
	return found
}

// get gives a token for r. All who need a new one wait for the same request.
func (s *tokenSource) get(ctx context.Context, r *Request) (string, error) {
	s.all.mu.Lock()
	now := time.Now()
	if r.Resend && now.Sub(s.refusedAt) > refusalTime {
		// The 401 went to another node, and whatever ended that node's token may have ended this one's.
		s.refusedAt = now
		s.replace("")
	}
	passed := func(at time.Time) bool { return !at.IsZero() && !now.Before(at) }
	token, usable := s.token, s.token != "" && !passed(s.staleAt)
	if s.pending == nil && (!usable || passed(s.renewAt)) && s.all.ctx.Err() == nil {
		s.pending = &tokenRequest{done: make(chan struct{})}
		timeout := r.Timeout
		s.all.requests.Go(func() { s.renew(timeout) })
	}
	pending := s.pending
	s.all.mu.Unlock()
	switch {
	case usable:
		return token, nil
	case pending == nil:
		return "", s.all.ctx.Err()
	}
	select {
	case <-pending.done:
		return pending.token, pending.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (s *tokenSource) renew(timeout time.Duration) {
	began := time.Now()
	token, err := s.request(timeout)
	if s.all.requested != nil {
		s.all.requested(err)
	}
	s.all.mu.Lock()
	defer s.all.mu.Unlock()
	if s.pending.err = err; err != nil {
		s.renewAt = time.Now().Add(renewPause)
	} else {
		s.pending.token = token.AccessToken
		s.replace(token.AccessToken)
		s.renewAt, s.staleAt = renewalTimes(began, token.Expiry)
	}
	close(s.pending.done)
	s.pending = nil
}

func renewalTimes(issued, expiry time.Time) (renewAt, staleAt time.Time) {
	if expiry.IsZero() {
		return time.Time{}, time.Time{}
	}
	life := expiry.Sub(issued)
	return expiry.Add(-min(life/4, renewTime)), expiry.Add(-min(life/10, travelTime))
}

// refused drops a token that got a 401, unless a newer one has taken its place.
func (s *tokenSource) refused(token string) {
	s.all.mu.Lock()
	defer s.all.mu.Unlock()
	if s.refusedAt = time.Now(); s.token == token {
		s.replace("")
	}
}

func (s *tokenSource) replace(token string) {
	if s.token != "" {
		s.before = s.token
	}
	s.token = token
}
