package satay

import (
	"bufio"
	"encoding/json"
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
		reader := follower{yield: func(message Message, _ error) bool {
			require.True(t, json.Valid(message.JSON))
			last = message
			return true
		}}

		err := reader.read(bufio.NewReader(strings.NewReader(stream)))

		require.Equal(t, last.Type.Ends(), err == nil)
		require.Equal(t, last.Seq, reader.after)
	})
}
