package cli

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/server"
	"github.com/satay-go/satay/internal/views"
)

// printReply prints the reply that ask waits for. A failed handler and a timeout exit as they do for a run's result.
func printReply(
	ctx context.Context, out console, f format, timeout *server.Duration,
	ask func(context.Context) (json.RawMessage, error),
) error {
	if timeout != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(*timeout))
		defer cancel()
	}
	reply, err := ask(ctx)
	failed, handled := errors.AsType[*satay.HandlerFailedError](err)
	switch {
	case handled:
		if f.JSON {
			if err := printJSON(out.stdout, satay.EventReply{Error: failed.ReplyError}); err != nil {
				return err
			}
		}
		return &exitError{errors.New(views.Escape(failed.Error()) + dataLine(failed.Data)), exitRunFailed}
	case err != nil && ctx.Err() != nil:
		return &exitError{errors.New("stopped waiting for the reply; the event may still be handled"), exitRunNotEnded}
	case err != nil:
		return err
	case f.JSON:
		return printJSON(out.stdout, map[string]json.RawMessage{"reply": reply})
	}
	return printValue(out.stdout, reply)
}
