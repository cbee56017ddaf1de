package harness

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Stream is an open stream of a run's events.
type Stream struct {
	t     testing.TB
	lines *bufio.Reader
}

// Stream opens a run's stream of server-sent events. Each header is "Name: value".
func (c *Client) Stream(runID string, headers ...string) *Stream {
	c.t.Helper()
	return &Stream{c.t, c.openStream("/v1/runs/"+runID+"/events/stream", headers)}
}

func (c *Client) openStream(path string, headers []string) *bufio.Reader {
	c.t.Helper()
	url := c.url() + path
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, url, nil)
	require.NoError(c.t, err)
	setHeaders(request.Header, append(headers, "Authorization: Bearer "+c.token))
	response, err := c.http.Do(request)
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(c.t, http.StatusOK, response.StatusCode)
	require.Contains(c.t, response.Header.Get("Content-Type"), "text/event-stream")
	return bufio.NewReader(response.Body)
}

// Through reads events up to and including the first of a type, or until the stream ends. It requires that each
// message's id is its event's seq.
func (s *Stream) Through(eventType string) Journal {
	s.t.Helper()
	var journal Journal
	for fields := map[string]string{}; ; {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			require.ErrorIs(s.t, err, io.EOF)
			return journal
		}
		if name, value, ok := strings.Cut(line, ":"); ok {
			fields[name] += strings.TrimSpace(value)
			continue
		}
		if fields["data"] != "" {
			var event Event
			require.NoError(s.t, json.Unmarshal([]byte(fields["data"]), &event))
			require.Equal(s.t, strconv.Itoa(event.Seq), fields["id"])
			if journal = append(journal, event); event.Type == eventType {
				return journal
			}
		}
		clear(fields)
	}
}

// Rest reads events until the stream ends.
func (s *Stream) Rest() Journal {
	s.t.Helper()
	return s.Through("")
}
