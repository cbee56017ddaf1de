package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// fairWait is how long a host must have had to answer before it is blamed for a connection that its caller gave up.
// It is less than the shortest lease, which is all the time that a join has.
const fairWait = 50 * time.Millisecond

// hosts are those of a database URL. pgx would try them from the first for every connection, so after a failover each
// would wait for the silent old primary, for longer than a probe or a short lease lasts.
type hosts struct {
	each []*pgx.ConnConfig
	// first is the index of the one that last worked or, if that has failed since, of the next.
	first atomic.Int64
}

func hostsOf(config *pgx.ConnConfig) *hosts {
	last := config.Copy()
	last.Fallbacks = nil
	h := &hosts{each: []*pgx.ConnConfig{last}}
	for _, f := range config.Fallbacks {
		if f.Host == last.Host && f.Port == last.Port { // The same host, with or without TLS.
			last.Fallbacks = append(last.Fallbacks, f)
			continue
		}
		last = config.Copy()
		last.Host, last.Port, last.TLSConfig, last.Fallbacks = f.Host, f.Port, f.TLSConfig, nil
		h.each = append(h.each, last)
	}
	return h
}

// connect tries each host once. dial may change the configuration that it is given.
func connect[Conn any](ctx context.Context, h *hosts, dial func(*pgx.ConnConfig) (Conn, error)) (none Conn, all error) {
	first, count := h.first.Load(), int64(len(h.each))
	for i := range count {
		at, began := (first+i)%count, time.Now()
		conn, err := dial(h.each[at].Copy())
		if err == nil {
			h.first.Store(at)
			return conn, nil
		}
		// While a node has no lease, all but its join give up at once. They would keep turning that back to a silent host.
		if ctx.Err() == nil || time.Since(began) >= fairWait {
			h.first.CompareAndSwap(at, (at+1)%count)
		}
		if all = errors.Join(all, err); ctx.Err() != nil {
			break
		}
	}
	return none, all
}

// connector makes a pool's connections.
type connector struct {
	hosts   *hosts
	options []stdlib.OptionOpenDB
}

func (connector) Driver() driver.Driver { return stdlib.GetDefaultDriver() }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	return connect(ctx, c.hosts, func(config *pgx.ConnConfig) (driver.Conn, error) {
		// A pooler in transaction mode hands the listener's notifications to any client, and pgx would keep them for ever.
		config.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {}
		return stdlib.GetConnector(*config, c.options...).Connect(ctx)
	})
}
