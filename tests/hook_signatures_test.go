package tests

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// signing is a delivery to be signed some seconds ago.
type signing struct {
	Scheme, Secret, ID, Body string
	Age                      int
}

// signAsProviders gives the headers of each delivery, made by the provider's own package if it has one that signs.
func signAsProviders(t *testing.T, all []signing) (headers [][]string) {
	askNode(t, all, &headers, filepath.Join("tests", "node", "sign-deliveries.js"))
	return headers
}

func TestProvidersSignaturesAreCheckedOnTheRawBytes(t *testing.T) {
	t.Parallel()
	const (
		odd       = "{ \"id\" :\"evt_1\",\t\"event_id\": \"evt_1\", \"n\": 1.0, \"name\": \"Ren\\u00e9e é\" }\n"
		changed   = `{"id":"evt_1","event_id":"evt_1","pending":2}`
		form      = "command=%2Fpay&text=Ren%C3%A9e+1.0"
		challenge = `{"type":"url_verification","challenge":"c-17"}`
	)
	old, current, dir := signingSecret("old"), signingSecret("new"), t.TempDir()
	setSecret := func(list string) { require.NoError(t, os.WriteFile(filepath.Join(dir, "DOOR"), []byte(list), 0o600)) }
	setSecret(old + "\n" + current + "\n")
	// Providers sign with the real time, whatever the service's clock says.
	s := harness.Start(t, harness.ManualClock(), harness.Flags("--secrets-dir", dir))
	s.PutWorkflow("w", script(`return 1;`))

	schemes := []string{"stripe", "github", "standard", "slack", "shopify"}
	var all []signing
	for _, scheme := range schemes {
		all = append(all, signing{scheme, current, "d1", odd, 20}, signing{scheme, old, "d1", changed, 0},
			signing{scheme, current, "d2", form, 0}, signing{scheme, current, "d1", odd, 400},
			signing{scheme, current, "d3", challenge, 0})
	}
	signed, provider := signAsProviders(t, all), s.WithToken("")
	for i, scheme := range schemes {
		first, again, ofForm, stale, ofChallenge := signed[5*i], signed[5*i+1], signed[5*i+2], signed[5*i+3], signed[5*i+4]
		ofForm = append(ofForm, "Content-Type: application/x-www-form-urlencoded")
		path, runs := "/hooks/"+scheme, "label=hook:"+scheme
		setSecret(old + "\n" + current + "\n")
		s.Put("/v1/hooks/"+scheme, hookBody("w", scheme)).Expect(http.StatusCreated)

		provider.Post(path, odd).Problem(http.StatusUnauthorized)
		provider.Post(path, strings.TrimSpace(odd), first...).Problem(http.StatusUnauthorized)
		provider.Post(path, strings.Replace(odd, "1.0", "2.0", 1), first...).Problem(http.StatusUnauthorized)
		provider.Post(path, form, ofForm[len(ofForm)-1]).Problem(http.StatusUnauthorized)
		provider.Post(path, form+"0", ofForm...).Problem(http.StatusUnauthorized)
		if scheme != "github" && scheme != "shopify" {
			provider.Post(path, odd, stale...).Problem(http.StatusUnauthorized)
			require.Contains(t, lastRefusal(s.Client, scheme), "its signature is right, but its timestamp")
		}
		require.Empty(t, s.Runs(runs), scheme)

		run := deliver(t, s.Client, scheme, odd, "started", first...)
		input := string(inputOf(s.Client, run))
		require.Contains(t, input, `{"body":{"id":"evt_1","event_id":"evt_1","n":1.0,"name":"Ren\u00e9e é"},`)
		require.NotRegexp(t, "signature|hmac|authorization", input)
		require.Equal(t, run, deliver(t, s.Client, scheme, changed, "repeated", again...))
		require.Equal(t, run, deliver(t, s.Client, scheme, odd, "repeated", append(first, "Content-Type: text/plain")...))
		require.Contains(t, string(inputOf(s.Client, deliver(t, s.Client, scheme, form, "started", ofForm...))),
			`{"body":{"command":"/pay","text":"Renée 1.0"},`)
		if scheme == "slack" {
			provider.Post(path, challenge).Problem(http.StatusUnauthorized)
			require.JSONEq(t, `{"challenge":"c-17"}`, provider.Post(path, challenge, ofChallenge...).Body)
		}
		require.Len(t, s.Runs(runs), 2, scheme)
		if scheme == "slack" { // A command has no id.
			deliver(t, s.Client, scheme, form, "started", ofForm...)
		}

		setSecret(current)
		provider.Post(path, changed, again...).Problem(http.StatusUnauthorized)
		deliver(t, s.Client, scheme, odd, "repeated", first...)
	}
}
