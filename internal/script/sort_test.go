package script

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkSort sets the sort of prelude/sort.js beside the engine's own, which version 1 has.
func BenchmarkSort(b *testing.B) {
	s := newSandbox(b, testLimits)
	p, err := s.Compile(workflow(`return Array.from({length: 20000}, Math.random).sort((a, b) => a - b).length`))
	require.NoError(b, err)
	for version := 1; version <= EngineVersion; version++ {
		b.Run(fmt.Sprint("version ", version), func(b *testing.B) {
			for b.Loop() {
				_, turn := s.Start(p, nil, Env{EngineVersion: version})
				require.Nil(b, turn.End.Error)
			}
		})
	}
}
