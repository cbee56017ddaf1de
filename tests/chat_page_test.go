package tests

import (
	"bufio"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/chromium"
	"github.com/satay-go/satay/tests/harness"
)

// serveChatPage runs the chat example's own server, and gives its origin.
func serveChatPage(t *testing.T, dir string) string {
	harness.NeedNode(t)
	cmd := exec.CommandContext(t.Context(), "node", filepath.Join(dir, "handler.mjs"))
	cmd.Env = append(os.Environ(), "PORT=0")
	harness.DieWithTests(cmd)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(line[strings.Index(line, "http://"):])
}

func TestTheChatPageShowsEachLineOnceAcrossAKillASuccessorAndARetry(t *testing.T) {
	t.Parallel()
	tab, dir := chromium.Tab(t), filepath.Join(harness.Root(t), "examples", "chat")
	origin := serveChatPage(t, dir)
	s := harness.Start(t, harness.Flags("--cors-origins", origin))
	source, err := os.ReadFile(filepath.Join(dir, "chat.js"))
	require.NoError(t, err)
	s.PutTask("think", origin+"/model")
	s.PutTask("look_up_order", origin+"/order")
	s.PutTask("refund", origin+"/broken")
	s.PutWorkflow("chat", string(source))
	s.StartRun("chat", "null", `"run_id":"chat"`)
	token := s.FeedToken("chat", `"events":["message","approval"]`)
	given := url.Values{"service": {s.URL()}, "run": {"chat"}, "token": {token}}

	textOf := func(id string) string {
		text, err := chromedp.Run(tab, chromedp.Evaluate[string](`document.getElementById("`+id+`").innerText`))
		require.NoError(t, err)
		return text
	}
	var lines []string
	await := func(status string, more ...string) {
		t.Helper()
		lines = append(lines, more...)
		harness.Until(t, "the page says "+status, func() bool {
			return strings.HasPrefix(textOf("status"), status) && strings.Count(textOf("lines"), "\n")+1 >= len(lines)
		})
		require.Equal(t, strings.Join(lines, "\n"), textOf("lines"))
		require.Empty(t, textOf("problem"))
	}
	say := func(text string) {
		require.NoError(t, chromedp.Do(tab, chromedp.SendKeys(chromedp.CSS("#text"), text+"\r")))
	}
	const more = "Is there anything else?"

	require.NoError(t, chromedp.Do(tab, chromedp.Navigate(origin+"/#"+given.Encode())))
	await("Ready")
	say("<b>7</b>")
	await("Ready", "<b>7</b>", "Order 7 was delivered on Monday.", more)

	address := strings.TrimPrefix(s.URL(), "http://")
	s.Kill()
	await("Reconnecting")
	say("8") // The page sends it again until the service is back.
	s.Restart(harness.Flags("--addr", address))
	await("Ready", "8", "Order 8 was delivered on Monday.", more)
	successor := s.Run("chat").ContinuedAs
	require.NotEmpty(t, successor)

	say("refund 7")
	await("Waiting for your approval", "refund 7")
	require.Equal(t, "Allow refund of order 7?", textOf("question"))
	require.NoError(t, chromedp.Do(tab, chromedp.Click(chromedp.CSS("#allow"), chromedp.NodeVisible)))
	await("Something went wrong")
	s.PutTask("refund", origin+"/refund")
	s.Post("/v1/runs/"+successor+"/retry", "").Run()
	await("Ready", "Order 7 is refunded.", more)

	say("bye")
	await("The chat has ended", "bye")
	require.NoError(t, chromedp.Do(tab, chromedp.Reload()))
	await("The chat has ended")
}
