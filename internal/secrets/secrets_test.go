package secrets

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestASecretFollowsItsFile(t *testing.T) {
	t.Setenv("SATAY_SECRET_PAY", "from the variable")
	dir, log := t.TempDir(), new(strings.Builder)
	file := filepath.Join(dir, "PAY")
	source, err := Open(dir, slog.New(slog.NewTextHandler(log, nil)))
	require.NoError(t, err)
	value := func() string { text, _ := source.Lookup("PAY"); return text }
	write := func(text string) { require.NoError(t, os.WriteFile(file, []byte(text), 0o600)) }

	require.Equal(t, "from the variable", value())
	for text, want := range map[string]string{
		"one\n": "one", "two\r\n": "two", "\uFEFFthree": "three", "\xFF\xFEf\x00o\x00u\x00r\x00\r\x00\n\x00": "four",
	} {
		write(text)
		require.Equal(t, want, value())
	}

	// A reader never sees the gap while a shell or an editor replaces the file.
	source.replaceTime = time.Minute
	for _, begin := range []func(){func() { write("") }, func() { require.NoError(t, os.Remove(file)) }} {
		begin()
		got := make(chan string)
		go func() { got <- value() }()
		select {
		case early := <-got:
			t.Fatalf("got %q from a file that is being replaced", early)
		case <-time.After(5 * replacePoll):
		}
		write("new")
		require.Equal(t, "new", <-got)
	}

	source.replaceTime = replacePoll
	write("")
	require.Empty(t, value())
	source.replaceTime = time.Hour // It is waited for only once.
	require.Empty(t, value())
	require.NoError(t, os.Remove(file))
	require.Equal(t, "from the variable", value())

	require.NoError(t, os.Mkdir(file, 0o700))
	require.Empty(t, value()+value())
	require.Equal(t, 1, strings.Count(log.String(), "is not a plain file"))
}

func TestTheFolderMustExist(t *testing.T) {
	_, err := Open(filepath.Join(t.TempDir(), "missing"), nil)
	require.ErrorContains(t, err, "--secrets-dir must be a folder")
}
