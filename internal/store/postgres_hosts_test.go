package store

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

func TestAHostIsPassedOverForItsSilenceAndNotForACallerThatGaveUpAtOnce(t *testing.T) {
	config, err := postgresConfig("postgres://silent,primary/satay")
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		h := hostsOf(config)
		within := func(patience time.Duration) string {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			host, _ := connect(ctx, h, func(c *pgx.ConnConfig) (string, error) {
				if c.Host == "silent" {
					<-ctx.Done()
				}
				return c.Host, ctx.Err()
			})
			return host
		}
		require.Empty(t, within(time.Second))
		require.Empty(t, within(0))
		require.Equal(t, "primary", within(time.Second))
	})
}
