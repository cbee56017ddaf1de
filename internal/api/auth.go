package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/calls"
)

// rank orders the roles. Each may do all that those below it may.
var rank = map[Role]int{RoleRead: 1, RoleRun: 2, RoleAdmin: 3}

// roleFeed is that of a feed token. It has no rank, and GET /v1/access never shows it.
const roleFeed Role = "feed"

var tokensFor = map[Role]string{RoleRun: "the run token or the admin token", RoleAdmin: "the admin token"}

// admit refuses a request that may not use the operation. It gives the caller's role, or "" if none is needed.
func (s *server) admit(c echo.Context, op *operation) (Role, error) {
	switch {
	case op.public && strings.HasPrefix(c.Path(), calls.CallbackPath):
		// No foreign page can know such a URL, and handlers come by whatever name --public-url has.
		return "", nil
	case op.public && c.Path() == deliveryRoute:
		// Nor can one sign a delivery, and a provider reaches a developer's machine by the name of a tunnel.
		return "", nil
	case op.public || s.isPage(c.Path()):
		return "", s.checkLocal(c.Request())
	}
	if token, found := feedToken(c, op); found {
		return roleFeed, s.admitFeedToken(c, op, token)
	}
	role, err := s.identify(c)
	if err == nil && rank[role] < rank[op.access] {
		err = outOfScope(c, "the %s token may not do this; use %s", role, tokensFor[op.access])
	}
	return role, err
}

// outOfScope refuses a token that is good, but not for this.
func outOfScope(c echo.Context, format string, args ...any) error {
	c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Bearer realm="satay", error="insufficient_scope"`)
	return problemf(http.StatusForbidden, codeForbidden, format, args...)
}

func bearerToken(r *http.Request) (token string, found bool) {
	scheme, token, _ := strings.Cut(r.Header.Get(echo.HeaderAuthorization), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", false
	}
	return strings.TrimSpace(token), true
}

// identify gives the role of the request's token.
func (s *server) identify(c echo.Context) (Role, error) {
	if s.NoAuth {
		return RoleAdmin, s.checkLocalFor(s.operation(c), c.Request())
	}
	token, found := bearerToken(c.Request())
	if !found {
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Bearer realm="satay"`)
		return "", problemf(http.StatusUnauthorized, codeUnauthorized,
			`send the header "Authorization: Bearer TOKEN"; %s`, whereTheTokenIs)
	}
	// The weakest role goes first, in case a changed file has put a token on two lists.
	for _, role := range [...]Role{RoleRead, RoleRun, RoleAdmin} {
		if slices.ContainsFunc(s.Tokens(role), func(want string) bool { return sameToken(token, want) }) {
			return role, nil
		}
	}
	c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Bearer realm="satay", error="invalid_token"`)
	return "", problemf(http.StatusUnauthorized, codeUnauthorized, "the bearer token is wrong; %s", whereTheTokenIs)
}

const whereTheTokenIs = `the token is the value of --token, or else is in the file "token" in the data directory`

// sameToken compares digests, so that the time taken tells nothing of the token's length either. A token that is not
// set matches nothing.
func sameToken(given, want string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(want))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && want != ""
}

// checkLocal keeps web pages away from a service that has no token. A page can reach loopback by sending to it
// directly, which shows in Origin, or by pointing its own name at it, which shows in Host.
func (s *server) checkLocal(r *http.Request) error { return s.checkLocalFor(s.spec.undeclared, r) }

// checkLocalFor also lets a listed origin use the operations that are meant for browsers.
func (s *server) checkLocalFor(op *operation, r *http.Request) error {
	if !s.NoAuth {
		return nil
	}
	own := &url.URL{Host: r.Host}
	if !isLoopback(own.Hostname()) {
		return problemf(http.StatusForbidden, codeForbidden,
			"with --no-auth the Host header must be localhost or a loopback address; to serve other names, use a token")
	}
	for _, header := range r.Header[echo.HeaderOrigin] {
		if op.takesFeedToken && s.listsOrigin(header) {
			continue
		}
		origin, err := url.Parse(header)
		if err != nil || origin.Scheme != "http" || !isLoopback(origin.Hostname()) || origin.Port() != own.Port() {
			return problemf(http.StatusForbidden, codeForbidden,
				"with --no-auth the Origin header must be the service's own; call it from a server, or from /docs")
		}
	}
	return nil
}

func isLoopback(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}
