package webhook

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
)

// EgressDeniedError is the type of error of an attempt whose host the service may not call.
const EgressDeniedError = "EgressDeniedError"

// Host is an entry of an AllowList: a name, *.name for all its subdomains, an address or a CIDR range.
type Host struct {
	name      string // with a leading dot for subdomains
	addresses netip.Prefix
}

// The last label must begin with a letter, or a mistyped address would pass for a name.
var hostName = regexp.MustCompile(`^([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*$`)

// UnmarshalText reads an entry.
func (h *Host) UnmarshalText(text []byte) error {
	entry := strings.TrimSpace(string(text))
	addresses, err := netip.ParsePrefix(entry)
	if address, notOne := netip.ParseAddr(entry); notOne == nil && address.Zone() == "" {
		addresses, err = address.Prefix(address.BitLen())
	}
	switch name := canonicalName(entry); {
	case err == nil && addresses != addresses.Masked():
		return fmt.Errorf("%q has bits set past its length; write %s for the range, or %s for the one address",
			entry, addresses.Masked(), addresses.Addr())
	case err == nil && addresses.Addr().Is4In6():
		*h = Host{addresses: netip.PrefixFrom(addresses.Addr().Unmap(), addresses.Bits()-96)}
	case err == nil:
		*h = Host{addresses: addresses}
	case hostName.MatchString(strings.TrimPrefix(name, "*.")):
		*h = Host{name: strings.TrimPrefix(name, "*")}
	default:
		return fmt.Errorf("%q is not a host; write one like api.example.com, *.example.com, 10.0.0.7 or 10.0.0.0/8, "+
			"in ASCII and with no scheme, port or path", entry)
	}
	return nil
}

func canonicalName(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }

// AllowList says which hosts attempts may reach. An empty one allows every address that is not guarded.
type AllowList []Host

// deniedError says why a connection was not opened.
type deniedError string

func (e deniedError) Error() string { return string(e) }

func notListed(what string) error {
	return deniedError(what + " is not in --allow-hosts; add it there, or correct the task's url")
}

// checkName refuses a host that no address could make acceptable, so that not even a DNS query leaves for it.
func (l AllowList) checkName(host string) error {
	if len(l) == 0 || l.hasName(host) || slices.ContainsFunc(l, func(h Host) bool { return h.addresses.IsValid() }) {
		return nil
	}
	return notListed(host)
}

// checkAddress judges an address that host resolved to.
func (l AllowList) checkAddress(host string, address netip.Addr) error {
	address = address.WithZone("").Unmap() // No prefix contains a zoned or mapped address.
	what := address.String()
	if what != host {
		what = host + " (" + what + ")"
	}
	inner := embeddedIPv4(address)
	if i := slices.IndexFunc(guarded, func(p netip.Prefix) bool { return p.Contains(inner) }); i >= 0 {
		lists := func(h Host) bool { return h.addresses.Contains(inner) && h.addresses.Bits() >= guarded[i].Bits() }
		if slices.ContainsFunc(l, lists) {
			return nil
		}
		return deniedError(what +
			" is a link-local or cloud metadata address, which is called only if --allow-hosts lists that address")
	}
	covers := func(h Host) bool { return h.addresses.Contains(address) }
	if len(l) == 0 || l.hasName(host) || slices.ContainsFunc(l, covers) {
		return nil
	}
	return notListed(what)
}

func (l AllowList) hasName(host string) bool {
	name := canonicalName(host)
	// The zone of an IPv6 address can be made to end like a subdomain.
	return hostName.MatchString(name) && slices.ContainsFunc(l, func(h Host) bool {
		return h.name == name || strings.HasPrefix(h.name, ".") && strings.HasSuffix(name, h.name)
	})
}

// guarded are the addresses at which clouds hand out credentials. Neither a name nor a wider range allows them.
var guarded = []netip.Prefix{
	netip.MustParsePrefix("169.254.0.0/16"),         // link-local
	netip.MustParsePrefix("fe80::/10"),              // link-local
	netip.MustParsePrefix("fd00:ec2::/64"),          // AWS, for instances and for pods
	netip.MustParsePrefix("fd20:ce::254/128"),       // Google
	netip.MustParsePrefix("168.63.129.16/32"),       // Azure
	netip.MustParsePrefix("100.100.100.200/32"),     // Alibaba
	netip.MustParsePrefix("fd00:100::100:200/128"),  // Alibaba
	netip.MustParsePrefix("192.0.0.192/32"),         // Oracle
	netip.MustParsePrefix("fd00:c1::a9fe:a9fe/128"), // Oracle
	netip.MustParsePrefix("fd00:a9fe:a9fe::1/128"),  // Akamai
	netip.MustParsePrefix("fd00:42::42/128"),        // Scaleway
}

// ipv4Embeddings are the IPv6 ranges whose addresses lead to the IPv4 address that follows the prefix.
var ipv4Embeddings = []netip.Prefix{
	netip.MustParsePrefix("::/96"),           // IPv4-compatible
	netip.MustParsePrefix("::ffff:0:0:0/96"), // IPv4-translated
	netip.MustParsePrefix("64:ff9b::/96"),    // NAT64
	netip.MustParsePrefix("64:ff9b:1::/96"),  // NAT64 for local use
	netip.MustParsePrefix("2002::/16"),       // 6to4
}

// embeddedIPv4 is the IPv4 address inside an IPv6 one, or else the address itself.
func embeddedIPv4(address netip.Addr) netip.Addr {
	for _, carrier := range ipv4Embeddings {
		if carrier.Contains(address) {
			return netip.AddrFrom4([4]byte(address.AsSlice()[carrier.Bits()/8:]))
		}
	}
	return address
}

// dial judges each address just before its socket connects, so what is judged is what is reached, whatever DNS
// answers at another time.
func (l AllowList) dial(ctx context.Context, network, hostPort string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, fmt.Errorf("read the host: %w", err)
	}
	if err := l.checkName(host); err != nil {
		return nil, err
	}
	var tried atomic.Bool // IPv4 and IPv6 are dialled side by side.
	dialer := net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error {
		address, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return fmt.Errorf("read the resolved address: %w", err)
		}
		if err = l.checkAddress(host, address.Addr()); err == nil {
			tried.Store(true)
		}
		return err
	}}
	conn, err := dialer.DialContext(ctx, network, hostPort)
	if _, denied := errors.AsType[deniedError](err); denied && tried.Load() {
		// The dialer reports only the first address's error, which here would blame the list for an outage.
		return nil, errors.New("none of its allowed addresses took the connection")
	}
	return conn, err
}
