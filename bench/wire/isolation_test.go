package wire

import (
	"net"
	"strings"
	"testing"
)

func TestAnyInterfaceButLoopbackIsRefused(t *testing.T) {
	t.Parallel()
	loopback := net.Interface{Name: "lo", Flags: net.FlagLoopback | net.FlagUp}
	if err := loopbackAlone([]net.Interface{loopback}); err != nil {
		t.Errorf("loopback alone: %v", err)
	}
	for _, other := range []net.Interface{{Name: "eth0", Flags: net.FlagUp}, {Name: "wlan0"}} {
		err := loopbackAlone([]net.Interface{loopback, other})
		if err == nil || !strings.Contains(err.Error(), other.Name) {
			t.Errorf("error = %v, want one that names %s", err, other.Name)
		}
	}
}
