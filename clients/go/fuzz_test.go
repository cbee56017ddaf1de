package satay

import (
	"bufio"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzStream checks that a stream of any bytes gives only whole events, and that the follower's place is the last.
func FuzzStream(f *testing.F) {
	f.Add(": alive\n\nid: 1\ndata: {\"seq\":1}\r\n\ndata:{\"seq\":2,\"type\":\"WorkflowFailed\"}\n")
	f.Add("data: {\"seq\":1}\n\ndata: {\"seq\":2}")
	f.Fuzz(func(t *testing.T, stream string) {
		var last Message
		var after int64
		reader := follower{take: takeEvents(&after, func(message Message, _ error) bool {
			require.True(t, json.Valid(message.JSON))
			last = message
			return true
		})}

		err := reader.read(bufio.NewReader(strings.NewReader(stream)))

		require.Equal(t, last.Type.Ends(), err == nil)
		require.Equal(t, last.Seq, after)
	})
}

// FuzzRefusal checks that any refusal is a problem with a code and the answer's status, and that seconds are honoured.
func FuzzRefusal(f *testing.F) {
	f.Add(`{"code":"A","status":200}`, "2")
	f.Add(`<html>`, "Wed, 21 Oct 2015 07:28:00 GMT")
	f.Add(`null`, "99999999999999999999")
	f.Fuzz(func(t *testing.T, body, after string) {
		err := refusal(&http.Response{
			StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {after}},
			Body: io.NopCloser(strings.NewReader(body)),
		}, nil)

		var problem *Problem
		require.ErrorAs(t, err, &problem)
		require.NotEmpty(t, problem.Code)
		require.Equal(t, http.StatusTooManyRequests, problem.Status)
		if seconds, wrong := strconv.ParseFloat(after, 64); wrong == nil && strings.Trim(after, "0123456789") == "" {
			require.InDelta(t, min(seconds, math.MaxUint32), retryAfter(after).Seconds(), 0)
		}
	})
}
