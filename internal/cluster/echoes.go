package cluster

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/satay-go/satay/internal/redaction"
)

// A workflow gets a result as it came, even if that repeats a task's secret. So before such a result is committed,
// every node must know to hide the secret. A step learns of it by the revision. A read checks the revision if it was
// last checked over echoNotice ago, and the node that found the secret holds the result back for that long.

const (
	echoNotice = 100 * time.Millisecond
	// echoRetry is the pause before the store is asked again to take a digest.
	echoRetry = 250 * time.Millisecond
)

type echoes struct {
	announcing sync.Mutex
	announced  sync.Map                  // the secrets that every node is sure to hide, as keys
	checkedAt  atomic.Pointer[time.Time] // when the last successful check of the revision began
}

func (n *Node) loadEchoes(ctx context.Context) error {
	digests, err := n.opts.Store.EchoedSecrets(ctx)
	if err != nil {
		return err
	}
	return n.opts.Redactor.Learn(digests)
}

// RefreshEchoes returns once the redactor knows every secret that can be in what was read from the store before.
func (n *Node) RefreshEchoes(ctx context.Context) error {
	if last := n.echoes.checkedAt.Load(); !n.opts.Store.Shared() || last != nil && time.Since(*last) < echoNotice {
		return nil
	}
	began := time.Now()
	if err := n.Refresh(ctx); err != nil {
		return err
	}
	n.echoes.checkedAt.Store(&began)
	return nil
}

// AnnounceEchoes returns once every node hides these secrets, now and after any restart.
func (n *Node) AnnounceEchoes(ctx context.Context, secrets []string) error {
	isNew := func(secret string) bool {
		_, announced := n.echoes.announced.Load(secret)
		return !announced
	}
	if !slices.ContainsFunc(secrets, isNew) {
		return nil
	}
	n.echoes.announcing.Lock()
	defer n.echoes.announcing.Unlock()
	if !slices.ContainsFunc(secrets, isNew) {
		return nil
	}
	digests := make([]string, len(secrets))
	for i, secret := range secrets {
		digests[i] = redaction.Digest(secret)
	}
	if err := n.opts.Store.AddEchoedSecrets(ctx, digests); err != nil {
		return err
	}
	if err := n.opts.Redactor.Learn(digests); err != nil {
		return err
	}
	if n.opts.Store.Shared() {
		time.Sleep(echoNotice)
	}
	for _, secret := range secrets {
		n.echoes.announced.Store(secret, true)
	}
	return nil
}

// HoldForEchoes keeps an attempt's outcome back until its secrets are announced or ctx ends. Like a commit that fails,
// a store that is down or full only delays the outcome.
func (n *Node) HoldForEchoes(ctx context.Context, secrets []string) {
	for n.AnnounceEchoes(ctx, secrets) != nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(echoRetry):
		}
	}
}
