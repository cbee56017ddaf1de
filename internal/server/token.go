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
	"regexp"
	"strings"
	"unicode"
)

// tokenFile is where, in the data directory, a token that the service made is kept.
const tokenFile = "token"

// madeToken matches the tokens that rand.Text makes, and so tells them from one that the operator put in the file.
var madeToken = regexp.MustCompile(`^[A-Z2-7]{26}$`)

// tokenFault says what keeps a text from being the token that its writer meant, or "" if nothing does.
func tokenFault(token string) string {
	switch {
	case strings.HasPrefix(token, "\uFEFF"):
		return "begins with a byte-order mark"
	case strings.HasPrefix(token, "\xFF\xFE"), strings.HasPrefix(token, "\xFE\xFF"):
		return "is UTF-16, with a byte-order mark"
	case strings.Contains(token, "\x00"):
		return "has NUL bytes, as UTF-16 does"
	case strings.ContainsAny(token, "\r\n"):
		return "has a line break or a carriage return"
	case strings.ContainsFunc(token, unicode.IsSpace):
		return "has a space"
	case strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }):
		return "has a character that is not printable ASCII"
	case strings.HasPrefix(token, "SATAY_TOKEN="):
		return "begins with SATAY_TOKEN="
	case len(token) > 1 && strings.ContainsAny(token[:1], "\"'`") && token[0] == token[len(token)-1]:
		return "is in quotes"
	}
	return ""
}

// ownToken returns the admin token of the data directory or the database, or "" if the flags leave no need for one.
func (p *parts) ownToken(ctx context.Context, c *Config) (string, error) {
	if c.open() || c.Token != "" {
		return "", nil
	}
	kept, err := KeptToken(c.DataDir)
	if err != nil {
		return "", err
	}
	token := cmp.Or(kept, rand.Text())
	if p.Store.Shared() {
		if token, err = p.Store.GetOrInitSetting(ctx, "token", token); err != nil {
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
// writing it leaves none. Programs send the file's text as it is, so a file that holds more than a token is an error.
func KeptToken(dataDir string) (string, error) {
	path := filepath.Join(dataDir, tokenFile)
	kept, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read the token: %w", err)
	}
	token := strings.TrimSpace(string(kept))
	if fault := tokenFault(token); fault != "" {
		return "", fmt.Errorf("the token in %s %s; save the file as plain ASCII, with the token alone on one line",
			path, fault)
	}
	return token, nil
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
