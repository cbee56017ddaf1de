package tests

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func signingSecret(word string) string {
	return "whsec_" + base64.StdEncoding.EncodeToString(bytes.Repeat([]byte(word), 8))
}

// verification is a request, and a secret to verify it with.
type verification struct {
	Secret  string
	Request harness.Request
}

func verifyInGo(t *testing.T, all []verification) []bool {
	return collect(all, func(v verification) bool {
		webhook, err := standardwebhooks.NewWebhook(v.Secret)
		require.NoError(t, err)
		return webhook.Verify([]byte(v.Request.Body), v.Request.Header) == nil
	})
}

const verifier = `
import { readFileSync } from "node:fs";
import { Webhook, WebhookVerificationError } from "standardwebhooks";

console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map(({ Secret, Request }) => {
  const headers = Object.fromEntries(Object.entries(Request.Header).map(([name, values]) => [name, values.join()]));
  try {
    new Webhook(Secret).verify(Request.Body, headers, { jsonParse: false });
    return true;
  } catch (error) {
    if (error instanceof WebhookVerificationError) return false;
    throw error;
  }
})));`

func verifyInJavaScript(t *testing.T, all []verification) (verdicts []bool) {
	askNode(t, all, &verdicts, "--input-type=module", "--eval", verifier)
	return verdicts
}

// askNode runs a program that reads JSON and prints JSON, where it can import the checkout's packages.
func askNode(t *testing.T, question, answer any, args ...string) {
	harness.NeedNode(t)
	input, err := json.Marshal(question)
	require.NoError(t, err)
	node := exec.CommandContext(t.Context(), "node", args...)
	node.Dir, node.Stdin, node.Stderr = harness.Root(t), bytes.NewReader(input), t.Output()
	output, err := node.Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(output, answer))
}

func TestTheOfficialLibrariesVerifyAttemptsThroughARotation(t *testing.T) {
	t.Parallel()
	old, current, own := signingSecret("old"), signingSecret("new"), signingSecret("own")
	// The libraries refuse a timestamp that is far from their own time, as the manual clock's is.
	s := harness.Start(t, harness.ManualClock(), harness.Env("SATAY_SECRET_OWN="+own, "SATAY_LOG_LEVEL=debug"))
	var all []verification
	var want []bool
	for _, stage := range []struct {
		secrets      string
		old, current bool
	}{{old, true, false}, {old + "," + current, true, true}, {current, false, true}} {
		s.Stop()
		s.Restart(harness.Env("SATAY_SIGNING_SECRETS=" + stage.secrets))
		for _, member := range []string{
			`"encoding":"json"`, `"encoding":"form"`, `"method":"GET"`, `"signing_secret":"${secret:OWN}"`,
		} {
			h := harness.NewHandler(t, harness.Fail("Busy", "later"), harness.OK("1"))
			putCall(s.Client, "pay", h.URL+"/{id}", `"retries":1`, member)
			requireResult(t, "1", s.Settle(s.StartRun("pay", `{"id":1,"to":"Zoë <&>"}`).ID))

			shared := member != `"signing_secret":"${secret:OWN}"`
			for _, got := range h.Await(2) {
				require.Equal(t, got.Key(), got.Header.Get("Webhook-Id"))
				altered := got
				altered.Body += " "
				all = append(all, verification{old, got}, verification{current, got}, verification{own, got},
					verification{current, altered})
				want = append(want, shared && stage.old, shared && stage.current, !shared, false)
			}
		}
	}
	for _, key := range []string{old, current, own} {
		require.NotContains(t, s.Log()+s.Get("/v1/tasks").Body, key[len("whsec_"):])
	}

	t.Run("Go", func(t *testing.T) { require.Equal(t, want, verifyInGo(t, all)) })
	t.Run("JavaScript", func(t *testing.T) { require.Equal(t, want, verifyInJavaScript(t, all)) })
}

func TestAnAttemptIsNotSentUnsignedByANodeThatLacksTheSecret(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t, harness.Env("SATAY_SECRET_OWN="+signingSecret("own"))), harness.NewHandler(t)
	putCall(s.Client, "pay", h.URL, `"signing_secret":"${secret:OWN}"`)
	s.Stop()
	s.Restart(harness.Env("SATAY_SECRET_OWN=", "SATAY_SIGNING_SECRETS="+signingSecret("old")))

	requireFailure(t, "MissingSecretError", s.Execute("pay", "1"), "signing_secret", "SATAY_SECRET_OWN")
	require.Zero(t, h.Count())
}

func TestAShortOrWrappedSigningSecretStopsTheStartWithItsCause(t *testing.T) {
	t.Parallel()
	line := strings.Repeat("YWJj", 16) // as long as openssl makes its lines
	for secrets, cause := range map[string]string{
		"whsec_YQ==":                  "secret 1 is too short",
		"whsec_" + line + "\n" + line: "secret 1 has a line break or a space",
		signingSecret("old") + ",whsec_" + line + " " + line[:24]: "secret 2 has a line break or a space",
	} {
		log := refusedStart(t, harness.Env("SATAY_SIGNING_SECRETS="+secrets))
		require.Contains(t, log, cause)
		require.NotContains(t, log, "YWJj")
	}
}

func TestAMalformedSigningSecretStopsTheStartUnseen(t *testing.T) {
	t.Parallel()
	good := signingSecret("old")
	secrets := good + ",whsec_" + secret
	for _, option := range []harness.Option{
		harness.Env("SATAY_SIGNING_SECRETS=" + secrets), harness.Flags("--signing-secrets", secrets),
	} {
		log := refusedStart(t, option)
		require.Contains(t, log, "--signing-secrets: secret 2")
		require.NotContains(t, log, secret)
		require.NotContains(t, log, good)
	}
}
