package webhook

import (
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

// CheckReferences says why the ${secret:NAME} references in a header's value cannot be filled in.
func (s Secrets) CheckReferences(value string) error {
	for _, name := range secretNames(value) {
		if _, failure := s.forHeader(name); failure != nil {
			return errors.New(failure.Message)
		}
	}
	return nil
}

// CheckSigning says why a task cannot sign with this signing_secret. The error never quotes a secret.
func (s Secrets) CheckSigning(reference string) error {
	if _, failure := s.signer(reference); failure != nil {
		return errors.New(failure.Message)
	}
	return nil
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

func (s Secrets) signer(reference string) (Signer, *journal.Error) {
	names := secretNames(reference)
	if len(names) != 1 || journal.WithoutSecrets(reference) != "" {
		return nil, journal.Errorf(InvalidSecretError,
			"write it as one ${secret:NAME}, and set %sNAME in the service's environment", journal.SecretPrefix)
	}
	secrets, failure := s.get(names[0])
	if failure != nil {
		return nil, failure
	}
	signer, err := NewSigner(secrets)
	if err != nil {
		return nil, journal.Errorf(InvalidSecretError, "in %s%s, %v", journal.SecretPrefix, names[0], err)
	}
	return signer, nil
}
