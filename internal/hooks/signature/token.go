package signature

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

const bearer = "Bearer "

func (s *Scheme) tokenPrefix() string {
	if s.Header == "" {
		return bearer
	}
	return s.Prefix
}

// tokens lists what a request offers as its token. Providers that cannot sign differ in where they can put one.
func (s *Scheme) tokens(r *Request) (offered []string) {
	if s.Header != "" {
		if token, ok := strings.CutPrefix(r.Header.Get(s.Header), s.Prefix); ok && token != "" {
			offered = append(offered, strings.TrimSpace(token))
		}
		return offered
	}
	if kind, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(kind+" ", bearer) {
		offered = append(offered, strings.TrimSpace(token))
	}
	if _, password, ok := (&http.Request{Header: r.Header}).BasicAuth(); ok {
		offered = append(offered, password)
	}
	if token := r.URL.Query().Get("token"); token != "" {
		// A token in base64 is often pasted into a URL as it is, where its + reads as a space.
		offered = append(offered, token, strings.ReplaceAll(token, " ", "+"))
	}
	return offered
}

// verifyToken compares digests, so that the time taken tells nothing of a key's length either.
func (s *Scheme) verifyToken(r *Request, keys [][]byte) error {
	offered, matches := s.tokens(r), 0
	for _, token := range offered {
		given := sha256.Sum256([]byte(token))
		for _, key := range keys {
			want := sha256.Sum256(key)
			matches += subtle.ConstantTimeCompare(given[:], want[:])
		}
	}
	switch {
	case matches > 0:
		return nil
	case len(offered) > 0:
		return errors.New("its token " + matchesNo(keys))
	case s.Header != "":
		return fmt.Errorf("it has no %s header with a token", s.Header)
	}
	return errors.New("it has no token: none as Bearer, none as the password of Basic, and no ?token=")
}
