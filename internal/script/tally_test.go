package script

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAMapsMessagesAreKeptUntilTheyComeTo4MiB(t *testing.T) {
	t.Parallel()
	heavy(t)
	s := newSandbox(t, testLimits)
	program, err := s.Compile(workflow(`
		const long = "x".repeat(16 << 10), messages = [...Array(255).fill(long), long.slice(input), "y", "z"];
		await map((message) => { throw new RangeError(message) }, messages, { key: (_, i) => i, collect: true });`))
	require.NoError(t, err)
	env := testEnv
	env.Tally = true
	for missing, want := range []string{"", "y"} {
		r, _ := s.Start(program, []byte(strconv.Itoa(missing)), env)
		t.Cleanup(r.Close)

		items := r.Maps()[0].Begun
		require.Len(t, items, 258)
		require.Len(t, items[255].Error.Message, 16<<10-missing)
		require.Equal(t, &Error{Type: "RangeError", Message: want}, items[256].Error)
		require.Equal(t, &Error{Type: "RangeError"}, items[257].Error)
	}
}
