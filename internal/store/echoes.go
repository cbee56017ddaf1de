package store

import (
	"context"
	"maps"
	"slices"
)

// echoPrefix begins the name of each setting that holds the digest of a secret.
const echoPrefix = "echoed_secret:"

// AddEchoedSecrets stores the digests of secrets that are about to enter a journal. They are never deleted, because a
// workflow may have passed a secret to any run.
func (s *Store) AddEchoedSecrets(ctx context.Context, digests []string) error {
	return s.writeSealed(ctx, func(t *tx) error {
		t.revise()
		for _, digest := range digests {
			t.addEchoedSecret(digest)
		}
		return nil
	})
}

func (t *tx) addEchoedSecret(digest string) {
	name := echoPrefix + t.door.Name(digest)
	t.queue(`INSERT INTO settings (name, value) VALUES (?, ?) ON CONFLICT DO NOTHING`,
		name, t.door.SealText(secretSetting.at(name), digest))
}

// EchoedSecrets returns all the digests that were added.
func (s *Store) EchoedSecrets(ctx context.Context) ([]string, error) {
	digests, err := s.echoedSecrets(ctx)
	return slices.Collect(maps.Values(digests)), err
}

// echoedSecrets returns the digests by the names of their settings.
func (s *Store) echoedSecrets(ctx context.Context) (map[string]string, error) {
	return s.sealedByName(ctx, secretSetting, `SELECT name, value FROM settings WHERE name LIKE '`+echoPrefix+`%'`)
}
