package server

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/idna"

	"github.com/satay-go/satay/internal/api"
)

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

var hostAndPort = regexp.MustCompile(`^(\[[0-9a-f:.]+\]|[^:\[\]]+)(:\d+)?$`)

// origins gives --cors-origins as browsers write them in the Origin header.
func (c *Config) origins() (origins []string, err error) {
	for _, given := range c.CORSOrigins {
		if given = strings.TrimSpace(given); given == api.AnyOrigin {
			if c.open() {
				return nil, errors.New("--cors-origins '*' would let any web page in with --no-auth or --demo; name the origins")
			}
			origins = append(origins, given)
			continue
		}
		u, err := url.Parse(strings.ToLower(given))
		if err != nil || u.Scheme == "" || !hostAndPort.MatchString(u.Host) || u.Path != "" && u.Path != "/" ||
			strings.ContainsAny(given, "*?#@") {
			return nil, fmt.Errorf("--cors-origins: %q is not an origin; give a scheme, a host and any port, "+
				"as in https://app.example.com, or * for all", given)
		}
		host, err := idna.ToASCII(u.Hostname())
		if err != nil {
			return nil, fmt.Errorf("--cors-origins: %w", err)
		}
		host = strings.Replace(u.Host, u.Hostname(), host, 1)
		origins = append(origins, u.Scheme+"://"+strings.TrimSuffix(host, defaultPorts[u.Scheme]))
	}
	return origins, nil
}
