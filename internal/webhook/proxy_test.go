package webhook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http/httpproxy"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/tests/harness"
)

// startTinyproxy gives the URL of a real proxy that asks for a password.
func startTinyproxy(t *testing.T) *url.URL {
	harness.Need(t, "tinyproxy")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := free.Addr().(*net.TCPAddr)
	config := filepath.Join(t.TempDir(), "tinyproxy.conf")
	require.NoError(t, os.WriteFile(config,
		fmt.Appendf(nil, "Listen 127.0.0.1\nPort %d\nTimeout 30\nBasicAuth satay hunter2hunter2\n", address.Port), 0o600))
	proxy := exec.Command("tinyproxy", "-d", "-c", config)
	harness.DieWithTests(proxy)
	require.NoError(t, errors.Join(free.Close(), proxy.Start()))
	t.Cleanup(func() { _, _ = proxy.Process.Kill(), proxy.Wait() })
	harness.Until(t, "tinyproxy listens", func() bool {
		conn, err := net.Dial("tcp", address.String())
		return err == nil && conn.Close() == nil
	})
	return &url.URL{Scheme: "http", Host: address.String(), User: url.UserPassword("satay", "hunter2hunter2")}
}

// through sends everything by a proxy, loopback included, and lets nothing be dialled directly.
func through(s *Sender, via *url.URL) {
	s.options.Proxy = func(*url.URL) *url.URL { return via }
	s.pool.proxies.choose = s.options.Proxy
	s.pool.dial = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("dialled directly") }
}

func TestAttemptsAndTokenRequestsGoThroughARealProxy(t *testing.T) {
	t.Parallel()
	via := startTinyproxy(t)
	handler := func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Proxy-Authorization"))
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/token" {
			_, _ = io.WriteString(w, `{"access_token":"the-token"}`)
		} else if assert.Equal(t, "Bearer the-token", r.Header.Get("Authorization")) {
			_, _ = io.Copy(w, r.Body)
		}
	}
	for _, proto := range []string{"plain", protoHTTP1, protoHTTP2} {
		s, r := newSender(t), serve(t, handler)
		if proto != "plain" {
			s, r = serveTLS(t, proto, handler)
		}
		r.OAuth2 = &OAuth2{TokenURL: r.URL + "/token", ClientID: "me", ClientSecret: "${secret:PAY}"}

		through(s, &url.URL{Scheme: "http", Host: via.Host, User: url.UserPassword("satay", "a-wrong-password")})
		outcome := s.Send(t.Context(), r)
		requireFailure(t, outcome, OAuthError)
		if proto != "plain" { // Tinyproxy may reset a connection on which it has left a body unread.
			require.Regexp(t, "the proxy .* answered HTTP 40[17]", outcome.Error.Message)
		}
		require.NotContains(t, outcome.Error.Message, "a-wrong-password")

		through(s, via)
		for range 2 {
			require.Equal(t, journal.Outcome{Result: r.Body, Status: 200}, s.Send(t.Context(), r), proto)
		}

		s.pool.close()
		s.pool.proxies.hosts = allowList(t, "127.0.0.2")
		requireFailure(t, s.Send(t.Context(), r), EgressDeniedError)
	}
}

func TestAProxyMaySpeakTLSOrSOCKS(t *testing.T) {
	t.Parallel()
	// Each plays both the proxy and the handler behind it.
	s, secure := serveTLS(t, protoHTTP1, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) })
	through(s, &url.URL{Scheme: "https", Host: strings.TrimPrefix(secure.URL, "https://")})
	require.Equal(t, `"http://127.0.0.1:9/a"`, string(s.Send(t.Context(), requestTo("http://127.0.0.1:9/a")).Result))

	socks := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.RequestURI)
	}))
	socks.Config.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		for _, step := range [][2]string{
			{"\x05\x01\x00", "\x05\x00"},
			{"\x05\x01\x00\x01\x7f\x00\x00\x01\x00\x09", "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"},
		} {
			got := make([]byte, len(step[0]))
			_, _ = io.ReadFull(c, got)
			assert.Equal(t, step[0], string(got))
			_, _ = io.WriteString(c, step[1])
		}
		return ctx
	}
	socks.Start()
	t.Cleanup(socks.Close)
	through(s, &url.URL{Scheme: "socks5", Host: socks.Listener.Addr().String()})
	s.pool.closeIdle(0)
	require.Equal(t, `"/b"`, string(s.Send(t.Context(), requestTo("http://127.0.0.1:9/b")).Result))
}

func TestASilentProxyEndsInATimeout(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	s, r := newSender(t), requestTo("https://127.0.0.1:9")
	through(s, &url.URL{Scheme: "http", Host: silent.Addr().String()})
	r.Timeout = 20 * time.Millisecond
	requireFailure(t, s.Send(t.Context(), r), journal.TimeoutError)
}

// The hosts here are only judged. Nothing is looked up or dialled.
func TestTheEgressGuardJudgesATargetBehindAProxy(t *testing.T) {
	t.Parallel()
	lookUp := func(_ context.Context, _, host string) (addresses []netip.Addr, err error) {
		for address := range strings.FieldsSeq(map[string]string{
			"inside.test": "10.0.0.1", "both.test": "10.0.0.1 192.0.2.1", "metadata.test": "192.0.2.1 169.254.169.254",
		}[host]) {
			addresses = append(addresses, netip.MustParseAddr(address))
		}
		if addresses == nil {
			err = errors.New("no such host")
		}
		return addresses, err
	}
	for entries, hosts := range map[string]struct{ allowed, denied string }{
		"": {"inside.test unknown.test 10.0.0.1", "metadata.test 169.254.169.254 2852039166 0xa9fea9fe 169.254.43518"},

		"*.test":     {"both.test unknown.test", "metadata.test other.invalid 10.0.0.1"},
		"10.0.0.0/8": {"inside.test 10.0.0.2", "both.test unknown.test 192.0.2.1"},
	} {
		p := &proxies{hosts: allowList(t, entries), lookUp: lookUp}
		for host := range strings.FieldsSeq(hosts.allowed) {
			require.NoError(t, p.check(t.Context(), host), "%s under %q", host, entries)
		}
		for host := range strings.FieldsSeq(hosts.denied) {
			require.ErrorAs(t, p.check(t.Context(), host), new(deniedError), "%s under %q", host, entries)
		}
	}
}

func TestAFailedLookUpIsRememberedOnlyForANameThatNeedsNoAddress(t *testing.T) {
	t.Parallel()
	var addresses []netip.Addr
	lookUps := map[string]int{}
	p := &proxies{hosts: allowList(t, "10.0.0.0/8 listed.test")}
	p.lookUp = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		if lookUps[host]++; addresses == nil {
			return nil, errors.New("no answer")
		}
		return addresses, nil
	}
	require.NoError(t, p.check(t.Context(), "listed.test"))
	require.ErrorAs(t, p.check(t.Context(), "inside.test"), new(deniedError))

	addresses = []netip.Addr{netip.MustParseAddr("10.0.0.1")}
	require.NoError(t, p.check(t.Context(), "listed.test"))
	require.NoError(t, p.check(t.Context(), "inside.test"))
	require.Equal(t, map[string]int{"listed.test": 1, "inside.test": 2}, lookUps)
}

func TestTheProxyVariablesAreFollowedOrRefused(t *testing.T) {
	t.Parallel()
	choose, err := NewProxy(httpproxy.Config{HTTPSProxy: "proxy.test:3128", NoProxy: ".inside.test"})
	require.NoError(t, err)
	require.Equal(t, "http://proxy.test:3128", choose(&url.URL{Scheme: "https", Host: "api.test"}).String())
	require.Nil(t, choose(&url.URL{Scheme: "https", Host: "api.inside.test"}))
	require.Nil(t, choose(&url.URL{Scheme: "http", Host: "api.test"}))
	for _, bad := range []string{"ftp://proxy.test", "http://me:hunter2%@p.test", "http://me:hunter2#@p.test", " "} {
		_, err := NewProxy(httpproxy.Config{HTTPProxy: bad})
		require.ErrorContains(t, err, "HTTP_PROXY must be", bad)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
