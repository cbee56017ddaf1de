package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/jmoiron/sqlx"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum is stored beside a value that stays in its row. Neither database would notice that a value has changed.
func checksum(value []byte) int64 { return int64(crc32.Checksum(value, castagnoli)) }

// storedValue is a user's value as it was read, with what it must match.
type storedValue struct {
	Data []byte `db:"value"`
	// Hash is the SHA-256 of a blob, or the start of that of a workflow's source.
	Hash     sql.NullString `db:"hash"`
	Checksum sql.NullInt64  `db:"checksum"`
}

// eventValue selects a storedValue from an event or twin e and its blob b.
const eventValue = `coalesce(e.value, b.data) AS value, e.blob AS hash, e.checksum`

func (v *storedValue) intact() bool {
	switch {
	case v.Hash.Valid && v.Data == nil:
		return false
	case v.Hash.Valid:
		sum := sha256.Sum256(v.Data)
		return strings.HasPrefix(hex.EncodeToString(sum[:]), v.Hash.String)
	case v.Checksum.Valid:
		return checksum(v.Data) == v.Checksum.Int64
	}
	// Schema version 1 stored no checksum. JSON has no NUL byte, so a zeroed page still shows.
	return bytes.IndexByte(v.Data, 0) < 0
}

// valueKind says where values of one kind are. Its query selects a storedValue and its owner.
type valueKind struct{ query, key string }

var (
	eventValues = valueKind{
		`SELECT 'run ' || e.run_id AS owner, ` + eventValue + ` FROM events e LEFT JOIN blobs b ON b.hash = e.blob`,
		`e.run_id = ? AND e.seq = ?`,
	}
	twinValues = valueKind{
		`SELECT 'run ' || e.run_id AS owner, ` + eventValue + ` FROM twins e LEFT JOIN blobs b ON b.hash = e.blob`,
		`e.run_id = ? AND e.number = ?`,
	}
	blobValues = valueKind{`
		SELECT 'run ' || coalesce((SELECT min(run_id) FROM blob_refs WHERE hash = b.hash), '') AS owner,
			data AS value, hash, NULL AS checksum
		FROM blobs b`, `hash = ?`,
	}
	inboxValues = valueKind{`
		SELECT 'an unread event of the type ' || event_type AS owner, payload AS value, NULL AS hash, checksum
		FROM inbox`, `position = ?`,
	}
	cronValues = valueKind{
		`SELECT 'cron ' || name AS owner, input AS value, NULL AS hash, checksum FROM crons`, `name = ?`,
	}
	sourceValues = valueKind{`
		SELECT 'workflow ' || name AS owner, source AS value, ` + sourceHash + `, NULL AS checksum
		FROM workflow_versions`, `name = ? AND code_version = ?`,
	}
)

// sourceHash selects what follows "src:" in a code_version.
const sourceHash = `substr(code_version, 5) AS hash`

type ownedValue struct {
	Owner string `db:"owner"`
	storedValue
}

// value reads one value. It returns sql.ErrNoRows as it is. If the value is damaged, the store counts as damaged until
// the value is whole again or gone.
func (s *Store) value(ctx context.Context, kind valueKind, key ...any) ([]byte, error) {
	var v ownedValue
	if err := s.get(ctx, &v, kind.query+` WHERE `+kind.key, key...); err != nil {
		return nil, err
	}
	if v.intact() {
		return v.Data, nil
	}
	owner := v.Owner
	s.health.noteDamagedValue(owner, func(ctx context.Context) (mended bool) {
		var again ownedValue
		err := s.get(ctx, &again, kind.query+` WHERE `+kind.key, key...)
		return errors.Is(err, sql.ErrNoRows) || err == nil && again.intact()
	})
	return nil, damagedValue(owner)
}

// verified returns a value that was read with its row, or what reading it alone gives if it is not intact.
func (s *Store) verified(ctx context.Context, v *storedValue, kind valueKind, key ...any) ([]byte, error) {
	if v.intact() {
		return v.Data, nil
	}
	return s.value(ctx, kind, key...)
}

// withNullChecksums gives the tables of schema version 1 the column that they lack, for the query that follows it.
const withNullChecksums = `
	WITH events AS NOT MATERIALIZED (SELECT *, NULL AS checksum FROM main.events),
		twins AS NOT MATERIALIZED (SELECT *, NULL AS checksum FROM main.twins),
		inbox AS NOT MATERIALIZED (SELECT *, NULL AS checksum FROM main.inbox),
		crons AS NOT MATERIALIZED (SELECT *, NULL AS checksum FROM main.crons) `

// maxNamed bounds the owners of damaged values that an error names.
const maxNamed = 10

// checkValues reads every value of a SQLite store, and names the owners of those that are damaged. One that this
// release has not opened yet, as when it is backed up before an upgrade, has no checksums.
func checkValues(ctx context.Context, db *sqlx.DB, hasChecksums bool) error {
	// A blob is hashed once, not for each row that refers to it.
	const inRowOrMissing = ` WHERE b.hash IS NULL AND (e.blob IS NOT NULL OR e.value IS NOT NULL)`
	var owners []string
	named := map[string]bool{}
	for _, query := range []string{
		eventValues.query + inRowOrMissing, twinValues.query + inRowOrMissing, blobValues.query, inboxValues.query,
		cronValues.query, sourceValues.query,
	} {
		if !hasChecksums {
			query = withNullChecksums + query
		}
		err := eachValue(ctx, db, query, func(v *ownedValue) {
			if len(owners) < maxNamed && !named[v.Owner] && !v.intact() {
				named[v.Owner], owners = true, append(owners, fmt.Sprintf("%q", v.Owner))
			}
		})
		if err != nil {
			return err
		}
	}
	if len(owners) > 0 {
		return fmt.Errorf("the store is damaged: values are not what was stored, in %s", strings.Join(owners, ", "))
	}
	return nil
}

func eachValue(ctx context.Context, db *sqlx.DB, query string, visit func(*ownedValue)) error {
	rows, err := db.QueryxContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var v ownedValue
		if err := rows.StructScan(&v); err != nil {
			return err
		}
		visit(&v)
	}
	return rows.Err()
}
