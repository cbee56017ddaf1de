package feeds

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// tokenPrefix lets a person or a secret scanner tell what a token is.
const tokenPrefix = "satay_feed_"

// maxTokenBytes keeps a URL that holds a token within the 8 KiB that proxies commonly allow.
const maxTokenBytes = 4 << 10

// The reasons for which a token admits nobody.
var (
	ErrNotAToken = errors.New("this is no feed token of this service")
	ErrExpired   = errors.New("the feed token has expired")
	ErrRunGone   = errors.New("the run of this feed token has been deleted")
)

// Grant is what a feed token allows. The token holds it under an HMAC, so nothing is stored for it.
type Grant struct {
	RunID string `json:"r"`
	// Nonce tells the run from a later one with its id.
	Nonce     string    `json:"n"`
	ExpiresAt time.Time `json:"x"`
	// Events lists the types of event that the holder may send.
	Events []string `json:"e,omitempty"`
}

// ExpiredAt reports whether the token admits nobody at a time.
func (g *Grant) ExpiredAt(now time.Time) bool { return !now.Before(g.ExpiresAt) }

// MakeToken makes a token for a run, in whatever status.
func (s *Service) MakeToken(
	ctx context.Context, runID string, ttl time.Duration, events []string,
) (token string, expiresAt time.Time, err error) {
	for _, eventType := range events {
		if err := s.Limits.CheckKey("an event type", eventType); err != nil {
			return "", expiresAt, err
		}
	}
	link, err := s.Store.Link(ctx, runID)
	if err != nil {
		return "", expiresAt, err
	}
	expiresAt = s.Clock.Now().Add(ttl).UTC()
	grant, err := journal.Marshal(Grant{RunID: runID, Nonce: link.Nonce, ExpiresAt: expiresAt, Events: events})
	if err != nil {
		return "", expiresAt, err
	}
	token = tokenPrefix + base64.RawURLEncoding.EncodeToString(append(mac(s.tokenKey, grant), grant...))
	if len(token) > maxTokenBytes {
		return "", expiresAt, journal.Refuse(journal.Invalid, journal.LimitExceededError,
			"the event types make the token longer than %d bytes, too long for a URL; list fewer", maxTokenBytes)
	}
	return token, expiresAt, nil
}

// LooksLikeToken reports whether a credential has the form of a feed token.
func LooksLikeToken(token string) bool { return strings.HasPrefix(token, tokenPrefix) }

// ReadToken checks a token's signature and time. It does not read the store, so Covers must follow.
func (s *Service) ReadToken(token string) (*Grant, error) {
	encoded, found := strings.CutPrefix(token, tokenPrefix)
	raw, err := base64.RawURLEncoding.Strict().DecodeString(encoded)
	var grant Grant
	switch {
	case !found || err != nil || len(raw) < sha256.Size,
		!hmac.Equal(raw[:sha256.Size], mac(s.tokenKey, raw[sha256.Size:])),
		json.Unmarshal(raw[sha256.Size:], &grant) != nil:
		return nil, ErrNotAToken
	case grant.ExpiredAt(s.Clock.Now()):
		return nil, ErrExpired
	}
	return &grant, nil
}

// Covers reports whether a run is the grant's own, or one that continues or retries that. It fails with ErrRunGone.
func (s *Service) Covers(ctx context.Context, g *Grant, runID string) (bool, error) {
	own, err := s.Store.Link(ctx, g.RunID)
	switch {
	case isGone(err) || err == nil && own.Nonce != g.Nonce:
		return false, ErrRunGone
	case err != nil || runID == g.RunID:
		return err == nil, err
	}
	asked, err := s.Store.Link(ctx, runID)
	if err == nil {
		var found place
		if found, err = s.locate(ctx, &own, asked.Position); err == nil {
			return found.link.ID == runID, nil
		}
	}
	if isGone(err) {
		err = nil
	}
	return false, err
}

func isGone(err error) bool { return journal.Refused(err, journal.NotFound) }
