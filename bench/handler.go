package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/satay-go/satay/bench/wire"
)

// counter is a wire.Value with no padding.
type counter struct {
	N int `json:"n"`
}

// serveHandler serves the tasks. It counts the calls of some, so that none of those can be skipped or repeated.
func serveHandler(ctx context.Context, _ []string) error {
	var calls atomic.Int64
	mux := http.NewServeMux()
	counted := func(pattern string, handle http.HandlerFunc) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			handle(w, r)
		})
	}
	counted("POST /increment", increment)
	counted("POST /shaky", failDuringOutage)
	counted("POST /later", incrementLater(ctx))
	counted("POST /model", func(w http.ResponseWriter, r *http.Request) {
		history, _ := io.ReadAll(r.Body) // A short read gives a wrong reply, which the client reports.
		writeJSON(w, modelReply(history))
	})
	serveHeldResults(mux)
	mux.HandleFunc("POST /flaky", failAtFirst)
	mux.HandleFunc("POST /once", failOnce())
	mux.HandleFunc("POST /now", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, time.Now())
	})
	mux.HandleFunc("POST /down", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "down for the outage", http.StatusServiceUnavailable)
	})
	mux.Handle("POST /hang", wire.Handler(func(ctx context.Context, v wire.Value) (wire.Value, error) {
		<-ctx.Done()
		return v, ctx.Err()
	}))
	mux.HandleFunc("GET /calls", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, calls.Load())
	})
	defer serveHTTPS(mux)()
	return wire.Serve(ctx, mux)
}

// serveHeldResults adds /large/SIZE, which answers the counter n with the padding of seed n, but only once /release is
// called. /held says how many calls have their answer ready.
func serveHeldResults(mux *http.ServeMux) {
	var (
		mu       sync.Mutex
		held     int
		released = make(chan struct{})
	)
	mux.HandleFunc("POST /large/{size}", func(w http.ResponseWriter, r *http.Request) {
		var in counter
		size, err := strconv.Atoi(r.PathValue("size"))
		if err := errors.Join(err, json.NewDecoder(r.Body).Decode(&in)); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		answer := fmt.Appendf(nil, `{"n":%d,"pad":"%s"}`, in.N, seededPadding(in.N, size))
		mu.Lock()
		held++
		release := released
		mu.Unlock()
		select {
		case <-release:
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
			_, _ = w.Write(answer) // It fails only when the caller has gone.
		case <-r.Context().Done():
		}
	})
	mux.HandleFunc("GET /held", func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		writeJSON(w, held)
	})
	mux.HandleFunc("POST /release", func(http.ResponseWriter, *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		close(released)
		held, released = 0, make(chan struct{})
	})
}

var leadingN = regexp.MustCompile(`^\{"n":(\d+)`)

// increment answers a wire.Value with 1 added. It copies the padding unparsed, since the handler shares the cores with
// the system that is measured.
func increment(w http.ResponseWriter, r *http.Request) {
	var body bytes.Buffer
	body.Grow(int(max(0, r.ContentLength)) + bytes.MinRead)
	_, err := body.ReadFrom(r.Body)
	match := leadingN.FindSubmatch(body.Bytes()[:min(body.Len(), 32)])
	if err != nil || match == nil {
		http.Error(w, `the body must begin with {"n": and a number`, http.StatusBadRequest)
		return
	}
	n, _ := strconv.Atoi(string(match[1])) // A number out of range gives a wrong result, which the client reports.
	head, rest := `{"n":`+strconv.Itoa(n+1), body.Bytes()[len(match[0]):]
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(head)+len(rest)))
	_, _ = io.WriteString(w, head) // These fail only when the caller has gone.
	_, _ = w.Write(rest)
}

// incrementURL is the task that every system's workflows call.
func (r *rig) incrementURL() string { return r.handler.url + "/increment" }

// handlerCalls is how many calls the handler has answered since it started.
func (r *rig) handlerCalls(ctx context.Context) (calls int, err error) {
	err = newClient(r.handler.url, "").do(ctx, http.MethodGet, "/calls", nil, &calls)
	return calls, err
}

// expectCalls does work, and checks that the handler answered exactly want calls meanwhile.
func (r *rig) expectCalls(ctx context.Context, want int, work func() error) error {
	before, err := r.handlerCalls(ctx)
	if err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	after, err := r.handlerCalls(ctx)
	if err == nil && after-before != want {
		err = fmt.Errorf("the handler saw %d calls, not %d", after-before, want)
	}
	return err
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // It fails only when the caller has gone.
}
