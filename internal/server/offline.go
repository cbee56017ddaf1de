package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"time"

	"github.com/alecthomas/kong"

	"github.com/satay-go/satay/internal/api"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/runs"
)

// OfflineURL is what requests to an Offline are addressed to. Nothing listens there for them.
const OfflineURL = "http://localhost"

// OfflineOptions say how an Offline differs from a service with no flags.
type OfflineOptions struct {
	// Now is where its manual clock starts.
	Now time.Time
	// Answer stands in for every handler. It may be called from several goroutines.
	Answer func(task string, input []byte) journal.Outcome
}

type offlineSender struct{ *OfflineOptions }

func (s offlineSender) Send(_ context.Context, r *runs.Request) journal.Outcome {
	return s.Answer(r.Identity.Name, r.Body)
}

// Offline is the service within this process, on a store that is thrown away. It has no listener and no way to send a
// request, and takes no setting from the environment.
type Offline struct {
	parts
	handler http.Handler
}

// OpenOffline starts one. The caller must Close it.
func OpenOffline(ctx context.Context, options *OfflineOptions) (_ *Offline, err error) {
	var c Config
	if err := kong.ApplyDefaults(&c, defaults()); err != nil {
		return nil, err
	}
	if c.DataDir, err = os.MkdirTemp("", "satay-test-"); err != nil {
		return nil, err
	}
	c.NoAuth, c.Clock, c.Seed, c.RedactPatterns = true, "manual", new(uint64(1)), []string{"none"}
	o := &Offline{}
	o.offline, o.Partial = options, true
	o.closers = append(o.closers, func() error { return os.RemoveAll(c.DataDir) })
	if err = o.assemble(ctx, &c, io.Discard); err == nil {
		o.handler, err = api.New(o.Options)
	}
	if err != nil {
		return nil, errors.Join(err, o.close())
	}
	scheduling, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { o.Scheduler.Run(scheduling) })
	o.onClose(func() { stop(); running.Wait() })
	return o, nil
}

// Close stops the service, and deletes its store.
func (o *Offline) Close() error { return o.close() }

// Do answers a request of the API.
func (o *Offline) Do(request *http.Request) (*http.Response, error) {
	if request.Body == nil {
		request.Body = http.NoBody
	}
	answer := httptest.NewRecorder()
	o.handler.ServeHTTP(answer, request)
	return answer.Result(), nil
}

// NextDue waits until every run stands still, and gives the first time at which one can go on, or zero.
func (o *Offline) NextDue(ctx context.Context) (time.Time, error) { return o.Scheduler.NextDue(ctx) }

// MoveTo moves the clock forward. The time is not stored, since no other process will open the store.
func (o *Offline) MoveTo(t time.Time) { o.Clock.MoveTo(t) }
