package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestADotenvFileGivesEachValueAsItWasMeant(t *testing.T) {
	path := filepath.Join(t.TempDir(), dotenvFile)
	load := func(text string) (string, error) {
		t.Setenv("DOTENV_A", "")
		t.Setenv("DOTENV_B", "")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := loadDotenv(path)
		return os.Getenv("DOTENV_A"), err
	}
	for text, want := range map[string]string{
		"\uFEFFDOTENV_A=one\r\n":                "one",
		"# note\nexport DOTENV_A = two # note":  "two",
		"# note\rDOTENV_A=three\r":              "three",
		"DOTENV_A=pa$S1#x=":                     "pa$S1#x=",
		"DOTENV_B=b\nDOTENV_A=\"${DOTENV_B}$\"": "b$",
		"DOTENV_A=\"-----\r\nkey\\n-----\"":     "-----\nkey\n-----",
	} {
		got, err := load(text)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for _, text := range []string{"DOTENV_A=\"hunter2\n", "DOTENV_A=1\nhunter2", "=hunter2"} {
		_, err := load(text)
		require.ErrorContains(t, err, path)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
