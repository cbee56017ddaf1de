package server

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/satay-go/satay/internal/api"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/webhook"
)

// minListedBytes is the length below which one of a list may well be a piece of a token that holds a comma.
const minListedBytes = 16

// tokenList is a flag's value: tokens and ${secret:NAME} references, with commas between them.
type tokenList struct {
	flag    string
	role    api.Role
	entries []string
}

func (c *Config) tokenLists() []tokenList {
	return []tokenList{
		{"--token", api.RoleAdmin, splitTokens(c.Token)},
		{"--run-token", api.RoleRun, splitTokens(c.RunToken)},
		{"--read-token", api.RoleRead, splitTokens(c.ReadToken)},
	}
}

func splitTokens(list string) []string {
	if list == "" {
		return nil
	}
	entries := strings.Split(list, ",")
	for i := 0; i < len(entries) && len(entries) > 1; i++ {
		entries[i] = strings.Trim(entries[i], " ")
	}
	return slices.DeleteFunc(entries, func(entry string) bool { return entry == "" })
}

// FirstToken is the one of a list that a client sends.
func FirstToken(list string) string {
	if entries := splitTokens(list); len(entries) > 0 {
		return entries[0]
	}
	return ""
}

// current gives the list's tokens as they are now, and says what is wrong with those that it leaves out. A secret
// holds a list too, on one line or several, and may have lines of comment.
func (l tokenList) current(secret webhook.Secrets) (tokens []string, err error) {
	for _, entry := range l.entries {
		name, isReference := strings.CutPrefix(entry, "${secret:")
		if !isReference {
			tokens = append(tokens, entry)
			continue
		}
		name = strings.TrimSuffix(name, "}")
		text, _ := secret(name)
		before := len(tokens)
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") {
				continue
			}
			for _, token := range splitTokens(line) {
				if fault := tokenFault(token); fault != "" {
					err = fmt.Errorf("%s: a token in the secret %s %s; write one on each line", l.flag, name, fault)
				} else {
					tokens = append(tokens, token)
				}
			}
		}
		if len(tokens) == before && err == nil {
			err = fmt.Errorf("%s: the secret %s holds no token; write the file %[2]s in --secrets-dir", l.flag, name)
		}
	}
	return tokens, err
}

// checkTokens refuses a token that no request could carry, and one whose rights would not be what its flag says.
func (c *Config) checkTokens() error {
	if c.open() && c.RunToken+c.ReadToken != "" {
		return errors.New("--run-token and --read-token would limit nobody with --no-auth or --demo; give only one kind")
	}
	for _, list := range c.tokenLists() {
		for _, entry := range list.entries {
			if fault := tokenFault(entry); fault != "" {
				return fmt.Errorf("%s %s; it must be printable ASCII without spaces", list.flag, fault)
			}
			if len(list.entries) > 1 && len(entry) < minListedBytes && !journal.MentionsSecret(entry) {
				return fmt.Errorf("%s is a list, as it has a comma, and one of its tokens is short enough to guess; "+
					"give each at least %d characters, and no comma", list.flag, minListedBytes)
			}
			// A mistyped reference must not become a token that anyone could guess.
			if journal.MentionsSecret(entry) && (journal.WithoutSecrets(entry) != "" || strings.Count(entry, "$") > 1) {
				return fmt.Errorf("%s: write a secret as ${secret:NAME}, where NAME is letters, digits and _", list.flag)
			}
		}
	}
	return checkDistinct(c.tokenLists())
}

func checkDistinct(lists []tokenList) error {
	flagOf := map[string]string{}
	for _, list := range lists {
		for _, token := range list.entries {
			if other, taken := flagOf[token]; taken && other != list.flag {
				return fmt.Errorf("%s and %s must differ; give each a token of its own", other, list.flag)
			}
			flagOf[token] = list.flag
		}
	}
	return nil
}

// admitTokens has the API admit the tokens of the flags, and made for the admin if --token gives none.
func (p *parts) admitTokens(c *Config, made string, secret webhook.Secrets) error {
	lists := c.tokenLists()
	if made != "" {
		lists[0].entries = []string{made}
	}
	atStart, byRole := slices.Clone(lists), map[api.Role]tokenList{}
	for i, list := range lists {
		tokens, err := list.current(secret)
		if err != nil {
			return err
		}
		atStart[i].entries, byRole[list.role] = tokens, list
	}
	if admin := atStart[0].entries; len(admin) > 0 {
		p.token = admin[0]
	} else if !c.open() {
		return errors.New("--token holds no token")
	}
	p.Tokens = func(role api.Role) []string {
		tokens, _ := byRole[role].current(secret) // A mistake in a file must not shut out its other tokens.
		return tokens
	}
	return checkDistinct(atStart)
}
