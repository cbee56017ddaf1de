package script

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnUnknownEngineVersionIsAFault(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	p, err := s.Compile(workflow(`return 1`))
	require.NoError(t, err)

	func() {
		defer catchFault(&err)
		s.Start(p, nil, Env{EngineVersion: EngineVersion + 1})
	}()

	require.ErrorContains(t, err, "needs engine version")
}

func TestWhatIsBuiltOnceIsBuiltAgainAfterAFault(t *testing.T) {
	t.Parallel()
	builds := 0
	build := onceItSucceeds(func() int {
		if builds++; builds == 1 {
			panic(Faultf("no memory"))
		}
		return builds
	})

	require.Panics(t, func() { build() })
	require.Equal(t, []int{2, 2}, []int{build(), build()})
}
