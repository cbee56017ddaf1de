package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/satay-go/satay/internal/values"
)

// How many rows one transaction of Reencrypt rewrites.
const (
	rewrittenRows      = 256
	rewrittenLargeRows = 4
)

// staleValue is a value under an old key, or under none.
type staleValue struct {
	key    []any
	at     values.Place
	stored []byte
}

// rewriteColumn passes over a column until one query finds nothing left, as a row may move behind a pass.
func (r *reencryption) rewriteColumn(ctx context.Context, c *sealedColumn) error {
	for found := 1; found > 0; {
		found = 0
		for after := []any(nil); ; {
			stale, err := r.staleValues(ctx, c, after)
			if err != nil {
				return err
			} else if len(stale) == 0 {
				break
			}
			rewritten, err := r.rewriteValues(ctx, c, stale)
			if err != nil {
				return err
			}
			found, after = found+rewritten, stale[len(stale)-1].key
		}
	}
	return nil
}

// argument gives stored bytes in the type of the column.
func (c *sealedColumn) argument(stored []byte) any {
	if c.form == sealedText {
		return string(stored)
	}
	return stored
}

// hasKey is a condition that compares a row's key with arguments.
func (c *sealedColumn) hasKey(operator string) string {
	return "(" + strings.Join(c.key, ", ") + ") " + operator + " (?" + strings.Repeat(", ?", len(c.key)-1) + ")"
}

func (r *reencryption) staleValues(ctx context.Context, c *sealedColumn, after []any) (stale []staleValue, err error) {
	header, limit, key := r.door().Header(), rewrittenRows, strings.Join(c.key, ", ")
	if c.form != sealedBytes {
		header = []byte(r.door().TextHeader())
	}
	if c.large {
		limit = rewrittenLargeRows
	}
	condition := fmt.Sprintf(`%s AND substr(%s, 1, %d) <> ?`, cmp.Or(c.only, "TRUE"), c.name, len(header))
	if after != nil {
		condition += ` AND ` + c.hasKey(">")
	}
	query := fmt.Sprintf(`SELECT %s, %s, %s, %s FROM %s WHERE %s ORDER BY %[1]s LIMIT %[7]d`,
		key, c.row, cmp.Or(c.number, "0"), c.name, c.table, condition, limit)
	rows, err := r.reader.QueryContext(ctx, r.dialect.bind(query), append([]any{c.argument(header)}, after...)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		v := staleValue{key: make([]any, len(c.key)), at: c.at("")}
		var fields []any
		for i := range v.key {
			fields = append(fields, &v.key[i])
		}
		if err := rows.Scan(append(fields, &v.at.Row, &v.at.Number, &v.stored)...); err != nil {
			return nil, err
		}
		stale = append(stale, v)
	}
	return stale, rows.Err()
}

// rewriteValues returns how many of the values were not damaged. It leaves a row that has changed or moved meanwhile.
func (r *reencryption) rewriteValues(ctx context.Context, c *sealedColumn, stale []staleValue) (int, error) {
	var updates [][]any
	for _, v := range stale {
		sealed, err := c.reseal(r.door(), v.at, v.at, v.stored)
		if errors.Is(err, values.ErrDamaged) {
			r.noteDamaged(fmt.Sprintf("%s.%s of %q", c.table, c.name, v.at.Row))
			continue
		} else if err != nil {
			return 0, err
		}
		updates = append(updates, append([]any{c.argument(sealed), c.argument(v.stored), v.at.Row}, v.key...))
	}
	query := fmt.Sprintf(`UPDATE %s SET %s = ? WHERE %[2]s = ? AND %s = ? AND %s`, c.table, c.name, c.row, c.hasKey("="))
	r.Values += int64(len(updates))
	return len(updates), r.commit(ctx, func(t *tx) error {
		for _, args := range updates {
			t.queue(query, args...)
		}
		return nil
	})
}

// renameEchoes stores each digest of an echoed secret again, since its setting is named under the key too.
func (r *reencryption) renameEchoes(ctx context.Context) error {
	digests, err := r.echoedSecrets(ctx)
	if err != nil {
		return err
	}
	return r.commit(ctx, func(t *tx) error {
		for name, digest := range digests {
			if name != echoPrefix+t.door.Name(digest) {
				t.addEchoedSecret(digest)
				t.queue(`DELETE FROM settings WHERE name = ?`, name)
			}
		}
		return nil
	})
}
