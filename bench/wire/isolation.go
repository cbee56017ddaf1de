package wire

import (
	"fmt"
	"net"
)

// RequireIsolation fails unless this process can reach nothing but loopback. Peers are other people's programs, and
// one of them calls home at every start.
func RequireIsolation() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	return loopbackAlone(interfaces)
}

// loopbackAlone refuses an interface that is down too, since it may come up while a peer runs.
func loopbackAlone(interfaces []net.Interface) error {
	for _, i := range interfaces {
		if i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("a peer starts only in a network namespace that has loopback alone, and this one has %s; "+
				"use make bench-peers", i.Name)
		}
	}
	return nil
}
