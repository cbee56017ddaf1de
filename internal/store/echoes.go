package store

import "context"

// echoPrefix begins the name of each setting that holds the digest of a secret.
const echoPrefix = "echoed_secret:"

// AddEchoedSecrets stores the digests of secrets that are about to enter a journal. They are never deleted, because a
// workflow may have passed a secret to any run.
func (s *Store) AddEchoedSecrets(ctx context.Context, digests []string) error {
	return s.write(ctx, func(t *tx) error {
		t.revise()
		for _, digest := range digests {
			t.queue(`INSERT INTO settings (name, value) VALUES (?, ?) ON CONFLICT DO NOTHING`, echoPrefix+digest, digest)
		}
		return nil
	})
}

// EchoedSecrets returns all the digests that were added.
func (s *Store) EchoedSecrets(ctx context.Context) (digests []string, err error) {
	err = s.selectAll(ctx, &digests, `SELECT value FROM settings WHERE name LIKE ?`, echoPrefix+"%")
	return digests, err
}
