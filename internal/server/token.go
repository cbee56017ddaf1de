package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// tokenFile is where, in the data directory, a token that the service made is kept.
const tokenFile = "token"

// checkTokens refuses a token that no request could carry, and one whose rights would not be what its flag says.
func (c *Config) checkTokens() error {
	if c.open() && c.RunToken+c.ReadToken != "" {
		return errors.New("--run-token and --read-token would limit nobody with --no-auth or --demo; give only one kind")
	}
	flagOf := map[string]string{}
	for _, given := range []struct{ flag, token string }{
		{"--token", c.Token}, {"--run-token", c.RunToken}, {"--read-token", c.ReadToken},
	} {
		if strings.ContainsFunc(given.token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return fmt.Errorf("%s must be printable ASCII without spaces", given.flag)
		}
		if other, taken := flagOf[given.token]; taken && given.token != "" {
			return fmt.Errorf("%s and %s must differ; give each a token of its own", other, given.flag)
		}
		flagOf[given.token] = given.flag
	}
	return nil
}

// adminToken returns the token that the API asks for, or "" if it asks for none.
func (p *parts) adminToken(ctx context.Context, c *Config) (string, error) {
	if c.open() {
		return "", nil
	}
	if c.Token != "" {
		return c.Token, nil
	}
	kept, err := KeptToken(c.DataDir)
	if err != nil {
		return "", err
	}
	token := cmp.Or(kept, rand.Text())
	if p.Store.Shared() {
		if token, err = p.Store.Agree(ctx, "token", token); err != nil {
			return "", err
		}
	}
	if token != kept {
		err = keepToken(c.DataDir, token)
	}
	if err != nil && p.Store.Shared() {
		// The database has it, and a node may well have no disk to write to.
		p.Log.Warn("could not keep a copy of the admin token in the data directory", "error", err)
		return token, nil
	}
	return token, err
}

// KeptToken returns the token in a data directory, or "" if there is none. A crash between making the file and
// writing it leaves none.
func KeptToken(dataDir string) (string, error) {
	kept, err := os.ReadFile(filepath.Join(dataDir, tokenFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read the token: %w", err)
	}
	return strings.TrimSpace(string(kept)), nil
}

func keepToken(dataDir, token string) error {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return fmt.Errorf("make the data directory: %w", err)
	}
	file, err := os.OpenFile(filepath.Join(dataDir, tokenFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err == nil {
		_, err = file.WriteString(token + "\n")
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("keep the token: %w", err)
	}
	return nil
}
