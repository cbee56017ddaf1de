package store

import (
	"context"
	"path/filepath"

	"github.com/satay-go/satay/internal/journal"
)

// PeekOutline is [Store.Outline] for the SQLite store in dataDir, whether or not a service is using it. It changes
// nothing in the store, and keeps no service from starting.
func PeekOutline(ctx context.Context, dataDir, runID string) ([]journal.Event, error) {
	db, err := readSQLite(ctx, filepath.Join(dataDir, databaseFile))
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return (&Store{reader: db, dialect: sqlite{}}).Outline(ctx, runID)
}
