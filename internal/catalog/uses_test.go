package catalog

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

func TestAWorkflowGetsAtMost20Doubts(t *testing.T) {
	t.Parallel()
	check := func(guarded int, rest string) ([]string, error) {
		source := "export default async function (input, ctx) {\n"
		for i := range guarded {
			source += fmt.Sprintf("try { await ctx.tasks.t%d() } catch {}\n", i+1)
		}
		key := store.Key{Kind: store.KindWorkflow, Name: "w"}
		d := Deployment{uses: map[store.Key]*uses{key: usesOf(&Workflow{Source: source + rest + "}"}, "")}}
		return d.CheckUses(key)
	}
	for guarded, want := range map[int]int{19: 19, 20: 20, 21: 20} {
		doubts, err := check(guarded, "")
		require.NoError(t, err)
		require.Len(t, doubts, want)
		require.Contains(t, doubts[want-1], fmt.Sprintf("there is no task t%d;", want))
	}

	_, err := check(21, "await ctx.tasks.needed()")
	requireRefusal(t, err, journal.Invalid, journal.UnknownTaskError, "there is no task needed")
}
