package runs

import (
	"context"
	"encoding/hex"
	"math/rand/v2"
	"strconv"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// names gives each new run its id and its random seed.
type names struct {
	store *store.Store
	// seed is the service's, in decimal, or "" if names are to be random.
	seed string
	made atomic.Int64
}

func newNames(ctx context.Context, s *store.Store, seed *uint64) (*names, error) {
	n := &names{store: s}
	if seed == nil {
		return n, nil
	}
	made, err := s.RunsMade(ctx)
	n.seed = strconv.FormatUint(*seed, 10)
	n.made.Store(made)
	return n, err
}

// chosen names a run whose id is given.
func (n *names) chosen(runID string) journal.Epoch {
	epoch := journal.Epoch{RunID: runID, Seed: rand.Uint64(), Nonce: strconv.FormatUint(rand.Uint64(), 36)}
	if n.seed != "" {
		epoch.Seed, _ = strconv.ParseUint(journal.Digest(n.seed, runID)[:16], 16, 64)
	}
	return epoch
}

// next names a run that a request starts.
func (n *names) next(ctx context.Context) journal.Epoch {
	return n.offspring(ctx, "", strconv.FormatInt(n.made.Add(1), 10))
}

// offspring names a run that another starts. Under a seed it does not depend on what other runs do meanwhile.
func (n *names) offspring(ctx context.Context, startedBy, identity string) journal.Epoch {
	if n.seed == "" {
		// Ids that grow with time keep the indexes' busy pages few.
		id := uuid.Must(uuid.NewV7())
		return n.chosen(hex.EncodeToString(id[:]))
	}
	id := journal.Digest(n.seed, startedBy, identity)[:32]
	// Deleting runs lets the same id come up again. If the store cannot say, it refuses the id at the commit.
	for taken, _ := n.store.FindStarted(ctx, "", "", id); taken != nil; taken, _ = n.store.FindStarted(ctx, "", "", id) {
		id = journal.Digest(id)[:32]
	}
	return n.chosen(id)
}
