package runs

import (
	"context"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// An id that the service makes has idLength hex digits. The first prefixLength are the time in milliseconds, or are
// shared by a family of runs. Either way the rows that are written together lie together in the indexes.
const (
	idLength     = 32
	prefixLength = 12
)

var madeID = regexp.MustCompile(`^[0-9a-f]{32}$`)

// names gives each new run its id and its random seed. A run that the service starts by itself gets the same ones when
// it is started again after a restore, so that its calls have the same idempotency keys.
type names struct {
	store *store.Store
	// secret is the store's own, and is in its backups.
	secret string
	// seed is the service's, in decimal, or "" if it has none.
	seed string
	made atomic.Int64
}

func newNames(ctx context.Context, s *store.Store, seed *uint64, secret string) (*names, error) {
	n := &names{store: s, secret: secret}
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
		epoch.Seed = derive(n.seed, runID)
	}
	return epoch
}

// NewEpoch names a run that a request makes.
func (e *Engine) NewEpoch(ctx context.Context) journal.Epoch { return e.names.next(ctx) }

// next names a run that a request starts.
func (n *names) next(ctx context.Context) journal.Epoch {
	if n.seed == "" {
		id := uuid.Must(uuid.NewV7())
		return n.chosen(hex.EncodeToString(id[:]))
	}
	// If the store cannot say whether the id is free, it refuses one that is not at the commit.
	epoch, _ := n.underSeed(ctx, "", strconv.FormatInt(n.made.Add(1), 10))
	return epoch
}

// offspring names a child or a successor. Its id follows from its parent's and its identity. Its seed follows from its
// parent's, so that nobody who knows the id knows its random numbers.
func (n *names) offspring(ctx context.Context, parent string, seed uint64, identity string) (journal.Epoch, error) {
	if n.seed != "" {
		return n.underSeed(ctx, parent, identity)
	}
	family := parent
	if !madeID.MatchString(parent) {
		family = journal.Digest(parent)
	}
	id, err := n.unused(ctx, family[:prefixLength], journal.Digest(parent, identity))
	return derived(id, strconv.FormatUint(seed, 10)), err
}

// instant names the run of a cron's instant, which has the start key. The secret keeps two deployments that have the
// same cron from sending a provider the same keys.
func (n *names) instant(ctx context.Context, workflow, key string, at time.Time) (journal.Epoch, error) {
	if n.seed != "" {
		return n.underSeed(ctx, "", key)
	}
	prefix := fmt.Sprintf("%0*x", prefixLength, at.UnixMilli())
	id, err := n.unused(ctx, prefix, journal.Digest(n.secret, "cron", workflow, key))
	return derived(id, n.secret), err
}

// unused gives the first id that is free, in a sequence that digest decides. An id comes up again when a run was
// deleted and another has taken its place, while its children are left.
func (n *names) unused(ctx context.Context, prefix, digest string) (id string, err error) {
	for used := true; used && err == nil; digest = journal.Digest(id) {
		id = (prefix + digest)[:idLength]
		used, err = n.store.IDUsed(ctx, id)
	}
	return id, err
}

// underSeed names a run on a service that has a seed. It does not depend on what other runs do meanwhile.
func (n *names) underSeed(ctx context.Context, startedBy, identity string) (journal.Epoch, error) {
	id, err := n.unused(ctx, "", journal.Digest(n.seed, startedBy, identity))
	return n.chosen(id), err
}

// derived names a run whose seed and nonce follow from origin. With the same nonce, a handler that was called before a
// restore can still report to the callback URL that it got then.
func derived(runID, origin string) journal.Epoch {
	return journal.Epoch{
		RunID: runID, Seed: derive(origin, runID), Nonce: strconv.FormatUint(derive(origin, runID, "nonce"), 36),
	}
}

func derive(parts ...string) uint64 {
	number, _ := strconv.ParseUint(journal.Digest(parts...)[:16], 16, 64)
	return number
}
