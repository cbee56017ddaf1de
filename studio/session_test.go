package studio_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/chromium"
	"github.com/satay-go/satay/tests/harness"
)

// underPaths serves a service under each of some path prefixes of one origin, which it gives.
func underPaths(t *testing.T, s *harness.Server, prefixes ...string) string {
	target, err := url.Parse(s.URL())
	require.NoError(t, err)
	routes := http.NewServeMux()
	for _, prefix := range prefixes {
		routes.Handle(prefix+"/", http.StripPrefix(prefix, httputil.NewSingleHostReverseProxy(target)))
	}
	proxy := httptest.NewServer(routes)
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// another opens an address in a new tab of the same browser.
func (b *tab) another(origin, path string) *tab {
	b.t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx)
	b.t.Cleanup(closeTab)
	other := newTab(ctx, b.t, origin)
	other.expect("401")
	other.do(chromedp.Navigate(origin + path))
	return other
}

func TestSigningOutSignsOutEveryTabOfStudioAndSwaggerUI(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	origin := underPaths(t, s, "/satay", "/neighbour")
	const signedIn, signedOut = ".btn.authorize.locked", ".btn.authorize.unlocked"
	studio := newTab(chromium.Tab(t), t, origin)
	studio.expect("401")
	studio.do(chromedp.Navigate(origin + "/satay/?token=" + s.Token() + "#/runs"))
	studio.see("h1", "Runs")
	swagger := studio.another(origin, "/satay/docs")
	swagger.see(signedIn)

	// This tab is away during the sign-out. What it finds under another path is not given the token.
	away := studio.another(origin, "/satay/#/runs")
	away.see("h1", "Runs")
	away.do(chromedp.Navigate(origin + "/neighbour/"))
	away.see("h1", "Sign in")

	studio.click(`[aria-label="Sign out"]`)
	studio.see("h1", "Sign in")
	swagger.see(signedOut)
	eval[bool](away, `() => !!setTimeout(() => history.back())`)
	away.until("it is back", `() => location.pathname === "/satay/"`)
	away.see("h1", "Sign in")

	swagger.click(signedOut)
	swagger.fill("auth-bearer-value", s.Token())
	swagger.click(".modal-ux button", "Authorize")
	swagger.see(".modal-ux button", "Logout")
	studio.do(chromedp.Reload())
	studio.see("h1", "Runs")

	swagger.click(".modal-ux button", "Logout")
	swagger.see(signedOut)
	studio.see("h1", "Sign in")
	for _, b := range []*tab{swagger, studio, away} {
		b.until("the tab has no token", `(token) => !JSON.stringify([sessionStorage, localStorage]).includes(token)`,
			s.Token())
	}
}

func TestAFrozenServiceGivesAWarningUntilItAnswers(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("approval", script(`await ctx.waitForEvent("decision");`))
	run := s.StartRun("approval", "null")
	b := open(t, s)
	b.visit("/runs/" + run.ID)
	b.seeStatus("waiting")
	const warning = "The service is not answering"
	b.count(0, "[role=alert]", warning)

	s.Signal(syscall.SIGSTOP)
	b.see("[role=alert]", warning)
	b.click("button", "Send an event")
	b.see("dialog [role=alert]", warning)

	s.Signal(syscall.SIGCONT)
	b.count(0, "[role=alert]", warning)
	s.Post("/v1/runs/"+run.ID+"/cancel", `{}`)
	b.seeStatus("cancelled")
}
