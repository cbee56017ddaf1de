package studio_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/chromium"
	"github.com/satay-go/satay/tests/firefox"
	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

// walkMainPaths does an operator's usual work in Studio, which is at url, and checks each effect through the API.
func walkMainPaths(t *testing.T, b browser, url string, api *harness.Client) {
	card := harness.NewHandler(t, harness.Fail("GatewayError", "the bank did not answer"), harness.OK(`"paid"`))
	api.PutTask("charge_card", card.URL, `"retries":0`)
	api.PutWorkflow("checkout", script(`await tasks.charge_card(input);
		return input.amount > 100 ? ctx.waitForEvent("decision") : "needs no approval";`))
	api.PutWorkflow("greeting", script(`return "hello";`))
	api.Execute("greeting", "null")
	api.Execute("checkout", `{"amount":120}`, `"run_id":"order-1042"`)
	newest := func() string { return api.Runs("")[0].ID }
	p := person{t, b}
	t.Cleanup(p.logPageOnFailure)

	require.NoError(t, b.Navigate(url))
	p.fill("Token", api.Token())
	p.click("button", "Sign in")
	p.click("link", "Runs")
	p.see("heading", "Runs")
	p.see("link", "greeting")

	p.click("link", "checkout")
	p.see("heading", "checkout")
	p.read("GatewayError the bank did not answer")
	p.click("link", "See the attempts")
	p.read("Attempt 1")

	p.click("button", "Retry")
	p.see("heading", "Retry this run")
	p.click("button", "Retry")
	p.click("button", "Send an event")
	retry := newest()
	require.NotEqual(t, "order-1042", retry)
	p.fill("Payload", `{"approval":9007199254740993}`)
	p.click("button", "Send")
	p.read(`"approval": 9007199254740993`)
	require.Equal(t, `{"approval":9007199254740993}`, string(api.Result(retry).Result))

	p.click("button", "Fork")
	p.fill("Input", `{"amount":7}`)
	p.click("button", "Fork")
	p.read(`"needs no approval"`)
	require.Equal(t, `"needs no approval"`, string(api.Result(newest()).Result))
	require.Len(t, api.Runs(""), 4)

	p.click("link", "Compare")
	p.see("heading", "Compare")
	p.read(`"amount": 120`, `"amount": 7`, "charge_card")

	p.click("link", "API")
	p.see("button", "Authorize")
	p.read("/v1/runs")
	require.NoError(t, b.Navigate(url))
	p.click("button", "Sign out")
	p.see("heading", "Sign in")
	require.NoError(t, b.Navigate(url))
	p.see("heading", "Sign in")
}

func TestTheMainPathsInFirefox(t *testing.T) {
	harness.Long(t)
	t.Parallel()
	harness.Isolated(t, func() {
		s := harness.Start(t)
		walkMainPaths(t, firefox.Open(t), s.URL()+"/", s.Client)
	})
}

func TestTheMainPathsBehindNginxAndOnTwoNodes(t *testing.T) {
	harness.Long(t)
	t.Parallel()
	harness.Isolated(t, func() {
		database := harness.Database(pgtest.Shared(t).Database(t))
		first := harness.Start(t, database)
		second := harness.Start(t, database, harness.Token(first.Token()))
		url, accessLog := startNginx(t, first, second)
		b := newTab(chromium.Tab(t), t, url)
		b.expect("401")

		walkMainPaths(t, chromiumBrowser{b}, url+"/", first.Client)

		served, err := os.ReadFile(accessLog)
		require.NoError(t, err)
		for _, node := range []*harness.Server{first, second} {
			require.Contains(t, string(served), node.URL()+" 200 /ops/satay/v1/runs")
		}
	})
}

// nginxConfig takes turns between two nodes. Its port is free, since the test has a network of its own.
const nginxConfig = `
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	log_format nodes 'http://$upstream_addr $status $request_uri';
	access_log access.log nodes;
	upstream satay { server %s; server %s; }
	server {
		listen 127.0.0.1:8080;
		location /ops/satay/ { proxy_pass http://satay/; }
		location / { return 404; }
	}
}`

func startNginx(t *testing.T, first, second *harness.Server) (url, accessLog string) {
	harness.Need(t, "nginx")
	dir := t.TempDir()
	config := fmt.Sprintf(nginxConfig,
		strings.TrimPrefix(first.URL(), "http://"), strings.TrimPrefix(second.URL(), "http://"))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(config), 0o600))
	nginx := exec.CommandContext(t.Context(), "nginx", "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	nginx.Stderr = os.Stderr
	require.NoError(t, nginx.Start())
	t.Cleanup(func() { _ = nginx.Wait() }) // The end of the test kills it.
	harness.Until(t, "nginx listens", func() bool {
		_, err := os.Stat(filepath.Join(dir, "nginx.pid"))
		return err == nil
	})
	return "http://127.0.0.1:8080/ops/satay", filepath.Join(dir, "access.log")
}
