package starts

import (
	"cmp"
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

// Names gives each new run its id and its random seed. A run that the service starts by itself gets the same ones when
// it is started again after a restore, so that its calls have the same idempotency keys.
type Names struct {
	store *store.Store
	// secret is the store's own, and is in its backups.
	secret string
	// seed is the service's, in decimal, or "" if it has none.
	seed string
	made atomic.Int64
}

// NewNames takes the service's seed, or nil, and a secret that every node of the store has.
func NewNames(ctx context.Context, s *store.Store, seed *uint64, secret string) (*Names, error) {
	n := &Names{store: s, secret: secret}
	if seed == nil {
		return n, nil
	}
	made, err := s.RunsMade(ctx)
	n.seed = strconv.FormatUint(*seed, 10)
	n.made.Store(made)
	return n, err
}

// chosen names a run whose id is given.
func (n *Names) chosen(runID string) journal.Epoch {
	epoch := journal.Epoch{RunID: runID, Seed: rand.Uint64(), Nonce: strconv.FormatUint(rand.Uint64(), 36)}
	if n.seed != "" {
		epoch.Seed = derive(n.seed, runID)
	}
	return epoch
}

// Next names a run that a request makes.
func (n *Names) Next(ctx context.Context) journal.Epoch {
	if n.seed == "" {
		id := uuid.Must(uuid.NewV7())
		return n.chosen(hex.EncodeToString(id[:]))
	}
	// If the store cannot say whether the id is free, it refuses one that is not at the commit.
	id, _ := n.firstFree(ctx, "", journal.Digest(n.seed, "", strconv.FormatInt(n.made.Add(1), 10)))
	return n.chosen(id)
}

// Descendant names a child or a successor, and reads nothing. Its id follows from its parent's and its identity. Its
// seed follows from its parent's, so that nobody who knows the id knows its random numbers.
func (n *Names) Descendant(parent string, seed uint64, identity string, used map[string]bool) journal.Epoch {
	isUsed := func(id string) bool { return used[id] }
	if n.seed != "" {
		return n.chosen(firstID("", journal.Digest(n.seed, parent, identity), isUsed))
	}
	family := parent
	if !madeID.MatchString(parent) {
		family = journal.Digest(parent)
	}
	id := firstID(family[:prefixLength], journal.Digest(parent, identity), isUsed)
	return derived(id, strconv.FormatUint(seed, 10))
}

// instant names the run of a cron's instant, which has the start key. The secret keeps two deployments that have the
// same cron from sending a provider the same keys.
func (n *Names) instant(ctx context.Context, workflow, key string, at time.Time) (journal.Epoch, error) {
	if n.seed != "" {
		id, err := n.firstFree(ctx, "", journal.Digest(n.seed, "", key))
		return n.chosen(id), err
	}
	prefix := fmt.Sprintf("%0*x", prefixLength, at.UnixMilli())
	id, err := n.firstFree(ctx, prefix, journal.Digest(n.secret, "cron", workflow, key))
	return derived(id, n.secret), err
}

// delivery gives the id of the run of a hook's delivery. The secret does for it what it does for an instant, and keeps
// a run's id from being taken in advance by whoever can guess the delivery's.
func (n *Names) delivery(hook, id string) string {
	return journal.Digest(cmp.Or(n.seed, n.secret), "hook", hook, id)[:idLength]
}

// firstID gives the first id that is not used, in a sequence that digest decides. An id comes up again when a run was
// deleted and another has taken its place, while its children are left.
func firstID(prefix, digest string, used func(id string) bool) string {
	for {
		id := (prefix + digest)[:idLength]
		if !used(id) {
			return id
		}
		digest = journal.Digest(id)
	}
}

// firstFree is firstID for an id that the store does not have.
func (n *Names) firstFree(ctx context.Context, prefix, digest string) (id string, err error) {
	id = firstID(prefix, digest, func(id string) bool {
		var used []string
		used, err = n.store.UsedIDs(ctx, id)
		return len(used) > 0
	})
	return id, err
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
