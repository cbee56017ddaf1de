// Package studio serves Studio, the web interface. Its source is in src, and dist holds what Vite builds from that.
// dist is committed, so that building the service needs no Node.
package studio

//go:generate make --silent -C .. node_modules/.package-lock.json
//go:generate npm run --silent build

import (
	"embed"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"github.com/vearutop/statigz"
)

// policy lets the page, which holds the token, load and call nothing but this service, and turn no text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

//go:embed dist
var dist embed.FS

// files is made on first use, because making it compresses every file.
var files = sync.OnceValue(func() http.Handler {
	return statigz.FileServer(dist, statigz.FSPrefix("dist"), statigz.EncodeOnInit)
})

// Pages gives the handler of each path: "/" for the page, and one under "/studio/" for each file that it loads.
func Pages() map[string]http.Handler {
	pages := map[string]http.Handler{"/": http.HandlerFunc(serve)}
	names, _ := fs.Glob(dist, "dist/studio/*") // Only a malformed pattern fails.
	for _, name := range names {
		pages[strings.TrimPrefix(name, "dist")] = http.HandlerFunc(serve)
	}
	return pages
}

func serve(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache")
	if r.URL.Path == "/" {
		// The address may hold the token.
		header.Set("Cache-Control", "no-store")
	}
	files().ServeHTTP(w, r)
}
