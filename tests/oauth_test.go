package tests

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

const clientID, clientSecret = "billing", "s3same+with/odd:characters&=%"

// startOAuthServer runs oidc-provider, and gives its URL.
func startOAuthServer(t *testing.T) string {
	harness.NeedNode(t)
	program := filepath.Join(harness.Root(t), "tests", "node", "oauth-server.js")
	node := exec.Command("node", program, clientID, clientSecret)
	stdin, err := node.StdinPipe()
	require.NoError(t, err)
	stdout, err := node.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, node.Start())
	t.Cleanup(func() { assert.NoError(t, stdin.Close()); assert.NoError(t, node.Wait()) })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(line)
}

// askAbout posts a token to one of the OAuth server's routes, and gives the scope that it has if it is active.
func askAbout(t *testing.T, route, token string) (scope string) {
	request, _ := http.NewRequest(http.MethodPost, route, strings.NewReader(url.Values{"token": {token}}.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.SetBasicAuth(clientID, url.QueryEscape(clientSecret))
	response, err := http.DefaultClient.Do(request)
	if !assert.NoError(t, err) {
		return ""
	}
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
	var answer struct{ Scope string }
	_ = json.NewDecoder(response.Body).Decode(&answer) // A revocation answers with no body.
	return answer.Scope
}

func TestOAuthTokensAreSharedRenewedAndNeverStored(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--log-level=debug"),
		harness.Env("SATAY_SECRET_CLIENT="+clientSecret, "SATAY_SECRET_WRONG=not-the-secret"))
	issuer := startOAuthServer(t)
	auth := func(secret string) string {
		return fmt.Sprintf(`"auth":{"oauth2":{"token_url":"%s/token","client_id":%q,"client_secret":"${secret:%s}",`+
			`"scope":"invoices:read"}}`, issuer, clientID, secret)
	}
	tokenOf := func(header http.Header) string { return strings.TrimPrefix(header.Get("Authorization"), "Bearer ") }
	var scopes sync.Map // by token, a function that asks the OAuth server once
	api := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
		token := tokenOf(r.Header)
		scope, _ := scopes.LoadOrStore(token, sync.OnceValue(func() string {
			return askAbout(t, issuer+"/token/introspection", token)
		}))
		if scope.(func() string)() != "invoices:read" || r.URL.Path == "/closed" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprintf(w, `{"saw":%q}`, token)
	})
	putCall(s.Client, "invoice", api.URL, auth("CLIENT"), `"no_retry_statuses":[401]`)
	s.PutWorkflow("hundred",
		script(`return (await Promise.all(Array.from({length: 100}, () => ctx.tasks.invoice()))).length`))
	tokens := func() (all []string) {
		scopes.Range(func(token, _ any) bool { all = append(all, token.(string)); return true })
		return all
	}

	requireResult(t, "100", s.Execute("hundred", "null"))
	require.Len(t, tokens(), 1)
	first := tokens()[0]
	askAbout(t, issuer+"/token/revocation", first)
	scopes.Delete(first)

	run := s.Execute("hundred", "null")
	requireResult(t, "100", run)
	require.Len(t, tokens(), 2)
	awaitMetrics(t, s, `satay_oauth_token_requests_total{outcome="completed"} 2`)
	require.Len(t, s.Events(run.ID).Of("TaskAttemptStarted"), api.Count()-100, "the journal shows every request")
	require.Contains(t, s.Timeline(run.ID), "resend")
	requireResult(t, `{"saw":"`+mask+`"}`, s.Execute("invoice", "null"))

	putCall(s.Client, "closed", api.URL+"/closed", auth("CLIENT"), `"retries":1`, quickBackoff)
	run = s.Execute("closed", "null")
	requireFailure(t, "HTTPError", run, "401")
	require.Len(t, s.Events(run.ID).Of("TaskAttemptFailed"), 4, "each of the two tries has one resend")

	sent := api.Count()
	putCall(s.Client, "wrong", api.URL, auth("WRONG"))
	requireFailure(t, "OAuthError", s.Execute("wrong", "null"), "nothing was sent", "HTTP 401", "invalid_client")
	require.Equal(t, sent, api.Count())

	task := s.Get("/v1/tasks/invoice").Expect(http.StatusOK).Body
	require.Contains(t, task, `"client_secret":"${secret:CLIENT}"`)
	require.Equal(t, task, s.Put("/v1/tasks/invoice", task).Expect(http.StatusOK).Body)
	s.Stop()
	for _, hidden := range append(tokens(), clientSecret, "not-the-secret") {
		require.Empty(t, s.LogLines(hidden))
		if !harness.OnPostgres() {
			require.Empty(t, filesWith(t, s, hidden))
		}
	}
}
