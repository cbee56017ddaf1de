package harness

import (
	"bufio"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Feed is an open feed of a run.
type Feed struct {
	t     testing.TB
	lines *bufio.Reader
	// IDs has the id of each message read.
	IDs []string
}

// Feed opens a run's feed. Each header is "Name: value".
func (c *Client) Feed(runID string, headers ...string) *Feed {
	c.t.Helper()
	return &Feed{t: c.t, lines: c.openStream("/v1/runs/"+runID+"/feed", headers)}
}

// Next reads the data of so many messages, or of fewer if the stream ends. It requires that their ids increase.
func (f *Feed) Next(count int) (messages []string) {
	f.t.Helper()
	for len(messages) < count {
		line, err := f.lines.ReadString('\n')
		if err != nil {
			require.ErrorIs(f.t, err, io.EOF)
			break
		}
		switch field, value, _ := strings.Cut(strings.TrimSpace(line), ": "); field {
		case "data":
			messages = append(messages, value)
		case "id":
			if len(f.IDs) > 0 {
				require.Greater(f.t, f.number(value), f.number(f.IDs[len(f.IDs)-1]))
			}
			f.IDs = append(f.IDs, value)
		}
	}
	return messages
}

// Rest reads messages until the stream ends.
func (f *Feed) Rest() []string {
	f.t.Helper()
	return f.Next(1 << 30)
}

func (f *Feed) number(id string) uint64 {
	n, err := strconv.ParseUint(id, 10, 64)
	require.NoError(f.t, err)
	return n
}

// FeedToken makes a feed token. Each member is a part of the request's object.
func (c *Client) FeedToken(runID string, members ...string) string {
	c.t.Helper()
	var made struct{ Token string }
	c.Post("/v1/runs/"+runID+"/tokens", Object(members...)).Expect(http.StatusOK).Decode(&made)
	return made.Token
}
