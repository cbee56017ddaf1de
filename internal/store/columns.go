package store

import (
	"encoding/json"

	"github.com/satay-go/satay/internal/values"
)

// sealedColumn is a column that holds what is encrypted under a key. Each is listed in sealedColumns, or Reencrypt
// would leave it behind. Large values are in blob_pieces, whose rows are also named under the key.
type sealedColumn struct {
	table, name string
	form        storedForm
	// key is the table's primary key. row and number are SQL for those of the values.Place that its rows have.
	key         []string
	row, number string
	// only is a condition on the rows, or "". large says that one row may hold megabytes.
	only  string
	large bool
}

// storedForm is how a column's values are sealed.
type storedForm int

const (
	sealedBytes storedForm = iota // by Seal
	sealedText                    // by SealText
	sealedTextInBytes
)

var (
	journalEvents = &sealedColumn{table: "journal", name: "events", key: byStep, row: "run_id", number: "last_seq"}
	journalInline = &sealedColumn{table: "journal", name: "inline", key: byStep, row: "run_id", number: "last_seq"}
	twinData      = &sealedColumn{
		table: "twins", name: "data", key: []string{"run_id", "number"}, row: "run_id", number: "number",
	}
	inboxData = &sealedColumn{
		table: "inbox", name: "data", key: byPosition, row: "run_id || ' ' || event_type || ' ' || key",
		number: "received_at",
	}
	inboxStart   = &sealedColumn{table: "inbox", name: "start", key: byPosition, row: "start_id", large: true}
	cronData     = &sealedColumn{table: "crons", name: "data", key: byName, row: "name", large: true}
	workData     = &sealedColumn{table: "work", name: "data", form: sealedText, key: byItem, row: "run_id || ' ' || item"}
	workProgress = &sealedColumn{table: "work", name: "progress", key: byItem, row: "run_id || ' ' || item", large: true}

	runError          = textColumn("runs", "error", "run_id")
	runWarnings       = textColumn("runs", "warnings", "run_id")
	runPause          = textColumn("runs", "pause", "run_id")
	runFingerprint    = textColumn("runs", "fingerprint", "run_id")
	joinedFingerprint = textColumn("joined_starts", "fingerprint", "start_id")
	// A receipt's scope changes with its run's chain.
	receiptFingerprint = &sealedColumn{
		table: "receipts", name: "fingerprint", form: sealedText, key: []string{"scope", "key"}, row: "key",
		number: "received_at",
	}

	taskDefinition = textColumn("tasks", "definition", "name")
	hookDefinition = textColumn("hooks", "definition", "name")
	hookRefusal    = textColumn("hooks", "refusal", "name")
	workflowSource = &sealedColumn{
		table: "workflow_versions", name: "source", form: sealedTextInBytes, key: []string{"name", "code_version"},
		row: "name || ' ' || code_version", large: true,
	}
	secretSetting = &sealedColumn{
		table: "settings", name: "value", form: sealedText, key: byName, row: "name",
		only: `(name IN ('token', 'callback_key') OR name LIKE '` + echoPrefix + `%')`,
	}

	sealedColumns = []*sealedColumn{
		journalEvents, journalInline, twinData, inboxData, inboxStart, cronData, workData, workProgress, runError,
		runWarnings, runPause, runFingerprint, joinedFingerprint, receiptFingerprint, taskDefinition, hookDefinition,
		hookRefusal, workflowSource, secretSetting,
	}

	byStep, byItem     = []string{"run_id", "last_seq"}, []string{"run_id", "item"}
	byName, byPosition = []string{"name"}, []string{"position"}
)

func textColumn(table, name, key string) *sealedColumn {
	return &sealedColumn{table: table, name: name, form: sealedText, key: []string{key}, row: key}
}

// at gives the place of a row that has no number.
func (c *sealedColumn) at(row string) values.Place { return c.numbered(row, 0) }

func (c *sealedColumn) numbered(row string, number int64) values.Place {
	return values.Place{Table: c.table, Column: c.name, Row: row, Number: number}
}

func workPlace(runID, item string) values.Place { return workData.at(runID + " " + item) }

// reseal gives a value's stored form under the door's writing key, for the same place or another.
func (c *sealedColumn) reseal(door values.Door, from, to values.Place, stored []byte) ([]byte, error) {
	if c.form == sealedBytes {
		content, err := door.Open(from, stored)
		return door.Seal(to, content), err
	}
	text, err := door.OpenText(from, string(stored))
	return []byte(door.SealText(to, text)), err
}

// sealedOrNull seals text for its column, or gives NULL for "".
func sealedOrNull(door values.Door, at values.Place, text string) any {
	if text == "" {
		return nil
	}
	return door.SealText(at, text)
}

// sealedJSON is jsonColumn for a sealedColumn.
func sealedJSON(door values.Door, at values.Place, v any, empty bool) any {
	text, _ := jsonColumn(v, empty).(string)
	return sealedOrNull(door, at, text)
}

// fromSealedJSON is fromJSONColumn for a sealedColumn.
func fromSealedJSON(door values.Door, at values.Place, column []byte, v any) error {
	if column == nil {
		return nil
	}
	text, err := door.OpenText(at, string(column))
	if err != nil {
		return err
	}
	if err = fromJSONColumn([]byte(text), v); err != nil && !json.Valid([]byte(text)) {
		return values.ErrDamaged
	}
	return err
}
