package webhook

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func allowList(t *testing.T, entries string) (list AllowList) {
	for entry := range strings.FieldsSeq(entries) {
		var host Host
		require.NoError(t, host.UnmarshalText([]byte(entry)))
		list = append(list, host)
	}
	return list
}

// The addresses here are only judged. Nothing is dialled.
func TestWhichAddressesAListAllows(t *testing.T) {
	t.Parallel()
	const allowed, unlisted, local = "", "not in --allow-hosts", "link-local"
	for _, c := range []struct{ list, host, address, want string }{
		{"", "a.example", "192.0.2.1", allowed},
		{"", "localhost", "::1", allowed},
		{"", "a.example", "169.254.0.9", local},
		{"", "a.example", "::ffff:169.254.0.9", local},
		{"", "a.example", "::169.254.0.9", local},
		{"", "a.example", "::ffff:0:169.254.0.9", local},
		{"", "a.example", "64:ff9b::169.254.0.9", local},
		{"", "a.example", "2002:a9fe:9::1", local},
		{"", "a.example", "fe80::1%eth0", local},
		{"a.example", "a.example", "169.254.0.9", local},
		{"0.0.0.0/0 ::/0 169.254.0.0/15", "a.example", "169.254.0.9", local},
		{"::/0", "a.example", "fe80::1", local},
		{"169.254.0.8", "a.example", "169.254.0.9", local},
		{"169.254.0.9", "a.example", "::ffff:169.254.0.9", allowed},
		{"169.254.0.0/16", "a.example", "169.254.0.9", allowed},
		{"fe80::/10", "a.example", "fe80::1%eth0", allowed},
		{"A.example.", "a.EXAMPLE", "10.0.0.1", allowed},
		{"a.example", "a.example.", "10.0.0.1", allowed},
		{"a.example", "b.a.example", "192.0.2.1", unlisted},
		{"*.a.example", "c.b.a.example", "192.0.2.1", allowed},
		{"*.a.example", "a.example", "192.0.2.1", unlisted},
		{"*.a.example", "bada.example", "192.0.2.1", unlisted},
		{"*.a.example", "::1%x.a.example", "::1%x.a.example", unlisted},
		{"192.0.2.0/24", "b.example", "::ffff:192.0.2.1", allowed},
		{"::ffff:192.0.2.0/120", "b.example", "192.0.2.1", allowed},
		{"192.0.2.0/24", "192.0.2.1.example", "127.0.0.1", unlisted},
		{"::/0", "::ffff:127.0.0.1", "::ffff:127.0.0.1", unlisted},
	} {
		err := allowList(t, c.list).checkAddress(c.host, netip.MustParseAddr(c.address))
		if c.want == allowed {
			require.NoError(t, err, c)
		} else {
			require.ErrorContains(t, err, c.want, c)
		}
	}
}

// The addresses here are only judged. Nothing is dialled.
func TestAMetadataAddressIsAllowedOnlyByItsOwnEntry(t *testing.T) {
	t.Parallel()
	for entry, spellings := range map[string]string{
		"100.100.100.200": "::ffff:100.100.100.200 64:ff9b::100.100.100.200 64:ff9b:1::100.100.100.200 2002:6464:64c8::1",
		"fd00:ec2::254":   "fd00:ec2::254%eth0",

		"168.63.129.16": "", "192.0.0.192": "", "fd00:ec2::23": "", "fd20:ce::254": "", "fd00:100::100:200": "",
		"fd00:c1::a9fe:a9fe": "", "fd00:a9fe:a9fe::1": "", "fd00:42::42": "",
	} {
		for spelling := range strings.FieldsSeq(entry + " " + spellings) {
			address := netip.MustParseAddr(spelling)
			for _, list := range []string{"", "a.example", "0.0.0.0/0 ::/0 100.64.0.0/10 fd00::/8"} {
				require.ErrorContains(t, allowList(t, list).checkAddress("a.example", address), "metadata", spelling)
			}
			require.NoError(t, allowList(t, entry).checkAddress("a.example", address))
		}
	}
	for _, neighbour := range []string{"100.100.100.201", "168.63.129.17", "fd00:ec3::254"} {
		require.NoError(t, AllowList{}.checkAddress("a.example", netip.MustParseAddr(neighbour)))
	}
}

func TestANameThatCannotBeAllowedIsNotLookedUp(t *testing.T) {
	t.Parallel()
	require.Error(t, allowList(t, "a.example").checkName("b.example"))
	for _, list := range []string{"", "*.example", "a.example 10.0.0.0/8"} {
		require.NoError(t, allowList(t, list).checkName("b.example"), list)
	}
}

func TestEntriesThatAreNoHostsAreRefused(t *testing.T) {
	t.Parallel()
	for _, entry := range []string{
		"", "*", "*.", "a.*.example", "*a.example", ".example", "https://a.example", "a.example:443", "a b", "é.example",
		"10.0.0.256", "127.1", "0x7f000001", "010.0.0.1", "10.0.0.0/33", "10.0.0.1/8", "[::1]", "fe80::1%eth0",
	} {
		require.Error(t, new(Host).UnmarshalText([]byte(entry)), entry)
	}
}
