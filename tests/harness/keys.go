package harness

import (
	"bytes"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Keys gives the server an encryption key for each letter, in that order. With "" it has none.
func Keys(letters string) Option {
	var keys []string
	for _, letter := range []byte(letters) {
		keys = append(keys, base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{letter}, 32)))
	}
	return Env("SATAY_ENCRYPTION_KEYS=" + strings.Join(keys, ","))
}

// InheritedKeys gives the server the encryption keys of the tests' own environment, if that has any.
func InheritedKeys() Option {
	return Env("SATAY_ENCRYPTION_KEYS=" + os.Getenv("SATAY_ENCRYPTION_KEYS"))
}

// FilesWith lists the files under a folder that hold any of the texts. A file that is deleted meanwhile holds none.
func FilesWith(t testing.TB, dir string, texts ...string) (found []string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if os.IsNotExist(err) {
			return nil
		}
		for _, text := range texts {
			if bytes.Contains(data, []byte(text)) {
				found = append(found, path+" has "+text)
			}
		}
		return err
	}))
	return found
}
