package api

import (
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"
	"github.com/swaggest/swgui/v5/static"
	"github.com/vearutop/statigz"

	"github.com/satay-go/satay"
)

const (
	docsPath = "/docs"
	// docsPolicy keeps the page, which holds the token, from loading or calling anything but this service.
	docsPolicy = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
)

var (
	//go:embed docs/index.html
	docsPage string
	//go:embed docs/start.js
	startScript string
	//go:embed docs/token.js
	tokenScript string
)

// swaggerFiles is made on first use, because making it reads every file into memory.
var swaggerFiles = sync.OnceValue(func() http.Handler {
	return http.StripPrefix(docsPath, statigz.FileServer(static.FS))
})

// registerPages adds the routes that only a browser follows, and that the spec therefore leaves out.
func (s *server) registerPages() {
	for path, page := range s.Pages {
		s.router.GET(path, func(c echo.Context) error { return serveAsset(c, page) })
	}
	s.router.GET(docsPath+"/", redirectToDocs)
	for file, script := range map[string]string{"start.js": startScript, "token.js": tokenScript} {
		s.router.GET(docsPath+"/"+file, func(c echo.Context) error {
			return serveText(c, "text/javascript; charset=utf-8", script)
		})
	}
	for _, file := range []string{"swagger-ui-bundle.js", "swagger-ui.css", "favicon-32x32.png"} {
		s.router.GET(docsPath+"/"+file, func(c echo.Context) error { return serveAsset(c, swaggerFiles()) })
	}
}

// isPage reports whether a route is one of registerPages'.
func (s *server) isPage(route string) bool {
	return s.Pages[route] != nil || strings.HasPrefix(route, docsPath+"/")
}

// redirectToDocs gives a relative address, which keeps a proxy's path prefix.
func redirectToDocs(c echo.Context) error {
	target := url.URL{Path: ".." + docsPath, RawQuery: c.QueryString()}
	return c.Redirect(http.StatusFound, target.String())
}

func (s *server) GetDocs(c echo.Context) error {
	header := c.Response().Header()
	header.Set(echo.HeaderContentSecurityPolicy, docsPolicy)
	// The address may hold the token.
	header.Set(echo.HeaderReferrerPolicy, "no-referrer")
	header.Set(echo.HeaderCacheControl, "no-store")
	return serveText(c, echo.MIMETextHTMLCharsetUTF8, docsPage)
}

func (s *server) GetSpecYAML(c echo.Context) error {
	return serveText(c, "application/yaml", satay.OpenAPI)
}

func (s *server) GetSpecJSON(c echo.Context) error {
	document, err := specAsJSON()
	if err != nil {
		return fmt.Errorf("encode the spec: %w", err)
	}
	return serveText(c, echo.MIMEApplicationJSON, string(document))
}

func serveText(c echo.Context, contentType, text string) error {
	return serveAsset(c, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(echo.HeaderContentType, contentType)
		// A failure means that the caller has left.
		_, _ = io.WriteString(w, text)
	}))
}
