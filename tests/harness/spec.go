package harness

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"
	"github.com/stretchr/testify/require"
)

const problemType = "application/problem+json"

type spec struct {
	doc    *openapi3.T
	router routers.Router
}

// Spec is the checkout's openapi.yaml. It is shared, so a test must not change it.
func Spec(t testing.TB) *openapi3.T {
	t.Helper()
	s, err := loadSpec()
	require.NoError(t, err)
	return s.doc
}

var loadSpec = sync.OnceValues(func() (*spec, error) {
	dir, err := root()
	if err != nil {
		return nil, err
	}
	doc, err := openapi3.NewLoader().LoadFromFile(filepath.Join(dir, "openapi.yaml"))
	if err != nil {
		return nil, fmt.Errorf("load openapi.yaml: %w", err)
	}
	doc.Servers = nil // Test servers listen on any port.
	router, err := gorillamux.NewRouter(doc)
	if err != nil {
		return nil, fmt.Errorf("route openapi.yaml: %w", err)
	}
	return &spec{doc, router}, nil
})

// checkAgainstSpec returns an error unless openapi.yaml documents the response's status, content type, headers and
// body. A request for which it has no operation may get a page or a problem document, but no other error.
func checkAgainstSpec(request *http.Request, response *Response) error {
	s, err := loadSpec()
	if err != nil {
		return err
	}
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if response.Status >= http.StatusBadRequest && mediaType != problemType {
		return fmt.Errorf("an error has the content type %q", mediaType)
	}
	route, parameters, err := s.router.FindRoute(request)
	if err != nil {
		if response.Status < http.StatusBadRequest && strings.HasPrefix(request.URL.Path, "/v1/") {
			return errors.New("the operation is not documented")
		}
		return nil
	}
	documented := route.Operation.Responses.Status(response.Status)
	if documented == nil && strings.Contains(response.Body, `"code":"StoreDamagedError"`) {
		documented = route.Operation.Responses.Default() // Any other 500 is a bug.
	}
	if documented == nil {
		return errors.New("the status is not documented")
	}
	if len(response.Body) > 0 && documented.Value.Content.Get(mediaType) == nil {
		return fmt.Errorf("the content type %q is not documented", mediaType)
	}
	return openapi3filter.ValidateResponse(request.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{
			Request: request, PathParams: parameters, Route: route,
		},
		Status:  response.Status,
		Header:  response.Header,
		Body:    io.NopCloser(strings.NewReader(response.Body)),
		Options: &openapi3filter.Options{ExcludeResponseBody: !strings.HasSuffix(mediaType, "json")},
	})
}
