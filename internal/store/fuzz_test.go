package store_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/store"
)

// FuzzDatabaseURL checks that no error can show a password, however it is written. Either the URL is refused without
// it, or no part of it is taken for the user, host, port or database, which the errors of connecting name.
func FuzzDatabaseURL(f *testing.F) {
	if onPostgres {
		f.Skip("it uses no database, so one round is enough")
	}
	for _, seed := range []string{"", "p%40", "12/", "12?", "12#", "%zz", "a@", "a@b/", "a@b,", "a@b?", "[", "\x00"} {
		f.Add(seed)
	}
	// Nothing tells such a password from a URL's own options, some of which name files to read.
	likeOptions := regexp.MustCompile(`(?s)\?.*=|&`)
	f.Fuzz(func(t *testing.T, start string) {
		if likeOptions.MatchString(start) {
			t.Skip()
		}
		const end = "hunter2"
		for _, url := range []string{
			"postgres://ann:" + start + end + "@db.invalid:6432/satay",
			"postgresql://ann:" + start + end + "@db.invalid:6432/satay?sslmode=disable",
			"postgres://ann@db.invalid:6432/satay?password=" + start + end,
			"postgres://db.invalid:6432?user=ann&dbname=satay&password=" + start + end,
		} {
			config, err := store.PostgresConfig(url)
			if err != nil {
				require.NotEmpty(t, start, "a plain password is refused in %s", url)
				require.NotContains(t, err.Error(), end)
				continue
			}
			require.Equal(t, []any{"ann", "db.invalid", uint16(6432), "satay"},
				[]any{config.User, config.Host, config.Port, config.Database}, url)
		}
	})
}
