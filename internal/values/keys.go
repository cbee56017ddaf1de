package values

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	keyBytes   = 32
	keyIDBytes = 5
	saltBytes  = 16
)

// Key is one of the operator's encryption keys.
type Key struct {
	// id stands in each ciphertext, and gives nothing of the key away.
	id     []byte
	secret []byte
}

// ID names the key in the store and in messages. It is "" for nil, which stands for no encryption.
func (k *Key) ID() string {
	if k == nil {
		return ""
	}
	return hex.EncodeToString(k.id)
}

// derive gives bytes that serve one purpose, and from which neither the key nor any others can be found.
func (k *Key) derive(purpose string, size int) []byte {
	return must(hkdf.Expand(sha256.New, k.secret, "satay "+purpose, size))
}

// cipher gives AES-256-GCM under a key that is used for the one value which has this random salt. One key with random
// nonces is safe for only 2^32 values, which a busy service writes in days.
func (k *Key) cipher(salt []byte) cipher.AEAD {
	return must(cipher.NewGCM(must(aes.NewCipher(k.derive("value "+string(salt), keyBytes)))))
}

// Keys are the keys that a node has, with the one that it would rather write first.
type Keys []*Key

// ParseKeys reads keys in base64, with commas or white space between them. Its error quotes none.
func ParseKeys(list string) (keys Keys, err error) {
	for i, text := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		const advice = `; make one with "openssl rand -base64 32"`
		secret, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return nil, fmt.Errorf("key %d is not base64 with its padding, and without quotes"+advice, i+1)
		}
		if len(secret) != keyBytes {
			return nil, fmt.Errorf("key %d has %d bytes, and must have %d"+advice, i+1, len(secret), keyBytes)
		}
		key := &Key{secret: secret}
		key.id = key.derive("id", keyIDBytes)
		keys = append(keys, key)
	}
	if len(keys) == 0 && list != "" {
		return nil, errors.New("the list has no key; unset it to go without encryption")
	}
	return keys, nil
}

// First is the key that should write, or nil if there is none.
func (keys Keys) First() *Key {
	if len(keys) == 0 {
		return nil
	}
	return keys[0]
}

// IDs gives the ID of each key.
func (keys Keys) IDs() (ids []string) {
	for _, key := range keys {
		ids = append(ids, key.ID())
	}
	return ids
}

// Has reports whether what the key of this ID wrote can be read.
func (keys Keys) Has(id string) bool { return id == "" || slices.Contains(keys.IDs(), id) }
