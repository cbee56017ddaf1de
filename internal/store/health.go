package store

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/mattn/go-sqlite3"

	"github.com/satay-go/satay/internal/journal"
)

const (
	// pingTimeout is how long the database may take to show that it answers.
	pingTimeout = 2 * time.Second
	// recheckPause is the time between two looks at whether a known problem has passed.
	recheckPause = time.Second
	// probeBytes is how much a full store must take again before it counts as having room.
	probeBytes = 256 << 10
	// maxDamagedValues bounds the damaged values that are remembered.
	maxDamagedValues = 100
)

// The codes of the refusals that say what is wrong with a store that answers.
const (
	DamagedError = "StoreDamagedError"
	FullError    = "StoreFullError"
)

// health is what reads and writes have shown to be wrong with the store.
type health struct {
	mu sync.Mutex
	// full and corrupt are the database's own errors. corrupt stays for as long as the process does.
	full, corrupt error
	// values holds, by the owner of a damaged value, what tells whether it has been mended.
	values map[string]func(context.Context) bool
}

func damagedValue(owner string) *journal.Refusal {
	return journal.Refuse(journal.Damaged, DamagedError,
		"the store is damaged: a value of %s is not what was stored; restore a backup, or delete or replace it", owner)
}

func corruptStore(cause error) *journal.Refusal {
	return &journal.Refusal{
		Class: journal.Damaged, Code: DamagedError, Cause: cause,
		Detail: "the store is damaged: part of the database cannot be read (the service's log has more); restore a backup",
	}
}

func fullStore(cause error) *journal.Refusal {
	return &journal.Refusal{
		Class: journal.Unavailable, Code: FullError, Cause: cause,
		Detail: "the store is full or its disk takes no writes; free some space, and send the request again",
	}
}

// isCorrupt reports whether the database says that its own files are damaged.
func isCorrupt(err error) bool {
	if e, ok := errors.AsType[sqlite3.Error](err); ok {
		return e.Code == sqlite3.ErrCorrupt || e.Code == sqlite3.ErrNotADB
	}
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (e.Code == "XX001" || e.Code == "XX002") // data_corrupted, index_corrupted
}

// isFull reports whether the database could not write for want of room. A quota shows as a failed write.
func isFull(err error) bool {
	if e, ok := errors.AsType[sqlite3.Error](err); ok {
		return e.Code == sqlite3.ErrFull || e.ExtendedCode == sqlite3.ErrIoErrWrite ||
			e.Code == sqlite3.ErrIoErr && e.SystemErrno == syscall.ENOSPC
	}
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && e.Code == "53100" // disk_full
}

// note remembers what a driver's error, which may be nil, says about the store.
func (h *health) note(err error) {
	if err == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if isFull(err) {
		h.full = err
	} else if isCorrupt(err) {
		h.corrupt = err
	}
}

// noteCorrupt remembers damage that the database has not reported as an error, and returns the error for it.
func (h *health) noteCorrupt(cause error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.corrupt = cause
	return corruptStore(cause)
}

func (h *health) noteDamagedValue(owner string, mended func(context.Context) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.values == nil {
		h.values = map[string]func(context.Context) bool{}
	}
	if len(h.values) < maxDamagedValues {
		h.values[owner] = mended
	}
}

// Problems reports whether the store is known to be damaged, and to be full. It does not use the database.
func (s *Store) Problems() (damaged, full bool) {
	h := &s.health
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.corrupt != nil || len(h.values) > 0, h.full != nil
}

// problem is the worst that is known. Anyone may ask for it, so only its Cause names a run.
func (h *health) problem() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.corrupt != nil:
		return corruptStore(h.corrupt)
	case len(h.values) > 0:
		return &journal.Refusal{
			Class: journal.Damaged, Code: DamagedError,
			Detail: "the store is damaged: a value is not what was stored; the service's log says whose",
			Cause:  errors.New(strings.Join(slices.Sorted(maps.Keys(h.values)), ", ")),
		}
	case h.full != nil:
		return fullStore(h.full)
	}
	return nil
}

// Ready returns a Refusal unless the database answers within pingTimeout, and is neither damaged nor full.
func (s *Store) Ready(ctx context.Context) error {
	if err := s.dialect.present(); err != nil {
		return s.health.noteCorrupt(err)
	}
	if err := s.health.problem(); err != nil {
		return err
	}
	return s.ping(ctx)
}

// ping fails unless the database answers within pingTimeout. Other reads wait for a silent one for a lease or longer.
func (s *Store) ping(ctx context.Context) error {
	if lease := s.Lease(); lease != nil && !lease.Held() {
		return unavailable(ErrLeaseLost)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pingTimeout)
	defer cancel()
	return s.readWithin(ctx, func(ctx context.Context) error {
		var steps int
		return s.reader.GetContext(ctx, &steps, `SELECT count(*) FROM schema_steps`)
	})
}

// recheckLoop forgets the problems that have passed. A node that is not ready may get no request that would show it.
func (s *Store) recheckLoop(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(recheckPause):
		}
		h := &s.health
		h.mu.Lock()
		full, values := h.full != nil, maps.Clone(h.values)
		h.mu.Unlock()
		hasRoom := full && s.probeRoom(ctx) == nil
		var mended []string
		for owner, isMended := range values {
			if !isMended(ctx) {
				break // One is enough to keep the store damaged, and each may be large.
			}
			mended = append(mended, owner)
		}
		h.mu.Lock()
		if hasRoom {
			h.full = nil
		}
		for _, owner := range mended {
			delete(h.values, owner)
		}
		h.mu.Unlock()
	}
}

// probeRoom writes and deletes a row. A small one could fit in the room that a failed transaction has left behind.
func (s *Store) probeRoom(ctx context.Context) error {
	var filler strings.Builder
	for filler.Len() < probeBytes {
		filler.WriteString(rand.Text()) // PostgreSQL would compress anything less random.
	}
	err := s.write(ctx, func(t *tx) error {
		t.queue(`
			INSERT INTO settings (name, value) VALUES ('probe', ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value`,
			filler.String())
		return nil
	})
	if err != nil {
		return err
	}
	return s.write(ctx, func(t *tx) error {
		t.queue(`DELETE FROM settings WHERE name = 'probe'`)
		return nil
	})
}
