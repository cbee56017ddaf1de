package webhook

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/redaction"
)

func TestEchoedSecretsAreInNoMessage(t *testing.T) {
	t.Parallel()
	const input = `{"user":"ada","password":"hunter2","a":{"secret":"p\"é/ <x"},"token":{"pin":12,"kind":"card"},` +
		`"private_key":"0123456789abcdefghij"}`
	for body, want := range map[string]string{
		`{"password":"other","user":"ada"}`:                     `{"password":"§","user":"ada"}`,
		`{"detail":[{"loc":["password"],"input":"hunter2"}]}`:   `{"detail":[{"loc":["password"],"input":"§"}]}`,
		`{"error":{"type":"Bad:hunter2","message":"xhunter2"}}`: `Bad:§: x§`,
		`{"error":{"type":"card_error","message":"no"}}`:        `card_error: no`,
		`{"error":{"type":"T","message":"got {\"token\":77}"}}`: `T: got {"token":"§"}`,
		`{"error":"no: {\"token\":\"other\"}"}`:                 `{"error":"no: {\"token\":\"§\"}"}`,
		`{"error":{"type":"T","message":"{'token': 'other'}"}}`: `T: {'token': '§'}`,
		`{"note":"issued n3w-t0ken","token":"n3w-t0ken"}`:       `{"note":"issued §","token":"§"}`,
		`{"a":"hunter2","credential":"cut sho`:                  `{"a":"§","credential":"§"`,
		`{"input":"p\"\u00e9\/ \u003cx"}`:                       `{"input":"§"}`,
		`p%22%C3%A9%2F+%3Cx or p&#34;é/ &lt;x`:                  `§ or §`,
		`pin 12 of 3120, key 0123456789abcd...`:                 `pin § of 3120, key §...`,
	} {
		r := serve(t, answer(422, "", body))
		r.Body = []byte(input)
		outcome := send(t, r)
		got := strings.TrimPrefix(outcome.Error.Type+": "+outcome.Error.Message, "HTTPError: HTTP 422 Unprocessable Entity: ")
		require.Equal(t, strings.ReplaceAll(want, "§", redaction.Mask), got)
	}
}

func TestAFailuresBodyLosesTheEchoesInItsSentencesAndListsTheRest(t *testing.T) {
	t.Parallel()
	const input = `{"password":"hunter2","secret":"p\"é/ <x-yz","token":{"n":12,"pin":4321,"kind":"card","a":"detail"}}`
	for body, want := range map[string]string{
		`{"detail":[{"loc":["password"],"input":"hunter2"}]}`:   `{"detail":[{"loc":["password"],"input":"§"}]}`,
		`{"a":"xhunter2","password":"hunter2","b":1.0}`:         `{"a":"x§","password":"hunter2","b":1.0}`,
		`{"a":"bad n3w-t0ken","tokens":{"b":["n3w-t0ken"]}}`:    `{"a":"bad §","tokens":{"b":["n3w-t0ken"]}}`,
		`{"p\"\u00e9\/ \u003cx-yz":["p%22%C3%A9%2F+%3Cx-yz"]}`:  `{"§":["§"]}`,
		`{"n":12,"pin":4321,"id":543210,"code":"card_error"}`:   `{"n":12,"pin":"§","id":543210,"code":"card_error"}`,
		`["literal-key","production","v=1","product","prod"]`:   `["literal-key","production","v=1","product","§"]`,
		`{"id":"pi_0123456789ab","secret":"pi_0123456789ab_c"}`: `{"id":"pi_0123456789ab","secret":"pi_0123456789ab_c"}`,
		`{"a":"pi_0123456789...","secret":"pi_0123456789ab_c"}`: `{"a":"§...","secret":"pi_0123456789ab_c"}`,
	} {
		r := serve(t, answer(422, "", body))
		r.URL, r.Body = r.URL+"?v=1", []byte(input)
		r.Headers = map[string]string{"Authorization": "Key literal-key", "X-Env": "production", "X-A": "${secret:SHORT}"}
		outcome := send(t, r)
		shown := redaction.New(redaction.DefaultPatterns, nil).WithoutEchoes(outcome.Body,
			redaction.NewEchoes(outcome.BodyEchoes))
		require.Equal(t, strings.ReplaceAll(want, "§", redaction.Mask), string(shown))
		require.Equal(t, strings.Replace(body, "bad n3w-t0ken", "bad "+redaction.Mask, 1), string(outcome.Body))
	}
}

func TestASecretAtTheCutLeavesNoBeginning(t *testing.T) {
	t.Parallel()
	const secret = "ZZ-a-long-secret-ZZ"
	for padding := range 60 {
		text := strings.Repeat(".", padding) + secret
		require.NotContains(t, oneLine(blank(text, []string{secret}, 40, minInsideBytes), 40), "Z")
	}
}

func TestTheTasksCredentialsAreInNoMessage(t *testing.T) {
	t.Parallel()
	r := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		echo := []string{
			r.RequestURI, r.URL.Query().Get("sig"), password, r.Header.Get("Authorization"), r.Header.Get("X-Pay"),
			strings.TrimPrefix(r.Header.Get("X-Auth"), "Key "),
		}
		http.Error(w, strings.Join(echo, " | "), http.StatusForbidden)
	})
	r.URL = strings.Replace(r.URL, "//", "//me:hunter2@", 1) + "/pay?sig=abc%2Fdefgh&v=1"
	r.Headers = map[string]string{"X-Pay": "Key ${secret:PAY}", "X-Auth": "Key literal-key"}
	require.Equal(t, strings.ReplaceAll("HTTP 403 Forbidden: /pay?§&§ | § | § | Basic § | Key § | §", "§", redaction.Mask),
		send(t, r).Error.Message)
}

func TestAnOutcomeKeepsAResolvedSecretOnlyWhereAWorkflowGetsItAndSaysSo(t *testing.T) {
	t.Parallel()
	echo := `{"seen":"Key ` + strings.ReplaceAll(paySecret, "/", `\/`) + `","password":"raw"}`
	headers := map[string]string{"X-Pay": "Key ${secret:PAY}", "X-Stage": "${secret:SHORT}"}

	r := serve(t, answer(401, jsonType, echo, "Satay-Usage", echo))
	r.Headers = headers
	outcome := send(t, r)
	require.Equal(t, `{"seen":"Key `+redaction.Mask+`","password":"raw"}`, string(outcome.Body))
	require.Empty(t, outcome.Echoed)
	require.Equal(t, `[{"seen":"Key `+redaction.Mask+`","password":"raw"}]`, string(outcome.Usage))
	require.NotContains(t, outcome.Error.Message, "live")

	r = serve(t, answer(402, jsonType, `{"account":"`+paySecret+`"}`))
	r.Headers = headers
	outcome = send(t, r)
	require.Equal(t, `{"account":"`+paySecret+`"}`, string(outcome.Body))
	require.Contains(t, outcome.Echoed, paySecret)

	inURL := `"` + url.QueryEscape(paySecret) + `"`
	for result, echoes := range map[string]bool{echo: true, inURL: true, `"prod"`: false} {
		r = serve(t, answer(200, jsonType, result))
		r.Headers = headers
		outcome = send(t, r)
		require.Equal(t, result, string(outcome.Result))
		require.Equal(t, echoes, slices.Contains(outcome.Echoed, paySecret), result)
	}
}

func TestErrorsAreBounded(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("語", 50_000)
	for body, limit := range map[string]int{
		`{"error":{"type":"` + long + `","message":"` + long + `"}}`: maxMessageBytes,
		strings.Repeat("\xff", 2*maxFailureBytes):                    maxExcerptMessageBytes,
	} {
		outcome := send(t, serve(t, answer(500, "", body)))
		require.False(t, outcome.Final)
		require.LessOrEqual(t, len(outcome.Error.Type), maxTypeBytes)
		require.LessOrEqual(t, len(outcome.Error.Message), limit)
		require.True(t, strings.HasSuffix(outcome.Error.Message, "…"))
		require.True(t, utf8.ValidString(outcome.Error.Type+outcome.Error.Message))
	}
}

func TestAnOrdinaryHeaderOrQueryValueDoesNotSpoilAnErrorsType(t *testing.T) {
	t.Parallel()
	for _, errorType := range []string{"InventoryError", "payments_down"} {
		r := serve(t, answer(409, "", `{"error":{"type":"`+errorType+`","message":"m"}}`))
		r.URL, r.Headers = r.URL+"?service=payments", map[string]string{"X-Service": "Inventory"}
		require.Equal(t, errorType, send(t, r).Error.Type)
	}
}
