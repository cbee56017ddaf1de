package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"
)

// AnyOrigin, among the CORSOrigins, stands for all.
const AnyOrigin = "*"

const (
	corsHeaders = "Authorization, Content-Type, Content-Encoding, Idempotency-Key, Last-Event-ID, traceparent, tracestate"
	// corsMaxAge is the longest for which Chromium keeps the answer to a preflight, in seconds.
	corsMaxAge = "7200"
)

// shareWithOrigin lets the pages of a listed origin read the answer, be it a refusal. It reports whether the request
// was a preflight, which it has answered. The API has no cookies, so no page gains a right that its token lacks.
func (s *server) shareWithOrigin(w http.ResponseWriter, r *http.Request) (answered bool) {
	if len(s.CORSOrigins) == 0 || !strings.HasPrefix(r.URL.Path, "/v1/") {
		return false
	}
	header, origin := w.Header(), r.Header.Get(echo.HeaderOrigin)
	header.Add(echo.HeaderVary, echo.HeaderOrigin)
	if !s.listsOrigin(origin) {
		return false
	}
	header.Set(echo.HeaderAccessControlAllowOrigin, origin)
	if r.Method != http.MethodOptions || r.Header.Get(echo.HeaderAccessControlRequestMethod) == "" {
		header.Set(echo.HeaderAccessControlExposeHeaders, "Location, Retry-After")
		return false
	}
	header.Set(echo.HeaderAccessControlAllowMethods, "GET, POST, PUT, DELETE")
	header.Set(echo.HeaderAccessControlAllowHeaders, corsHeaders)
	header.Set(echo.HeaderAccessControlMaxAge, corsMaxAge)
	w.WriteHeader(http.StatusNoContent)
	return true
}

func (s *server) listsOrigin(origin string) bool {
	return origin != "" && (slices.Contains(s.CORSOrigins, origin) || slices.Contains(s.CORSOrigins, AnyOrigin))
}
