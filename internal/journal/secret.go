package journal

import (
	"regexp"
	"strings"
)

// SecretPrefix goes before a secret's name to give the environment variable that holds it.
const SecretPrefix = "SATAY_SECRET_"

var secretReference = regexp.MustCompile(`\$\{secret:[A-Za-z0-9_]{1,128}\}`)

// ExpandSecrets replaces each ${secret:NAME} in text by what resolve gives for NAME. What it gives is not expanded.
func ExpandSecrets(text string, resolve func(name string) string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return secretReference.ReplaceAllStringFunc(text, func(reference string) string {
		return resolve(reference[len("${secret:") : len(reference)-1])
	})
}

// WithoutSecrets is the literal part of text: what is left when its references are taken out.
func WithoutSecrets(text string) string {
	return ExpandSecrets(text, func(string) string { return "" })
}

// MentionsSecret reports whether text holds a reference, or the beginning of one that may be mistyped.
func MentionsSecret(text string) bool { return strings.Contains(strings.ToLower(text), "${secret") }
