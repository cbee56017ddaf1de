package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"

	"github.com/go-json-experiment/json/jsontext"
)

// Fingerprint is a digest of a JSON value that spacing, member order and string escapes do not change. Numbers count
// by their text, since comparing them as floats would confuse large integers.
func Fingerprint(value []byte) string {
	canonical := jsontext.Value(bytes.Clone(value))
	err := canonical.Format(
		jsontext.ReorderRawObjects(true),
		jsontext.PreserveRawStrings(false),
		jsontext.AllowDuplicateNames(true),
	)
	if err != nil {
		// A lone surrogate has no canonical form, so the strings of such a value count by their text too.
		canonical = bytes.Clone(value)
		_ = canonical.Format(jsontext.ReorderRawObjects(true), jsontext.PreserveRawStrings(true),
			jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	}
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:])
}
