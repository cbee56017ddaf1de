package webhook

import (
	"crypto/tls"
	"crypto/x509"
	"sync"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// pairTime is how long a certificate and its key, which are replaced one after the other, may fail to match while the
// pair before them is used.
const pairTime = time.Minute

// TLS is a task's private authority and client certificate, each a ${secret:NAME} reference to PEM text. It is stored
// as this JSON.
type TLS struct {
	CA   string `json:"ca,omitempty"`
	Cert string `json:"cert,omitempty"`
	Key  string `json:"key,omitempty"`
}

// taskTLS is what a TLS stands for. Each config has its own sessions and connections, which carry its identity.
type taskTLS struct {
	pem TLS
	// handler trusts only the private authority, if there is one. tokenServer trusts the public ones too, since tokens
	// for a private API often come from a hosted service.
	handler, tokenServer *tls.Config
	brokenSince          time.Time // zero while the secrets are usable
}

// tlsCache parses a task's PEM again only when it has changed.
type tlsCache struct {
	mu    sync.Mutex
	known map[TLS]*taskTLS
}

func (c *tlsCache) get(settings TLS, secrets Secrets) (*taskTLS, *journal.Error) {
	pem, failure := secrets.pem(settings)
	if failure != nil {
		return nil, failure
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.known[settings]
	if last != nil && last.pem == pem {
		last.brokenSince = time.Time{}
		return last, nil
	}
	next, failure := parseTLS(pem)
	if failure == nil {
		c.known[settings] = next
		return next, nil
	}
	if last != nil && last.brokenSince.IsZero() {
		last.brokenSince = time.Now()
	}
	if last != nil && time.Since(last.brokenSince) < pairTime {
		return last, nil
	}
	return nil, failure
}

// CheckTLS says why a task cannot connect with these settings. The error names the field, and never quotes a secret.
func (s Secrets) CheckTLS(settings TLS) error {
	pem, failure := s.pem(settings)
	if failure == nil {
		_, failure = parseTLS(pem)
	}
	return plain(failure)
}

// pem gives settings with each reference replaced by its secret.
func (s Secrets) pem(settings TLS) (_ TLS, failure *journal.Error) {
	fill := func(field string, text *string) {
		if *text != "" && failure == nil {
			*text, failure = s.only(*text)
			failure = within(field, failure)
		}
	}
	fill("tls.ca", &settings.CA)
	fill("tls.cert", &settings.Cert)
	fill("tls.key", &settings.Key)
	return settings, failure
}

func parseTLS(pem TLS) (*taskTLS, *journal.Error) {
	t := &taskTLS{pem: pem, handler: newTLSConfig(), tokenServer: newTLSConfig()}
	if pem.CA != "" {
		t.handler.RootCAs = x509.NewCertPool()
		if !t.handler.RootCAs.AppendCertsFromPEM([]byte(pem.CA)) {
			return nil, journal.Errorf(InvalidSecretError,
				"tls.ca: the secret holds no certificate; give it the PEM text itself, with its line breaks")
		}
		t.tokenServer.RootCAs = t.handler.RootCAs
		if public, err := x509.SystemCertPool(); err == nil {
			public.AppendCertsFromPEM([]byte(pem.CA))
			t.tokenServer.RootCAs = public
		}
	}
	if pem.Cert != "" {
		pair, err := tls.X509KeyPair([]byte(pem.Cert), []byte(pem.Key))
		if err != nil {
			return nil, journal.Errorf(InvalidSecretError,
				"tls.cert and tls.key must be a certificate and its unencrypted key, as PEM text: %v", err)
		}
		// With Certificates, one whose issuer the server does not name would be left out in silence.
		offer := func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
		t.handler.GetClientCertificate, t.tokenServer.GetClientCertificate = offer, offer
	}
	return t, nil
}

func newTLSConfig() *tls.Config {
	return &tls.Config{NextProtos: offeredProtocols(), ClientSessionCache: tls.NewLRUClientSessionCache(tlsSessions)}
}
