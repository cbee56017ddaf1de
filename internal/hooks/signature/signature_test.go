package signature_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/hooks/signature"
)

var signedAt = time.Unix(1_700_000_000, 0)

func request(body, query string, headers ...string) *signature.Request {
	r := &signature.Request{Header: http.Header{}, URL: &url.URL{RawQuery: query}, Body: []byte(body)}
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ": ")
		r.Header.Add(name, value)
	}
	return r
}

func keys(t *testing.T, s *signature.Scheme, list string) [][]byte {
	keys, err := s.Keys(list)
	require.NoError(t, err)
	return keys
}

// Each signature here was made by "openssl dgst -hmac", from the text that the provider's documents say is signed.
func TestSignaturesThatOpenSSLMadeAreVerified(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		scheme  signature.Scheme
		headers []string
		id      string
	}{
		"slack": {signature.Scheme{Name: "slack"}, []string{
			"X-Slack-Request-Timestamp: 1700000000",
			"X-Slack-Signature: v0=b0d539ebac8a65b4ff083b2aeab76d83b723f5d292cb5fc5581703037c19a718",
		}, ""},
		"shopify's webhooks": {signature.Scheme{Name: "shopify"}, []string{
			"X-Shopify-Hmac-SHA256: 3IpVT4pNlHpBdNoCEVbnvaeGJicMeEji4R3kx9MHjWA=", "X-Shopify-Webhook-Id: w1",
		}, "w1"},
		"shopify's events": {signature.Scheme{Name: "shopify"}, []string{
			"Shopify-Hmac-Sha256: 3IpVT4pNlHpBdNoCEVbnvaeGJicMeEji4R3kx9MHjWA=", "Shopify-Webhook-Id: w2",
		}, "w2"},
		"hex in capitals": {signature.Scheme{Name: "hmac", Header: "x-sig"}, []string{
			"X-Sig: DC8A554F8A4D947A4174DA021156E7BDA78626270C7848E2E11DE4C7D3078D60",
		}, ""},
		"sha1": {signature.Scheme{Name: "hmac", Header: "X-Sig", Algorithm: "sha1", Prefix: "sha1="}, []string{
			"X-Sig: sha1=d17111bf4d0b59b981d7bc522889d1dee791a0cc",
		}, ""},
		"sha512": {signature.Scheme{Name: "hmac", Header: "X-Sig", Algorithm: "sha512", Encoding: "base64"}, []string{
			"X-Sig: FRnY/a5vrTYeLCgtuXebMgJ9X3rHPff6fzzHI08bGkX+E6P20ukAa5MwaspXHySCLimHD0pVGap3u6fmn8Q45A==",
		}, ""},
	} {
		require.NoError(t, c.scheme.Check(), name)
		r, both := request("a=1&b=2", "", c.headers...), keys(t, &c.scheme, "the-old-one, sesame-seed")
		require.NoError(t, c.scheme.Verify(r, both, signedAt), name)
		require.Equal(t, c.id, c.scheme.DeliveryID(r.Header), name)
		require.ErrorContains(t, c.scheme.Verify(r, both[:1], signedAt), "does not match the secret", name)
		r.Body[2]++
		require.ErrorContains(t, c.scheme.Verify(r, both, signedAt), "matches none of the 2 secrets", name)
	}
}

func TestATimestampIsSignedAndMustBeWithinFiveMinutes(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"stripe", "standard", "slack"} {
		s, r := &signature.Scheme{Name: name}, request("{}", "")
		key := keys(t, s, "whsec_c2VzYW1lLXNlZWQ=")
		s.Sign(r, key[0], "d1", signedAt)
		for _, sign := range []time.Duration{1, -1} {
			require.NoError(t, s.Verify(r, key, signedAt.Add(sign*300*time.Second)), name)
			require.ErrorContains(t, s.Verify(r, key, signedAt.Add(sign*301*time.Second)), "5m1s from", name)
		}
		for _, values := range r.Header {
			values[0] = strings.ReplaceAll(values[0], "1700000000", "1700000001")
		}
		require.ErrorContains(t, s.Verify(r, key, signedAt), "does not match", name)
	}
}

func TestAMalformedProofIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ scheme, header, cause string }{
		{"stripe", "X-Other: 1", "no Stripe-Signature header"},
		{"stripe", "Stripe-Signature: t=1700000000,v0=00", `starts with "v1="`},
		{"stripe", "Stripe-Signature: v1=00", "no timestamp"},
		{"stripe", "Stripe-Signature: t=1700000000,v1=", "does not match"},
		{"github", "X-Hub-Signature: sha1=00", "no X-Hub-Signature-256 header"},
		{"github", "X-Hub-Signature-256: sha256=zz", "does not match"},
		{"token", "Authorization: Bearer ", "does not match"},
		{"token", "Authorization: sesame-seed", "it has no token"},
	} {
		s := &signature.Scheme{Name: c.scheme}
		require.ErrorContains(t, s.Verify(request("{}", "", c.header), keys(t, s, "sesame-seed"), signedAt), c.cause)
	}
}

func TestATokenIsTakenFromWhereAProviderCanPutIt(t *testing.T) {
	t.Parallel()
	anywhere, named := &signature.Scheme{Name: "token"}, &signature.Scheme{Name: "token", Header: "X-Key", Prefix: "Key "}
	key := keys(t, anywhere, "a+b")
	for _, r := range []*signature.Request{
		request("", "token=a%2Bb"), request("", "x=1&token=a+b"), request("", "", "Authorization: bearer a+b"),
		request("", "", "Authorization: Basic dTphK2I="),
	} {
		require.NoError(t, anywhere.Verify(r, key, signedAt))
		require.Error(t, anywhere.Verify(r, keys(t, anywhere, "a+bc"), signedAt))
		require.ErrorContains(t, named.Verify(r, key, signedAt), "no X-Key header")
	}
	require.NoError(t, named.Verify(request("", "", "X-Key: Key a+b"), key, signedAt))
}

func TestAListOfSecretsIsReadOrRefused(t *testing.T) {
	t.Parallel()
	github, standard := &signature.Scheme{Name: "github"}, &signature.Scheme{Name: "standard"}
	require.Equal(t, [][]byte{[]byte("with some spaces"), []byte("whsec_one"), []byte("whsec_two")},
		keys(t, github, "with some spaces\r\nwhsec_one whsec_two,\n"))
	_, err := github.Keys("k9,Zq8#pLm2vv")
	require.ErrorContains(t, err, "secret 1 of 2 has under 8 bytes")
	for _, list := range []string{" , ", "whsec_", "whsec_not base64"} {
		_, err = standard.Keys(list)
		require.Error(t, err, list)
	}
}

func FuzzVerify(f *testing.F) {
	f.Add("t=1700000000,v1=00", "v1,AA== v1a,x", "token=%zz", []byte("{}"))
	f.Fuzz(func(t *testing.T, proof, other, query string, body []byte) {
		for _, name := range []string{"stripe", "github", "standard", "slack", "shopify", "token"} {
			s, r := &signature.Scheme{Name: name}, request(string(body), query)
			key := [][]byte{[]byte("a key that no fuzzer finds: 8c1f4e7a90b3")}
			s.Sign(r, key[0], "d1", signedAt)
			require.NoError(t, s.Verify(r, key, signedAt))
			for _, forged := range []string{proof, other} {
				for _, values := range r.Header {
					values[0] = forged
				}
				require.Error(t, s.Verify(r, [][]byte{append(key[0], '!')}, signedAt))
			}
		}
	})
}

// FuzzKeys checks that a list of secrets gives no empty key, with which anyone could sign, and that a delivery which is
// signed with any of its keys is taken.
func FuzzKeys(f *testing.F) {
	for _, seed := range []string{"whsec_YWJjZGVmZ2g= whsec_aWprbG1ub3A=", "12345678,\n87654321\r\n", " , ", "whsec_"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		for _, name := range []string{"stripe", "standard"} {
			s := &signature.Scheme{Name: name}
			keys, err := s.Keys(list)
			require.NotEqual(t, err != nil, len(keys) > 0)
			for _, key := range keys[:min(len(keys), 4)] {
				require.NotEmpty(t, key)
				r := request("{}", "")
				s.Sign(r, key, "d1", signedAt)
				require.NoError(t, s.Verify(r, keys, signedAt))
			}
		}
	})
}
