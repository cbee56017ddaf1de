package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"

	"github.com/satay-go/satay/internal/journal"
)

// OAuthError is the type of error of an attempt that was not sent because no token could be had.
const OAuthError = "OAuthError"

// OAuth2 is how a task gets its token, by the client credentials grant. It is stored as this JSON.
type OAuth2 struct {
	TokenURL     string `json:"token_url"`
	ClientID     string `json:"client_id"`     // may hold ${secret:NAME} references
	ClientSecret string `json:"client_secret"` // a ${secret:NAME} reference
	Scope        string `json:"scope,omitempty"`
}

// CheckOAuth2 says why the client's secrets cannot be filled in. The error names the field.
func (s Secrets) CheckOAuth2(settings OAuth2) error {
	_, failure := s.client(settings)
	return plain(failure)
}

// client gives settings with their secrets filled in.
func (s Secrets) client(settings OAuth2) (_ OAuth2, failure *journal.Error) {
	if settings.ClientID, failure = expand(settings.ClientID, s.get); failure != nil {
		return settings, within("auth.oauth2.client_id", failure)
	}
	settings.ClientSecret, failure = s.only(settings.ClientSecret)
	return settings, within("auth.oauth2.client_secret", failure)
}

// authorize gives the request its token, and returns what to call if the handler refuses that.
func (a *attempt) authorize(
	s *Sender, request *http.Request, config *tls.Config, deadline time.Time,
) (refused func(), failed *journal.Outcome) {
	client, failure := a.options.Secret.client(*a.request.OAuth2)
	if failure != nil {
		return nil, &journal.Outcome{Error: failure}
	}
	source := s.tokens.source(tokenKey{client, config})
	a.withhold(client.ClientSecret)
	ctx, cancel := context.WithDeadline(request.Context(), deadline)
	defer cancel()
	token, err := source.get(ctx, a.request)
	if err != nil {
		return nil, a.noToken(request.Context(), client, err)
	}
	a.withhold(token)
	request.Header.Set("Authorization", "Bearer "+token)
	return func() { source.refused(token) }, nil
}

// noToken quotes only the members of an answer that RFC 6749 defines for errors. Its status stays out of the outcome,
// where it would pass for the handler's.
func (a *attempt) noToken(ctx context.Context, client OAuth2, err error) *journal.Outcome {
	a.withhold(basicCredentials(url.UserPassword(url.QueryEscape(client.ClientID), url.QueryEscape(client.ClientSecret))))
	wrapped, unreached := errors.AsType[*url.Error](err)
	if unreached {
		err = wrapped.Err // The wrapper quotes the URL.
	}
	answer, answered := errors.AsType[*oauth2.RetrieveError](err)
	_, denied := errors.AsType[deniedError](err)
	outcome := journal.Outcome{TokenOutage: unreached && !denied}
	errorType, cause := OAuthError, err.Error()
	switch {
	case ctx.Err() != nil:
		errorType, cause = journal.CancelledError, "the attempt was stopped"
	case denied:
		errorType = EgressDeniedError
	case answered:
		status := answer.Response.StatusCode
		cause = statusLine(status)
		for _, detail := range []string{answer.ErrorCode, answer.ErrorDescription} {
			if detail != "" {
				cause += ": " + detail
			}
		}
		outcome.TokenOutage = status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
		outcome.RetryAfter, outcome.RetryAt = retryAfter(answer.Response.Header.Get("Retry-After"))
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded):
		outcome.TokenOutage, cause = true, fmt.Sprintf("no answer within the task's timeout of %s", a.request.Timeout)
	}
	outcome.Error = journal.Errorf(errorType, "nothing was sent, since auth.oauth2.token_url gave no token: %s", cause)
	return &outcome
}

// request asks the token server once, or twice if it has yet to learn where that server wants the client's secret.
func (s *tokenSource) request(timeout time.Duration) (*oauth2.Token, error) {
	client := &http.Client{
		Transport:     tokenTransport{s.all.pool, s.tls, time.Now().Add(timeout)},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	token, err := s.config.Token(context.WithValue(s.all.ctx, oauth2.HTTPClient, client))
	switch {
	case err != nil:
		return nil, err
	case !httpguts.ValidHeaderFieldValue(token.AccessToken) || strings.TrimSpace(token.AccessToken) == "":
		return nil, errors.New("its access_token cannot stand in a header")
	default:
		return token, nil
	}
}

// tokenTransport sends token requests as attempts are sent: through the egress guard, and any proxy.
type tokenTransport struct {
	pool     *pool
	tls      *tls.Config
	deadline time.Time
}

func (t tokenTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", userAgent)
	request.Header.Set("Accept", "application/json")
	return t.pool.roundTrip(request, t.tls, t.deadline)
}
