package webhook

import (
	"cmp"
	"errors"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/satay-go/satay/internal/journal"
)

// The types of error of an attempt that was not sent because of a secret.
const (
	MissingSecretError = "MissingSecretError"
	InvalidSecretError = "InvalidSecretError"
)

// Secrets looks up a secret by its name without SATAY_SECRET_. If it is nil, there are none.
type Secrets func(name string) (string, bool)

// CheckReferences says why the ${secret:NAME} references in a header's value or a URL cannot be filled in.
func (s Secrets) CheckReferences(value string) error {
	_, failure := expand(value, s.forHeader)
	return plain(failure)
}

// CheckSigning says why a task cannot sign with this signing_secret. The error never quotes a secret.
func (s Secrets) CheckSigning(reference string) error {
	_, failure := s.signer(reference)
	return plain(failure)
}

// Whole gives the secret of a field that must be one ${secret:NAME} and nothing else. The error never quotes a secret.
func (s Secrets) Whole(reference string) (string, error) {
	secret, failure := s.only(reference)
	return secret, plain(failure)
}

// plain gives a failure's message as an error, or nil.
func plain(failure *journal.Error) error {
	if failure == nil {
		return nil
	}
	return errors.New(failure.Message)
}

// within says in which of a task's fields a failure lies, if there is one.
func within(field string, failure *journal.Error) *journal.Error {
	if failure == nil {
		return nil
	}
	return journal.Errorf(failure.Type, "%s: %s", field, failure.Message)
}

// expand replaces each reference in text by what get gives, and reports the first failure.
func expand(text string, get func(name string) (string, *journal.Error)) (expanded string, first *journal.Error) {
	expanded = journal.ExpandSecrets(text, func(name string) string {
		secret, failure := get(name)
		first = cmp.Or(first, failure)
		return secret
	})
	return expanded, first
}

// secretNames lists the names in the ${secret:NAME} references of a text.
func secretNames(value string) []string {
	var names []string
	journal.ExpandSecrets(value, func(name string) string {
		names = append(names, name)
		return ""
	})
	return names
}

func (s Secrets) get(name string) (secret string, failure *journal.Error) {
	if s != nil {
		secret, _ = s(name)
	}
	// A secret that was read from a file often ends in a line break.
	if secret = strings.TrimSpace(secret); secret == "" {
		return "", journal.Errorf(MissingSecretError,
			"%s%s is unset or empty; set it in the service's environment and restart, or write the file %[2]s in --secrets-dir",
			journal.SecretPrefix, name)
	}
	return secret, nil
}

func (s Secrets) forHeader(name string) (string, *journal.Error) {
	secret, failure := s.get(name)
	if !httpguts.ValidHeaderFieldValue(secret) {
		return "", journal.Errorf(InvalidSecretError,
			"%s%s holds a line break or another control character; correct it", journal.SecretPrefix, name)
	}
	return secret, failure
}

// only gives the secret of a field that must be one reference and nothing else.
func (s Secrets) only(reference string) (string, *journal.Error) {
	names := secretNames(reference)
	if len(names) != 1 || journal.WithoutSecrets(reference) != "" {
		return "", journal.Errorf(InvalidSecretError,
			"write it as one ${secret:NAME}, and set %sNAME in the service's environment", journal.SecretPrefix)
	}
	return s.get(names[0])
}

func (s Secrets) signer(reference string) (Signer, *journal.Error) {
	secrets, failure := s.only(reference)
	if failure != nil {
		return nil, failure
	}
	signer, err := NewSigner(secrets)
	if err != nil {
		return nil, journal.Errorf(InvalidSecretError, "in %s%s, %v", journal.SecretPrefix, secretNames(reference)[0], err)
	}
	return signer, nil
}
