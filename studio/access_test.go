package studio_test

import (
	"compress/gzip"
	"io"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/chromium"
	"github.com/satay-go/satay/tests/harness"
)

func TestAWrongTokenIsRefusedAndTheRightOneLeavesTheAddress(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("payroll", script(`return 1;`))
	run := s.Execute("payroll", "null")
	b := newTab(chromium.Tab(t), t, s.URL())
	b.expect("401")

	b.do(chromedp.Navigate(s.URL() + "/?token=wrong#/runs/" + run.ID))
	b.see("[role=alert]", "refused this token")
	b.count(0, "body", "payroll")
	require.Equal(t, s.URL()+"/#/runs/"+run.ID, b.address())
	b.fill("Token", "“"+s.Token()+"”")
	b.press(kb.Enter)
	b.see("[role=alert]", "character")
	b.fill("Token", " "+s.Token()+" ")
	b.press(kb.Enter)
	b.see("h1", "payroll")
}

func TestEachTokenIsOfferedOnlyWhatItMayDo(t *testing.T) {
	t.Parallel()
	const reader, runner = "reader-token-0123456789", "runner-token-0123456789"
	s := harness.Start(t, harness.Flags("--read-token", reader, "--run-token", runner))
	s.PutTask("fail", harness.NewHandler(t, harness.Fail("Down", "no answer")).URL)
	s.PutSteps("failing", "fail")
	s.PutWorkflow("waiting", script(`await ctx.waitForEvent("go");`))
	failed, waiting := s.Execute("failing", "null"), s.StartRun("waiting", "null")
	pages := []struct{ path, drawn string }{
		{"/runs", "tbody tr"}, {"/runs/" + failed.ID + "?step=fail:0", ".attempt"},
		{"/runs/" + waiting.ID, ".notice.wait"}, {"/tasks", "tbody tr"},
	}
	b := open(t, s)
	b.see("h1", "Runs")
	require.Equal(t, s.URL()+"/#/runs", b.address())

	for token, want := range map[string]string{
		s.Token(): "Retry matching…,Start a run,Fork,Retry,Fork from here,Send an event,Upgrade,Pause,Cancel," +
			"Send it,Pause fail",
		runner: "Start a run,Fork,Retry,Fork from here,Send an event,Cancel,Send it",
		reader: "",
	} {
		b.do(chromedp.Navigate(s.URL() + "/?token=" + url.QueryEscape(token)))
		var offered []string
		for _, page := range pages {
			b.visit(page.path)
			b.see(page.drawn)
			offered = append(offered, eval[[]string](b, `() => `+find+`("button.button").map((e) => e.textContent)`)...)
		}
		require.Equal(t, want, strings.Join(offered, ","))
	}
}

func TestTheBundleIsSmallAndServedUnderAStrictPolicy(t *testing.T) {
	t.Parallel()
	anyone := harness.Start(t).WithToken("")
	var size counter
	require.NoError(t, fs.WalkDir(os.DirFS("dist"), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		served := anyone.Get("/" + strings.TrimSuffix(path, "index.html")).Expect(200)
		policy := served.Header.Get("Content-Security-Policy")
		require.Contains(t, policy, "default-src 'none'", path)
		require.Contains(t, policy, "frame-ancestors 'none'", path)
		require.NotRegexp(t, `unsafe|\*|:`, policy, path)
		require.Equal(t, "no-referrer", served.Header.Get("Referrer-Policy"), path)
		packer := gzip.NewWriter(&size)
		_, err = io.WriteString(packer, served.Body)
		require.NoError(t, err)
		return packer.Close()
	}))
	t.Logf("the bundle is %d bytes gzipped", size)
	require.Greater(t, int(size), 10_000)
	require.Less(t, int(size), 150_000)
}

type counter int

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}
