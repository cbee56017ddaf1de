// Package exhaustion spends a call's attempts on a host that never answers.
package exhaustion

import (
	"context"
	"embed"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/satay-go/satay/examples/internal/example"
)

//go:embed tasks.json *.js
var files embed.FS

// Example is this folder's entry in the demo.
var Example = example.Example{Files: files, Setup: setup}

func setup(env *example.Env) error {
	// The demo holds the port, so the attempts cannot reach some other program.
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	var connections atomic.Int64
	var accepting sync.WaitGroup
	accepting.Go(func() { hangUpOnEveryone(listener, &connections) })
	env.Closers = append(env.Closers, func() error {
		defer accepting.Wait()
		return listener.Close()
	})

	env.URLs["dead_host"] = "http://" + listener.Addr().String() + "/"
	env.Mux.Handle("GET /demo/exhaustion/connections", example.JSON(func(*http.Request) (map[string]int64, error) {
		return map[string]int64{"connections": connections.Load()}, nil
	}))
	return nil
}

func hangUpOnEveryone(listener net.Listener, connections *atomic.Int64) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		connections.Add(1)
		_ = conn.Close()
	}
}
