package tests

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// The task guarded needs an OAuth token. It refuses the first request of each call and has no retry, so a call lives
// only by being sent again with a new token.

const loadClientSecret = "client-5d2e8a1f07"

func (l *load) defineOAuthStory() {
	l.node.PutTask("guarded", l.handler.URL, `"retries":0,"timeout":600`, fmt.Sprintf(
		`"auth":{"oauth2":{"token_url":%q,"client_id":%q,"client_secret":"${secret:CLIENT}"}}`,
		harness.NewHandler(l.t, l.issueToken).URL, clientID))
	l.node.PutWorkflow("authorized", script(`return tasks.guarded(await tasks.guarded(input));`))
}

func renewTokens(c *caller, n int) { c.pace(c.start("authorized", n, strconv.Itoa(n+2))) }

// issueToken is the OAuth server. No two of its tokens are alike.
func (l *load) issueToken(w http.ResponseWriter, r *http.Request) {
	id, secret, basic := r.BasicAuth()
	if !basic {
		id, secret = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	}
	if id != clientID || secret != loadClientSecret {
		l.t.Errorf("a token was asked for with the credentials %q and %q", id, secret)
	}
	token := fmt.Sprint("issued-token-", l.number())
	l.tokens.Store(token, true)
	harness.OK(fmt.Sprintf(`{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, token))(w, r)
}

// acceptsToken answers the request itself if it does not.
func (l *load) acceptsToken(w http.ResponseWriter, r *http.Request) bool {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if _, issued := l.tokens.Load(token); !issued {
		l.t.Errorf("a request has the token %q, which was never issued", token)
	}
	_, again := l.failed.LoadOrStore(r.Header.Get("Idempotency-Key"), true)
	if !again {
		harness.Reply(http.StatusUnauthorized, `{"error":{"type":"`+plannedFailure+`"}}`)(w, r)
	}
	return again
}

// checkTokens requires that no call sent a token again after its refusal. It goes by the refusals on the journal,
// since a fault may have kept the others from the service.
func (l *ledger) checkTokens(requests []harness.Request) {
	refused := map[string]string{} // by the call's key
	for _, r := range requests {
		if r.Header.Get("Satay-Task") != "guarded" {
			continue
		}
		token := r.Header.Get("Authorization")
		if earlier, found := refused[r.Key()]; found && l.journalShows("TaskCompleted", r) {
			require.NotEqual(l.t, earlier, token, "run %s sent a token that had been refused", r.RunID())
		} else if l.journalShows("TaskAttemptFailed", r) {
			refused[r.Key()] = token
		}
	}
}
