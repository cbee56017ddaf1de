package webhook

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"
)

const (
	// lookUpTimeout is short because a network that needs a proxy often has no DNS for the world outside.
	lookUpTimeout = 2 * time.Second
	// unresolvedTime is how long a name that did not resolve is not looked up again.
	unresolvedTime = time.Minute
)

var defaultPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// Proxy gives the proxy through which a URL is reached, or nil for none.
type Proxy func(target *url.URL) *url.URL

// NewProxy follows the usual variables, and is nil if they name no proxy. Its error quotes no URL, which may hold a
// password.
func NewProxy(config httpproxy.Config) (Proxy, error) {
	if config.HTTPProxy == "" && config.HTTPSProxy == "" {
		return nil, nil
	}
	config.CGI = false
	// httpproxy passes over a URL that it cannot read, and the calls would then leave without their proxy.
	for _, given := range [][2]string{{"HTTP_PROXY", config.HTTPProxy}, {"HTTPS_PROXY", config.HTTPSProxy}} {
		via, _ := (&httpproxy.Config{HTTPProxy: given[1]}).ProxyFunc()(&url.URL{Scheme: "http", Host: "any.invalid"})
		if given[1] != "" && (via == nil || defaultPorts[via.Scheme] == "" || via.Hostname() == "" || len(via.Path) > 1) {
			return nil, fmt.Errorf("%s must be an http, https or socks5 URL like http://proxy.example:3128, "+
				"with any special characters of its password percent-encoded", given[0])
		}
	}
	choose := config.ProxyFunc()
	return func(target *url.URL) *url.URL {
		via, _ := choose(target) // It fails only under CGI.
		return via
	}, nil
}

// proxies opens connections through a proxy, which leaves the egress guard no socket of the target's to judge.
type proxies struct {
	choose Proxy
	hosts  AllowList
	lookUp func(ctx context.Context, network, host string) ([]netip.Addr, error)
	// unresolved has, by name, the time at which a look-up last failed.
	unresolved sync.Map
}

// everywhere stands for an empty AllowList beside other entries.
var everywhere = AllowList{{addresses: netip.MustParsePrefix("0.0.0.0/0")}, {addresses: netip.MustParsePrefix("::/0")}}

// check judges a host by every address that it has here, since the proxy may choose any. A name that only the proxy can
// resolve is judged by the name alone.
func (p *proxies) check(ctx context.Context, host string) error {
	if err := p.hosts.checkName(host); err != nil {
		return err
	}
	if address, err := netip.ParseAddr(host); err == nil {
		return p.hosts.checkAddress(host, address)
	}
	if !hostName.MatchString(canonicalName(host)) { // A proxy would take 0x7f000001 or 127.1 for an address.
		return deniedError(host + " is neither a name nor an address in its usual form; correct the task's url")
	}
	needsAddress := len(p.hosts) > 0 && !p.hosts.hasName(host)
	if needsAddress { // Otherwise one lost answer from DNS would have it refused for all of unresolvedTime.
		p.unresolved.Delete(host)
	}
	addresses := p.resolve(ctx, host)
	if len(addresses) == 0 && needsAddress {
		return notListed(host)
	}
	for _, address := range addresses {
		if err := p.hosts.checkAddress(host, address); err != nil {
			return err
		}
	}
	return nil
}

func (p *proxies) resolve(ctx context.Context, host string) []netip.Addr {
	if at, failed := p.unresolved.Load(host); failed && time.Since(at.(time.Time)) < unresolvedTime {
		return nil
	}
	bounded, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	addresses, err := p.lookUp(bounded, "ip", host)
	if err != nil && ctx.Err() == nil {
		p.unresolved.Store(host, time.Now())
	}
	return addresses
}

// connect opens a link to target through via. The operator chose the proxy, so --allow-hosts need not list it.
func (p *proxies) connect(ctx context.Context, via, target *url.URL, config *tls.Config) (link, error) {
	host, address := hostAndPort(target)
	if err := p.check(ctx, host); err != nil {
		return link{}, err
	}
	proxyHost, proxyAddress := hostAndPort(via)
	socket, err := slices.Concat(p.hosts, everywhere).dial(ctx, "tcp", proxyAddress)
	if err != nil {
		return link{}, fmt.Errorf("reach the proxy: %w", err)
	}
	l := link{socket: socket, stream: socket}
	unwatch := context.AfterFunc(ctx, func() { _ = socket.Close() })
	if via.Scheme == "https" {
		config = config.Clone()
		config.NextProtos = nil // CONNECT is spoken in HTTP/1.1.
		_, err = l.secure(ctx, config, proxyHost)
	}
	switch {
	case err != nil:
	case via.Scheme == "socks5" || via.Scheme == "socks5h":
		err = l.socks(via, address)
	case target.Scheme == "https":
		err = l.tunnel(via, address)
	default: // Many proxies allow CONNECT only to port 443.
		l.forwarder = via
	}
	if !unwatch() {
		err = cmp.Or(ctx.Err(), err)
	}
	if err != nil {
		_ = socket.Close()
		return link{}, fmt.Errorf("go through the proxy %s: %w", proxyAddress, err)
	}
	return l, nil
}

// tunnel has the proxy pass the link's bytes on to address.
func (l *link) tunnel(via *url.URL, address string) error {
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address,
		Header: http.Header{"User-Agent": {userAgent}},
	}
	authorizeProxy(request.Header, via)
	if err := request.Write(l.stream); err != nil {
		return err
	}
	// The buffer takes nothing of the tunnel's, since a TLS server is silent until its client has spoken.
	reader := bufio.NewReader(io.LimitReader(l.stream, maxHeaderBytes))
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // Its body is the tunnel.
	if err == nil && response.StatusCode/100 != 2 {
		err = errors.New("it answered " + statusLine(response.StatusCode))
	}
	return err
}

func authorizeProxy(header http.Header, via *url.URL) {
	if via.User != nil {
		header.Set("Proxy-Authorization", "Basic "+basicCredentials(via.User))
	}
}

func (l *link) socks(via *url.URL, address string) error {
	dialer, err := proxy.FromURL(via, dialled{l.socket})
	if err == nil {
		_, err = dialer.Dial("tcp", address)
	}
	return err
}

// dialled is a proxy.Dialer whose one connection is open already.
type dialled struct{ socket net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.socket, nil }
