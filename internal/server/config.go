package server

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/values"
	"github.com/satay-go/satay/internal/webhook"
)

// Config is the service's flags. Each can also be set by a variable: SATAY_ and its name in capitals.
//
//nolint:lll // A tag cannot be wrapped.
type Config struct {
	Addr          string   `default:"127.0.0.1:8787" help:"Host and port to listen on."`
	DataDir       string   `default:"./.satay" help:"Folder for the database and the token."`
	DatabaseURL   string   `help:"Keep the store in this PostgreSQL database, which any number of nodes can share."`
	NodeLease     Duration `default:"15s" help:"How long a node on PostgreSQL may be silent before others take over its runs."`
	PublicURL     string   `help:"Where handlers reach the service, for callbacks. Unset, the address that it listens on."`
	Token         string   `help:"The admin token, or a list of them with 16 characters or more each. Unset, one is made at the first start and kept in the data directory."`
	RunToken      string   `help:"Tokens that may start, fork, retry and cancel a run, send events, and read."`
	ReadToken     string   `help:"Tokens that may only read."`
	CORSOrigins   []string `name:"cors-origins" help:"The origins whose pages may call the API, as with a feed token, or * for all."`
	SecretsDir    string   `help:"A folder with a file for each secret, which is read again when it changes."`
	AllowReveal   Switch   `help:"Let the admin token skip read redaction with ?reveal=true. Each use is logged."`
	NoAuth        Switch   `help:"Ask for no token. Allowed on loopback only."`
	Demo          Switch   `help:"Serve and register the examples. Implies --no-auth."`
	ShutdownGrace Duration `default:"35s" help:"How long attempts in flight may take to finish after a stop signal."`
	LogLevel      string   `default:"info" enum:"debug,info,warn,error" help:"The least level that is logged: ${enum}."`
	LogFormat     string   `default:"text" enum:"text,json" help:"The form of log lines: ${enum}."`

	ReuseMovedStore Switch `help:"Serve a store that \"satay db copy\" has moved. Only if no node will ever use the copy."`

	Retention Retention `help:"Delete runs this long after they end, as in 30d or 12h. Unset, everything is kept."`

	OnFailure string `help:"Start this workflow when a run fails, unless the run's workflow has its own on_failure."`

	EffectSafety   string   `default:"warn" enum:"off,warn,strict" group:"Safety" help:"What an unguarded side effect causes, unless its start says: ${enum}."`
	WriteRedaction Switch   `group:"Safety" help:"Redact values before they are stored, so that workflows get the mask too: on or off."`
	RedactPatterns []string `default:"${patterns}" sep:"none" group:"Safety" help:"Redact the members whose names contain one of these, given with commas. Only none turns that off."`
	RedactExcept   []string `group:"Safety" help:"Whole names that are never redacted."`

	EncryptionKeys string `placeholder:"KEYS" group:"Safety" help:"Encrypt the store with the first of these that every node has: 32 bytes each, in base64, with commas."`

	AllowHosts     []webhook.Host `group:"Safety" help:"Call only these names, *.subdomains, addresses and CIDR ranges. Unset, any but link-local and cloud metadata addresses."`
	SigningSecrets []string       `group:"Safety" help:"Sign every attempt with each of these Standard Webhooks secrets."`

	Clock string  `default:"real" enum:"real,manual" group:"Testing" help:"Where time comes from: ${enum}."`
	Seed  *uint64 `group:"Testing" help:"Make run ids, jitter and workflows' random numbers repeat."`

	MaxValueSize    Size     `default:"${value_size}" group:"Limits" help:"The largest input, result or event."`
	MaxValueDepth   Count    `default:"${value_depth}" group:"Limits" help:"How deep a value may be nested."`
	MaxSourceSize   Size     `default:"${source_size}" group:"Limits" help:"The largest workflow source."`
	ScriptTimeout   Duration `default:"5s" group:"Limits" help:"The processor time that workflow code may use between two awaits, and ten times as much on replay."`
	MaxScriptMemory Size     `default:"256MiB" group:"Limits" help:"The memory that one run's code may hold."`
	MaxEvents       Count    `default:"${events}" group:"Limits" help:"The most events in one run's journal."`
	MaxMapItems     Count    `default:"${map_items}" group:"Limits" help:"The most items in one map."`
	MaxChildDepth   Count    `default:"${child_depth}" group:"Limits" help:"How deep child workflows may be nested."`
	MaxKeySize      Size     `default:"${key_size}" group:"Limits" help:"The longest key, event type or label."`
	MaxLabels       Count    `default:"${labels}" group:"Limits" help:"The most labels on one run."`
	MaxQueuedStarts Count    `default:"1024" group:"Limits" help:"How many starts of one workflow may queue before more get 503."`
	ScriptCache     Size     `default:"64MiB" group:"Limits" help:"Memory for keeping runs between their steps, in place of replaying them."`

	// Ready, if set, is told the service's URL and admin token once it serves. It must not block.
	Ready func(url, token string) `kong:"-"`
}

// ParserOptions are what a kong parser needs in order to fill a Config.
func ParserOptions() []kong.Option {
	return []kong.Option{kong.DefaultEnvars("SATAY"), kong.PostBuild(unsetEmptyVariables), defaults()}
}

// defaults are those that a tag cannot spell out.
func defaults() kong.Vars {
	limits := journal.DefaultLimits
	return kong.Vars{
		"patterns":    strings.Join(redaction.DefaultPatterns, ","),
		"value_size":  Size(limits.ValueBytes).String(),
		"value_depth": strconv.Itoa(limits.ValueDepth),
		"source_size": Size(limits.SourceBytes).String(),
		"events":      strconv.Itoa(limits.Events),
		"map_items":   strconv.Itoa(limits.MapItems),
		"child_depth": strconv.Itoa(limits.ChildDepth),
		"key_size":    strconv.Itoa(limits.KeyBytes),
		"labels":      strconv.Itoa(limits.Labels),
	}
}

// unsetEmptyVariables makes an empty variable count as unset, for flags and secrets alike. Compose files and shell
// scripts pass one on wherever a value is missing.
func unsetEmptyVariables(*kong.Kong) (err error) {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, "SATAY_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	return err
}

// The sandbox, the journal and a lease cannot work with less than these.
const (
	minScriptMemory = 1 << 20
	minEvents       = 2
	minLease        = Duration(100 * time.Millisecond)
)

// maxKeySize is what PostgreSQL can still index, two to a row.
const maxKeySize = 1024

// Validate checks what the type of no single flag can. kong calls it.
func (c *Config) Validate() error {
	host, _, err := net.SplitHostPort(c.Addr)
	if err != nil {
		return fmt.Errorf("--addr must be a host and a port, like 127.0.0.1:8787: %w", err)
	}
	if _, err := c.signer(); err != nil {
		return err
	}
	if _, err := c.redactor(); err != nil {
		return err
	}
	if _, err := c.keys(); err != nil {
		return err
	}
	if c.EncryptionKeys == "" && os.Getenv("SATAY_ENCRYPTION_KEY") != "" { // The slip would leave values in the clear.
		return errors.New("SATAY_ENCRYPTION_KEY is no setting; name it SATAY_ENCRYPTION_KEYS")
	}
	if _, err := c.origins(); err != nil {
		return err
	}
	if err := checkDataDir(c.DataDir); err != nil {
		return err
	}
	if err := c.checkTokens(); err != nil {
		return err
	}
	if err := journal.CheckName("--on-failure", c.OnFailure); err != nil && c.OnFailure != "" {
		return err
	}
	address, _ := netip.ParseAddr(host)
	switch {
	case c.open() && host != "localhost" && !address.IsLoopback():
		return errors.New("--no-auth and --demo are allowed on loopback only; use --addr 127.0.0.1:8787, or a token")
	case c.open() && c.Token != "":
		return errors.New("a token would not be asked for with --no-auth or --demo; leave out --token or SATAY_TOKEN")
	case c.ScriptTimeout <= 0:
		return errors.New("--script-timeout must be more than 0")
	case c.MaxScriptMemory < minScriptMemory:
		return errors.New("--max-script-memory must be at least 1MiB")
	case c.PublicURL != "" && !isBaseURL(c.PublicURL):
		return errors.New("--public-url must be an http or https URL with no query; " +
			"give the address at which handlers reach the service")
	case c.NodeLease < minLease:
		return errors.New("--node-lease must be at least 100ms")
	case c.MaxKeySize > maxKeySize:
		return fmt.Errorf("--max-key-size must be at most %d", maxKeySize)
	case c.MaxEvents < minEvents:
		return fmt.Errorf("--max-events must be at least %d", minEvents)
	}
	return nil
}

// signer is not left to the flag's type, because kong would quote the variable's value in its error.
func (c *Config) signer() (webhook.Signer, error) {
	signer, err := webhook.NewSigner(strings.Join(c.SigningSecrets, ","))
	if err != nil {
		return nil, fmt.Errorf("--signing-secrets: %w", err)
	}
	return signer, nil
}

// keys is not left to the flag's type either.
func (c *Config) keys() (values.Keys, error) {
	keys, err := values.ParseKeys(c.EncryptionKeys)
	if err != nil {
		return nil, fmt.Errorf("--encryption-keys: %w", err)
	}
	return keys, nil
}

// redactor takes the patterns as they were written, since kong would drop an empty one from the end of a list.
func (c *Config) redactor() (*redaction.Redactor, error) {
	patterns, err := redaction.ParsePatterns(strings.Join(c.RedactPatterns, ","))
	if err != nil {
		return nil, fmt.Errorf("--redact-patterns: %w", err)
	}
	return redaction.New(patterns, c.RedactExcept), nil
}

func isBaseURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && !strings.ContainsAny(text, "?# ")
}

// open reports whether the API asks for no token.
func (c *Config) open() bool { return bool(c.NoAuth || c.Demo) }

func (c *Config) limits() journal.Limits {
	return journal.Limits{
		ValueBytes: int(c.MaxValueSize), ValueDepth: int(c.MaxValueDepth), SourceBytes: int(c.MaxSourceSize),
		Events: int(c.MaxEvents), MapItems: int(c.MaxMapItems), ChildDepth: int(c.MaxChildDepth),
		KeyBytes: int(c.MaxKeySize), Labels: int(c.MaxLabels),
	}
}
