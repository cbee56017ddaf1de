package cli

import (
	"context"
	"fmt"
	"time"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/server"
	"github.com/satay-go/satay/internal/views"
)

type runsToken struct {
	RunID  string          `arg:"" name:"run" help:"The run's id."`
	TTL    server.Duration `default:"1h" placeholder:"TIME" help:"How long the token holds."`
	Events []string        `name:"event" sep:"none" placeholder:"TYPE" help:"An event type that it may send. Repeatable."`
	remote
}

func (c *runsToken) Run(ctx context.Context, out console) error {
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	request := satay.FeedTokenRequest{TTL: new(time.Duration(c.TTL).Seconds()), Events: &c.Events}
	made, err := client.FeedToken(ctx, c.RunID, request)
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(out.stdout, made)
	}
	_, err = fmt.Fprintln(out.stdout, views.Escape(made.Token))
	return err
}
