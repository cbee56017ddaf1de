package runs

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func evictAll(c *cache) (ids []string) {
	for r := c.evict(); r != nil; r = c.evict() {
		ids = append(ids, r.id)
	}
	return ids
}

func TestTheCheapestReplayIsEvictedFirst(t *testing.T) {
	t.Parallel()
	c := &cache{budget: 100}
	busy := &run{id: "busy"}
	c.add(busy, 40, 1)
	c.add(&run{id: "long"}, 40, 1000)
	c.remove(busy)
	c.add(&run{id: "short"}, 40, 5)
	require.Empty(t, evictAll(c))
	c.add(&run{id: "middling"}, 40, 50)
	require.Equal(t, []string{"short"}, evictAll(c))
}

func TestALongRunThatHasGoneQuietIsEvictedInTheEnd(t *testing.T) {
	t.Parallel()
	c := &cache{budget: 100}
	c.add(&run{id: "long"}, 40, 1000)
	var evicted []string
	for range 500 {
		c.add(&run{id: "short"}, 40, 5)
		evicted = append(evicted, evictAll(c)...)
	}
	require.NotContains(t, evicted[:100], "long")
	require.Contains(t, evicted, "long")
}

func TestARunLargerThanTheCacheIsStillKept(t *testing.T) {
	t.Parallel()
	c := &cache{budget: 100}
	c.add(&run{id: "huge"}, 10_000, 1000)
	require.Empty(t, evictAll(c))
	c.add(&run{id: "also huge"}, 10_000, 2000)
	require.Equal(t, []string{"huge"}, evictAll(c))
}
