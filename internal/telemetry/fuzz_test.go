package telemetry

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzRoute holds the matching of a path to its route against a regular expression.
func FuzzRoute(f *testing.F) {
	for _, seed := range []string{"/v1/runs/a/tasks/b:0", "/v1/runs/a/tasks/b/", "/v1/runs/{id}", "/v1/runs//tasks/\xff"} {
		f.Add(seed)
	}
	reference := regexp.MustCompile(`^/v1/runs/[^/]*/tasks/[^/]*$`)
	f.Fuzz(func(t *testing.T, path string) {
		require.Equal(t, reference.MatchString(path), matchesRoute(path, "/v1/runs/{id}/tasks/{identity}"))
	})
}

// FuzzTraceparent checks that nothing but a well-formed traceparent is passed on to handlers.
func FuzzTraceparent(f *testing.F) {
	f.Add("01-0123456789abcdef0123456789abcdef-0123456789abcdef-01-more")
	f.Fuzz(func(t *testing.T, header string) {
		taken, _ := TraceContext(http.Header{traceparentHeader: {header}})
		require.Regexp(t, `^(00-[0-9a-f]{32}-[0-9a-f]{16}-0[0-3])?$`, taken)
		again, _ := TraceContext(http.Header{traceparentHeader: {taken}})
		require.Equal(t, taken, again)
	})
}
