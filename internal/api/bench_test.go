package api

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/journal"
)

// answeringAtOnce is the API with a start that leaves out the engine, and nothing else.
type answeringAtOnce struct{ *server }

func (s answeringAtOnce) StartRun(c echo.Context, _ StartRunParams) error {
	var request StartRunRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	return s.replyNewRun(c, &journal.Run{
		ID: "5f0c2a7e91d34b68a0c4e17f3b92d856", Workflow: request.Workflow, CodeVersion: "src:0f3a9c1d7e5b2a46",
		Status: journal.Completed, CreatedAt: clock.Origin, FinishedAt: clock.Origin, Result: journal.JSON(request.Input),
	}, true, newRunWait{})
}

type discardingWriter struct {
	header http.Header
	status int
}

func (w *discardingWriter) Header() http.Header         { return w.header }
func (w *discardingWriter) WriteHeader(status int)      { w.status = status }
func (w *discardingWriter) Write(p []byte) (int, error) { return len(p), nil }

// BenchmarkStartRun measures what this package adds to a start whose result is as large as its input.
func BenchmarkStartRun(b *testing.B) {
	for _, size := range []struct{ name, input string }{
		{"small", `{"n":1}`},
		{"16MiB", "[" + strings.Repeat(`{"n":1},`, 2<<20-1) + "0]"},
	} {
		b.Run(size.name, func(b *testing.B) {
			f := newFixture(b, withToken)
			RegisterHandlers(f.router, answeringAtOnce{f.server})
			body := []byte(`{"workflow":"w3","input":` + size.input + `}`)
			r := newRequest("POST /v1/runs?wait=30", string(body), "Authorization: Bearer s3same")
			w := &discardingWriter{header: http.Header{}}
			b.ReportAllocs()
			for b.Loop() {
				clear(w.header)
				r.Body = io.NopCloser(bytes.NewReader(body))
				f.ServeHTTP(w, r)
			}
			require.Equal(b, http.StatusCreated, w.status)
		})
	}
}

func BenchmarkLoadSpec(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		_, err := parseSpec()
		require.NoError(b, err)
	}
}
