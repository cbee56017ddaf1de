// Package feeds gives a run's user interface what it may see: the state, the emitted values and the end of a run and of
// those that continue or retry it. It also makes and checks feed tokens, with which a browser does so.
package feeds

import (
	"crypto/hmac"
	"crypto/sha256"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/store"
)

// Options are what a Service is made from. The caller keeps ownership of every part.
type Options struct {
	Store    *store.Store
	Watchers *runs.Watchers
	Clock    *clock.Clock
	Limits   journal.Limits
	// Secret is the same on every node.
	Secret string
}

// Service is safe for concurrent use.
type Service struct {
	Options
	tokenKey []byte
	pages    *pages
}

// New returns a service.
func New(o *Options) *Service {
	// The secret also signs callback URLs. With a key of its own, neither kind of credential can pass for the other.
	return &Service{Options: *o, tokenKey: mac([]byte(o.Secret), []byte("feed tokens")), pages: newPages(o.Store)}
}

func mac(key, text []byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write(text)
	return h.Sum(nil)
}
