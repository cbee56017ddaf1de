package clock

import (
	"context"
	"log/slog"
	"time"
)

// Repeat does a duty again and again until ctx ends, and logs when it starts to fail.
func Repeat(ctx context.Context, log *slog.Logger, what string, pause time.Duration, duty func(context.Context) error) {
	for failing := false; ctx.Err() == nil; Rest(ctx, pause) {
		err := duty(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			log.Warn("could not "+what+", and will keep trying", "error", err)
		}
		failing = err != nil
	}
}

// Rest returns after a real time, or when ctx ends.
func Rest(ctx context.Context, pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
}
