package cli

import (
	"context"
	"os/signal"
	"syscall"

	"github.com/satay-go/satay/internal/server"
)

type serve struct{ server.Config }

func (c *serve) Run(ctx context.Context, out console) error {
	return runService(ctx, &c.Config, out)
}

// runService outlives whatever reads its output. Ctrl-C ends a "| tee" at once, and the next line of the log would
// otherwise kill the service in the middle of its grace.
func runService(ctx context.Context, config *server.Config, out console) error {
	signal.Ignore(syscall.SIGPIPE)
	return server.Run(ctx, config, out.stdout, out.stderr)
}
