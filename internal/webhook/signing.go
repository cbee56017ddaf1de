package webhook

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/satay-go/satay/internal/journal"
)

// Signer signs by the Standard Webhooks scheme, once with each of its secrets. An empty one signs nothing.
type Signer []*standardwebhooks.Webhook

// NewSigner reads secrets that are parted by commas or white space. Its error quotes none of them.
func NewSigner(secrets string) (Signer, error) {
	var signer Signer
	for i, secret := range strings.FieldsFunc(secrets, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		key, err := standardwebhooks.NewWebhook(secret)
		if err != nil {
			return nil, malformedSecret(i)
		}
		signer = append(signer, key)
	}
	if signer == nil && secrets != "" {
		return nil, malformedSecret(0)
	}
	return signer, nil
}

func malformedSecret(index int) error {
	return fmt.Errorf("secret %d is not whsec_ and a key in base64; make one with "+
		"echo whsec_$(openssl rand -base64 32)", index+1)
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

// signer gives a task with a secret of its own none of the service's signatures, which its handler could pass on to
// other handlers.
func (a *attempt) signer() (Signer, *journal.Error) {
	if a.request.SigningSecret == "" {
		return a.options.Signer, nil
	}
	return a.options.Secret.signer(a.request.SigningSecret)
}
