package api

import (
	"errors"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/feeds"
	"github.com/satay-go/satay/internal/redaction"
)

const (
	tokenParameter      = "token"
	grantKey            = "feed grant"
	defaultTokenSeconds = 3600
)

func (s *server) CreateFeedToken(c echo.Context, id RunID) error {
	var request FeedTokenRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	token, expiresAt, err := s.Feeds.MakeToken(c.Request().Context(), id,
		duration(valueOr(request.TTL, defaultTokenSeconds)), valueOr(request.Events, nil))
	if err != nil {
		return err
	}
	// This is the one answer in which a member named "token" is meant to be read. It holds no user's value.
	c.Response().Writer.(*redactingWriter).role = func(string) redaction.Role { return redaction.Own }
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return reply(c, http.StatusOK, FeedToken{Token: token, ExpiresAt: expiresAt})
}

// feedToken gives the feed token that a request presents, if any. Whatever is in the query counts as one, so that no
// stronger token is ever accepted in a URL.
func feedToken(c echo.Context, op *operation) (token string, found bool) {
	if slices.Contains(op.queryNames, tokenParameter) && c.QueryParams().Has(tokenParameter) {
		return c.QueryParam(tokenParameter), true
	}
	token, _ = bearerToken(c.Request())
	return token, feeds.LooksLikeToken(token)
}

// admitFeedToken refuses a request that a feed token does not allow. The handler finds the rest with grantOf.
func (s *server) admitFeedToken(c echo.Context, op *operation, token string) error {
	if err := s.checkLocalFor(op, c.Request()); err != nil {
		return err
	}
	grant, err := s.Feeds.ReadToken(token)
	covered := false
	if err == nil && op.takesFeedToken {
		var runID string
		if runID, err = pathSegment(c, "id"); err == nil {
			covered, err = s.Feeds.Covers(c.Request().Context(), grant, runID)
		}
	}
	switch {
	case errors.Is(err, feeds.ErrNotAToken), errors.Is(err, feeds.ErrExpired), errors.Is(err, feeds.ErrRunGone):
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Bearer realm="satay", error="invalid_token"`)
		return problemf(http.StatusUnauthorized, codeUnauthorized, "%s; POST /v1/runs/{id}/tokens makes one", err)
	case err != nil:
		return err
	case !covered:
		return outOfScope(c, "the feed token may not do this; it only reads its run's feed, and sends that run events")
	}
	c.Set(grantKey, grant)
	return nil
}

// grantOf gives what the caller's feed token allows, or nil if the caller has another kind of token.
func grantOf(c echo.Context) *feeds.Grant {
	grant, _ := c.Get(grantKey).(*feeds.Grant)
	return grant
}

// checkMaySend refuses a type of event that the caller's feed token does not list.
func checkMaySend(c echo.Context, eventType string) error {
	if grant := grantOf(c); grant != nil && !slices.Contains(grant.Events, eventType) {
		return outOfScope(c, `the feed token may not send this type of event; make one that lists it in "events"`)
	}
	return nil
}
