// Package server reads the service's flags, wires its parts together, and starts and stops them.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/satay-go/satay/examples"
	"github.com/satay-go/satay/internal/api"
	"github.com/satay-go/satay/studio"
)

const (
	// readTimeout bounds the arrival of a request. The API extends it for as long as a body keeps coming.
	readTimeout = 10 * time.Second
	idleTimeout = 2 * time.Minute
	// finalRepliesTimeout is how long open requests get to be answered once the runs have stopped.
	finalRepliesTimeout = 2 * time.Second
)

// Main runs the service with the given command line until a stop signal, and returns the process's exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	var config Config
	parser := kong.Must(&config, append(ParserOptions(), kong.Name("server"), kong.Writers(stdout, stderr),
		kong.Description("Satay, a durable-workflow service."))...)
	if _, err := parser.Parse(args); err != nil {
		parser.Errorf("%v", err)
		return 2
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal then ends the process at once.
	if err := Run(ctx, &config, stdout, stderr); err != nil {
		parser.Errorf("%v", err)
		return 1
	}
	return 0
}

// Run serves until ctx ends, and then stops cleanly. It says where it listens on stdout, and logs to stderr.
func Run(ctx context.Context, c *Config, stdout, stderr io.Writer) (err error) {
	// Ctrl-C ends a "| tee" at once, and the next line of the log would kill the service in the middle of its grace.
	signal.Ignore(syscall.SIGPIPE)
	var p parts
	defer func() { err = errors.Join(err, p.close()) }()
	isNew := isMissing(c.DataDir)
	err = p.assemble(ctx, c, stderr)
	if isNew {
		p.hideFromGit(c.DataDir)
	}
	if err != nil {
		return err
	}
	var demo *examples.Demo
	if c.Demo {
		if demo, err = examples.Open(filepath.Join(c.DataDir, "demo")); err != nil {
			return fmt.Errorf("open the demo: %w", err)
		}
		p.closers = append(p.closers, demo.Close)
		p.Extra = map[string]http.Handler{"/demo/": demo.Handler()}
	}
	p.Pages = studio.Pages()
	handler, err := api.New(p.Options)
	if err != nil {
		return err
	}
	handler = p.Metrics.CountRequests(handler, routes())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Addr)
	if err != nil {
		return fmt.Errorf("%w; give another --addr if this one is in use", err)
	}

	base := baseURL(listener.Addr())
	p.Calls.SetPublicURL(cmp.Or(c.PublicURL, base))
	web := &http.Server{
		Handler: handler, ReadTimeout: readTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(p.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	scheduling, stopScheduling := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	background.Go(func() { failed <- web.Serve(listener) })
	defer func() {
		p.stop(context.WithoutCancel(ctx), web, time.Duration(c.ShutdownGrace))
		stopScheduling()
		background.Wait()
	}()
	defer p.keepAddress(ctx, c.DataDir, base)() // It is forgotten before the port is free for another program.

	background.Go(func() { p.Store.WatchLease(scheduling, p.Metrics.LeaseLost) })
	background.Go(func() { p.Cluster.Run(scheduling, time.Duration(c.NodeLease)) })
	background.Go(func() { p.Hooks.Run(scheduling) })
	if demo != nil {
		// The examples' URLs hold the port, so they are put right before any call that is due goes out.
		if err := demo.Register(ctx, base); err != nil {
			return fmt.Errorf("register the demo: %w", err)
		}
	}
	background.Go(func() { p.Scheduler.Run(scheduling) })
	tuneCollector()
	if !p.Store.Shared() {
		spareProcessor()
	}
	announce(stdout, c, base, p.token)
	if c.Ready != nil {
		c.Ready(base, p.token)
	}
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return fmt.Errorf("serve: %w", err)
	}
}

// stop takes no more connections, lets the attempts in flight finish, and then answers those who wait for a run.
func (p *parts) stop(ctx context.Context, web *http.Server, grace time.Duration) {
	p.Log.Info("stopping")
	answering, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var closing sync.WaitGroup
	closing.Go(func() {
		if web.Shutdown(answering) != nil {
			_ = web.Close() // Its listener is closed already, and that is all that this could report.
		}
	})
	draining, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	p.Driver.Drain(draining)
	defer time.AfterFunc(finalRepliesTimeout, giveUp).Stop()
	closing.Wait()
}

func baseURL(addr net.Addr) string {
	host, port, _ := net.SplitHostPort(addr.String())
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}
