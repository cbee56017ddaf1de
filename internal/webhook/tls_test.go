package webhook

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

func pemOf(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// newClientCertificate makes one that is its own authority.
func newClientCertificate(t *testing.T, name string) (cert, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour)}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return pemOf("CERTIFICATE", certDER), pemOf("PRIVATE KEY", keyDER)
}

func TestAClientCertificateIsSentOnlyForItsTaskAndCanBeReplaced(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, proto string) {
		oldCert, oldKey := newClientCertificate(t, "old")
		newCert, newKey := newClientCertificate(t, "new")
		var server *httptest.Server
		_, r := serveTLS(t, proto, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, r.TLS.PeerCertificates[0].Subject.CommonName)
		}, func(s *httptest.Server) {
			server, s.Config.ErrorLog = s, log.New(io.Discard, "", 0)
			s.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
			s.TLS.ClientCAs.AppendCertsFromPEM([]byte(oldCert + newCert))
		})
		s := newSender(t)
		secrets := map[string]string{"CA": pemOf("CERTIFICATE", server.Certificate().Raw), "CERT": oldCert, "KEY": oldKey}
		s.options.Secret = func(name string) (string, bool) { return secrets[name], true }
		with := func(settings *TLS) journal.Outcome {
			r.TLS = settings
			return s.Send(t.Context(), r)
		}
		whole := &TLS{CA: "${secret:CA}", Cert: "${secret:CERT}", Key: "${secret:KEY}"}

		require.Equal(t, `"old"`, string(with(whole).Result))
		// Neither may use the connection or the session that the certificate has opened.
		requireFailure(t, with(&TLS{CA: whole.CA}), journal.ConnectionError)
		require.Contains(t, with(nil).Error.Message, "unknown authority")

		secrets["CERT"] = newCert
		require.Equal(t, `"old"`, string(with(whole).Result), "the key is yet to be replaced")
		require.ErrorContains(t, s.options.Secret.CheckTLS(*whole), "private key does not match")
		s.tls.known[*whole].brokenSince = time.Now().Add(-pairTime)
		requireFailure(t, with(whole), InvalidSecretError)
		secrets["KEY"] = newKey
		require.Equal(t, `"new"`, string(with(whole).Result))
	})
}
