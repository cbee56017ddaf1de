package tests

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestACheckShowsBothValuesOnlyIfNeitherIsOver8KiB(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	returning := func(bytes int) string { return fmt.Sprintf(`return "x".repeat(%d);`, bytes-len(`""`)) }
	const most, small = 8 << 10, 3
	for _, c := range []struct {
		was, wouldBe int
		shown        []int
	}{
		{most, small, []int{most, small}},
		{most + 1, small, []int{0, 0}},
		{small, most, []int{small, most}},
		{small, most + 1, []int{0, 0}},
	} {
		run := execute(s.Client, "w", returning(c.was))

		found := checkCode(s.Client, "w", returning(c.wouldBe), run.ID)[0]

		require.Equal(t, "other_result", found.Verdict)
		require.Equal(t, c.shown, []int{len(found.Values.Was), len(found.Values.WouldBe)})
	}
}
