package scheduler

import (
	"context"
	"time"
)

// repeat does a duty again and again until ctx ends, and logs when it starts to fail.
func (o *Options) repeat(ctx context.Context, what string, pause time.Duration, duty func(context.Context) error) {
	for failing := false; ctx.Err() == nil; rest(ctx, pause) {
		err := duty(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			o.Log.Warn("could not "+what+", and will keep trying", "error", err)
		}
		failing = err != nil
	}
}

// rest returns after a time, or when ctx ends.
func rest(ctx context.Context, pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
}
