package signature

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// minListedBytes is the least that each of several secrets may have. One secret that has a comma in it would otherwise
// be read as two, of which one may be short enough to guess.
const minListedBytes = 8

var spaceBeforeSecret = regexp.MustCompile(`\s+whsec_`)

// Keys reads secrets that are parted by commas, by line breaks, or by white space before a whsec_.
func (s *Scheme) Keys(list string) ([][]byte, error) {
	var secrets []string
	for _, entry := range strings.FieldsFunc(spaceBeforeSecret.ReplaceAllString(list, ",whsec_"), partsSecrets) {
		if entry = strings.TrimSpace(entry); entry != "" {
			secrets = append(secrets, entry)
		}
	}
	if len(secrets) == 0 {
		return nil, errors.New("there is no secret")
	}
	keys := make([][]byte, len(secrets))
	for i, secret := range secrets {
		if keys[i] = []byte(secret); len(secrets) > 1 && len(secret) < minListedBytes {
			return nil, fmt.Errorf("secret %d of %d has under %d bytes; commas and line breaks part secrets, so choose "+
				"one that has neither", i+1, len(secrets), minListedBytes)
		}
		if s.Name == Standard {
			var err error
			keys[i], err = base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
			if err != nil || len(keys[i]) == 0 {
				return nil, fmt.Errorf("secret %d is not whsec_ and a key in base64, as the scheme standard needs", i+1)
			}
		}
	}
	return keys, nil
}

func partsSecrets(c rune) bool { return c == ',' || c == '\n' }
