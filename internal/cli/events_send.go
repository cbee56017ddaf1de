package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/server"
	"github.com/satay-go/satay/internal/views"
)

//nolint:lll // A tag cannot be wrapped.
type eventsSend struct {
	Type           string           `arg:"" help:"The event's type."`
	To             *string          `name:"run" placeholder:"ID" help:"The run to send it to. Unset, whichever waits for it first."`
	Key            *string          `placeholder:"KEY" help:"The key that the wait names."`
	ForWait        *string          `placeholder:"IDENTITY" help:"Answer only this wait of the run, as its tree names it. If that is over, nothing is stored."`
	Payload        *string          `xor:"payload" placeholder:"JSON" help:"The payload."`
	PayloadFile    *string          `xor:"payload" placeholder:"FILE" predictor:"file" help:"A JSON file with the payload, or - for stdin."`
	TTL            *seconds         `name:"ttl" placeholder:"DURATION" help:"Drop it if it is still unread by then, as in 10m. With 0, it is kept only if something waits now."`
	IdempotencyKey string           `placeholder:"KEY" help:"Make the command safe to repeat: the event is stored once."`
	Reply          bool             `help:"Wait for the event's handler, and print its reply."`
	Timeout        *server.Duration `placeholder:"TIME" help:"Wait for the reply no longer than this. The event stays."`
	remote
}

func (c *eventsSend) Validate() error {
	if c.Reply && c.To == nil {
		return errors.New("--reply needs --run")
	}
	if c.ForWait != nil && (c.To == nil || c.TTL != nil) {
		return errors.New("--for-wait needs --run, and takes no --ttl")
	}
	if !c.Reply && c.Timeout != nil {
		return errors.New("--timeout needs --reply")
	}
	return nil
}

func (c *eventsSend) Run(ctx context.Context, out console) error {
	payload, err := readValue(ctx, "--payload", c.Payload, c.PayloadFile)
	if err != nil {
		return err
	}
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	event, key := satay.SendEventRequest{EventType: c.Type, Key: c.Key, Payload: payload}, c.IdempotencyKey
	event.TTL, event.ForWait = (*float64)(c.TTL), c.ForWait
	if c.Reply {
		return printReply(ctx, out, c.format, c.Timeout, func(ctx context.Context) (json.RawMessage, error) {
			return client.Ask(ctx, *c.To, event, key)
		})
	}
	var receipt *satay.EventReceipt
	if c.To != nil {
		receipt, err = client.SendTo(ctx, *c.To, event, key)
	} else {
		receipt, err = client.Send(ctx, event, key)
	}
	switch {
	case err != nil:
		return unsure(err, key != "")
	case c.JSON:
		return printJSON(out.stdout, receipt)
	case receipt.Repeated:
		_, err = fmt.Fprintln(out.stdout, "The event was already stored under this idempotency key.")
	case receipt.RunID != nil:
		_, err = fmt.Fprintf(out.stdout, "The event is stored for run %s.\n", views.Escape(*receipt.RunID))
	default:
		_, err = fmt.Fprintln(out.stdout, "The event is stored for whichever run waits for it first.")
	}
	return err
}
