package cli

import (
	"context"

	"github.com/satay-go/satay/internal/server"
)

type serve struct{ server.Config }

func (c *serve) Run(ctx context.Context, out console) error {
	return server.Run(ctx, &c.Config, out.stdout, out.stderr)
}
