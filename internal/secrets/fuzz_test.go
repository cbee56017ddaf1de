package secrets

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// FuzzFile checks that a secret is read the same in whichever way an editor has saved it.
func FuzzFile(f *testing.F) {
	for _, seed := range []string{"hunter2", " pä$$\r\n𝄞 ", "\xff\xfe\x00", ""} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "NAME")
	f.Fuzz(func(t *testing.T, secret string) {
		inUTF16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(secret)
		for _, saved := range []string{secret, "\uFEFF" + secret + "\r\n", inUTF16} {
			require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
			got, err := read(path)
			if utf8.ValidString(secret) && !strings.HasPrefix(secret, "\uFEFF") {
				require.NoError(t, err)
				require.Equal(t, strings.TrimSpace(secret), got)
			}
		}
	})
}

func TestASecretsFileMayHaveAMebibyte(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "NAME")
	require.NoError(t, os.WriteFile(path, bytes.Repeat([]byte("x"), 1<<20), 0o600))
	got, err := read(path)
	require.NoError(t, err)
	require.Len(t, got, 1<<20)
	require.NoError(t, os.Truncate(path, 1<<20+1))
	_, err = read(path)
	require.ErrorContains(t, err, "at most 1048576 bytes")
}
