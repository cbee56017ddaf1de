package harness

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAResponseThatDepartsFromTheSpecIsCaught(t *testing.T) {
	t.Parallel()
	const (
		jsonType = "application/json"
		clock    = `{"now":"2026-01-01T00:00:00Z","mode":"manual"}`
		problem  = `{"type":"about:blank","title":"t","status":500,"code":"InternalError","detail":"d"}`
	)
	for _, test := range []struct {
		path              string
		status            int
		contentType, body string
		fault             string
	}{
		{"/v1/clock", 200, jsonType, clock, ""},
		{"/v1/nothing", 404, problemType, problem, ""},
		{"/v1/nothing", 404, jsonType, `{}`, "an error has the content type"},
		{"/v1/nothing", 200, jsonType, `{}`, "operation is not documented"},
		{"/v1/clock", 500, problemType, problem, "status is not documented"},
		{"/v1/clock", 200, "text/plain", clock, "content type"},
		{"/v1/clock", 200, jsonType, `{"mode":"manual"}`, "now"},
		{"/v1/clock", 503, problemType, problem, "Retry-After"},
		{"/v1/runs/a/tasks/b:key:c%2Fd", 200, jsonType, `{}`, "identity"},
	} {
		response := &Response{Status: test.status, Header: http.Header{"Content-Type": {test.contentType}}, Body: test.body}

		err := checkAgainstSpec(httptest.NewRequest(http.MethodGet, test.path, nil), response)

		if test.fault == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, test.fault)
		}
	}
}
