package webhook

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/satay-go/satay/internal/journal"
)

// Signer signs by the Standard Webhooks scheme, once with each of its secrets. An empty one signs nothing.
type Signer []*standardwebhooks.Webhook

const (
	secretPrefix = "whsec_"
	// minKeyBytes is the least that Standard Webhooks allows.
	minKeyBytes = 24
)

// NewSigner reads secrets that are parted by commas, or by white space before a whsec_. Its error quotes none of them.
func NewSigner(secrets string) (Signer, error) {
	var signer Signer
	for entry := range strings.SplitSeq(secrets, ",") {
		for i, secret := range strings.Fields(entry) {
			encoded, prefixed := strings.CutPrefix(secret, secretPrefix)
			key, err := base64.StdEncoding.DecodeString(encoded)
			switch {
			case i > 0 && !prefixed:
				return nil, badSecret(len(signer), "has a line break or a space in it, as when openssl wraps a long key; "+
					"join its lines, or")
			case err != nil:
				return nil, badSecret(len(signer)+1, malformed)
			case len(key) < minKeyBytes:
				return nil, badSecret(len(signer)+1,
					fmt.Sprintf("is too short: its key needs %d bytes, and has %d;", minKeyBytes, len(key)))
			}
			webhook, _ := standardwebhooks.NewWebhookRaw(key) // It refuses only an empty key.
			signer = append(signer, webhook)
		}
	}
	if signer == nil && secrets != "" {
		return nil, badSecret(1, malformed)
	}
	return signer, nil
}

const malformed = "is not whsec_ and a key in base64;"

func badSecret(number int, cause string) error {
	return fmt.Errorf("secret %d %s make one with echo whsec_$(openssl rand -base64 32)", number, cause)
}

// sign uses the real time, because the handler compares it with its own.
func (s Signer) sign(header http.Header, id string, body []byte) {
	if len(s) == 0 {
		return
	}
	now, signatures := time.Now(), make([]string, len(s))
	for i, key := range s {
		signatures[i], _ = key.Sign(id, now, body) // An HMAC cannot fail.
	}
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
}

// signer uses only the task's own secret if it has one. Its handler could replay the service's signature to other
// handlers.
func (a *attempt) signer() (Signer, *journal.Error) {
	if a.request.SigningSecret == "" {
		return a.options.Signer, nil
	}
	return a.options.Secret.signer(a.request.SigningSecret)
}
