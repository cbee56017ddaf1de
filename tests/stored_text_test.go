package tests

import (
	"bytes"
	"database/sql"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/values"
)

// tablesWith lists the tables that hold a text in any column. It looks inside sealed columns, which may be compressed,
// and at each blob as a whole.
func tablesWith(t *testing.T, driver, url, text string) (found []string) {
	t.Helper()
	db, err := sql.Open(driver, url)
	require.NoError(t, err)
	defer db.Close()
	listTables := `SELECT name FROM sqlite_schema WHERE type = 'table'`
	if driver == "pgx" {
		listTables = `SELECT tablename FROM pg_tables WHERE schemaname = 'public'`
	}
	for _, row := range allRows(t, db, listTables) {
		table := string(row[0])
		cells := slices.Concat(allRows(t, db, `SELECT * FROM `+table)...)
		if table == "blob_pieces" {
			cells = append(cells, wholeBlobs(t, db)...)
		}
		if slices.ContainsFunc(cells, func(cell []byte) bool { return holds(cell, text) }) {
			found = append(found, table)
		}
	}
	return found
}

func holds(cell []byte, text string) bool {
	if bytes.Contains(cell, []byte(text)) {
		return true
	}
	content, err := values.Door{}.Open(values.Place{}, cell)
	return err == nil && holds(content, text)
}

func wholeBlobs(t *testing.T, db *sql.DB) (blobs [][]byte) {
	t.Helper()
	for _, piece := range allRows(t, db, `SELECT number, data FROM blob_pieces ORDER BY hash, number`) {
		if string(piece[0]) == "0" {
			blobs = append(blobs, nil)
		}
		var err error
		blobs[len(blobs)-1], err = values.Door{}.AppendPiece("", blobs[len(blobs)-1], piece[1])
		require.NoError(t, err)
	}
	return blobs
}

// allRows gives the cells of a query's rows.
func allRows(t *testing.T, db *sql.DB, query string, args ...any) (all [][][]byte) {
	t.Helper()
	rows, err := db.Query(query, args...)
	require.NoError(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	require.NoError(t, err)
	for rows.Next() {
		cells, into := make([][]byte, len(columns)), make([]any, len(columns))
		for i := range cells {
			into[i] = &cells[i]
		}
		require.NoError(t, rows.Scan(into...))
		all = append(all, cells)
	}
	require.NoError(t, rows.Err())
	return all
}

// editStoredEvent changes an event in a SQLite store, as only a newer release would. edit is given its fields by their
// numbers.
func editStoredEvent(t *testing.T, db *sql.DB, runID string, seq int, edit func(map[int]any)) (undo func()) {
	t.Helper()
	row := allRows(t, db, `
		SELECT rowid, events, ?2 - first_seq FROM journal WHERE run_id = ?1 AND ?2 BETWEEN first_seq AND last_seq`,
		runID, seq)[0]
	put := func(sealed []byte) {
		_, err := db.Exec(`UPDATE journal SET events = ? WHERE rowid = ?`, sealed, string(row[0]))
		require.NoError(t, err)
	}
	var events []map[int]any
	require.NoError(t, values.Door{}.OpenRecord(values.Place{}, row[1], &events))
	index, err := strconv.Atoi(string(row[2]))
	require.NoError(t, err)
	edit(events[index])
	sealed, err := values.Door{}.SealRecord(values.Place{}, events)
	require.NoError(t, err)
	put(sealed)
	return func() { put(row[1]) }
}
