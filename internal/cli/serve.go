package cli

import (
	"context"

	"github.com/satay-go/satay/internal/server"
)

type serve struct{ server.Config }

func (c *serve) Help() string {
	return "A flag wins over its variable, and an empty variable counts as unset. Write a size as 16MiB, a duration as " +
		"20s or as seconds, and a list with commas. A switch also takes on or off. SATAY_SECRET_NAME holds the secret " +
		"NAME, HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose a proxy for attempts, and OTEL_* variables export traces."
}

func (c *serve) Run(ctx context.Context, out console) error {
	return server.Run(ctx, &c.Config, out.stdout, out.stderr)
}
