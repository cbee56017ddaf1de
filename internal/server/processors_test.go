package server

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASpareProcessorIsAddedOnlyToGosPlainDefault(t *testing.T) {
	t.Parallel()
	require.Equal(t, 3, processors(2, 2, ""))
	require.Equal(t, 3, processors(3, 2, ""), "a second service in one process")
	require.Equal(t, 2, processors(2, 2, "2"), "the user's choice")
	require.Equal(t, 2, processors(2, 64, ""), "a container's limit")
}
