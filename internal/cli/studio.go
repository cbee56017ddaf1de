package cli

import (
	"context"
	"fmt"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/server"
)

type studio struct {
	Swagger bool `env:"-" help:"Print the link to Swagger UI instead."`
	connection
}

func (c *studio) Help() string {
	return "The link holds the token, so whoever opens it has that token's rights."
}

func (c *studio) Run(ctx context.Context, out console) error {
	service, err := c.find()
	if err != nil {
		return err
	}
	client, err := service.client()
	if err != nil {
		return err
	}
	// A link that would not sign its reader in is better refused here, with the cause.
	_, err = satay.Resend(ctx, client, func(ctx context.Context) ([]byte, error) {
		return satay.Read(client.API.GetAccess(ctx))
	})
	if err != nil {
		return err
	}
	links := server.LinksOf(service.address, service.token)
	link := links.Studio
	if c.Swagger {
		link = links.SwaggerUI
	}
	_, err = fmt.Fprintln(out.stdout, link)
	return err
}
