package harness

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/satay-go/satay/tests/pgtest"
)

// Option changes how a server is started.
type Option func(*config)

type config struct {
	flags       []string
	env         []string
	dataDir     string
	workDir     string
	token       string
	databaseURL string
	program     string
}

// Options is several options as one.
func Options(options ...Option) Option {
	return func(c *config) { c.apply(options) }
}

// Flags adds command-line arguments. Of a flag given twice, the later one counts.
func Flags(flags ...string) Option {
	return func(c *config) { c.flags = append(c.flags, flags...) }
}

// Env adds NAME=value variables. The server inherits none from the tests.
func Env(variables ...string) Option {
	return func(c *config) { c.env = append(c.env, variables...) }
}

// ManualClock starts the server on the test clock, with a fixed seed.
func ManualClock() Option { return Env("SATAY_CLOCK=manual", "SATAY_SEED=7") }

// DataDir keeps the server's files in dir, not in a temporary directory of its own.
func DataDir(dir string) Option {
	return func(c *config) { c.dataDir = dir }
}

// Program runs another build of the server than the checkout's. Give it to [Start] or [New]. That build has an API of
// its own, so its responses are not checked against openapi.yaml.
func Program(path string) Option {
	return func(c *config) { c.program = path }
}

// NoToken gives the server no token, so that it makes its own. The flags --demo and --no-auth imply it.
func NoToken() Option {
	return func(c *config) { c.token = "" }
}

func newConfig(t testing.TB) config {
	dir := t.TempDir()
	c := config{workDir: dir, dataDir: filepath.Join(dir, "data"), token: rand.Text()}
	if OnPostgres() {
		c.databaseURL = pgtest.Shared(t).Database(t)
	}
	return c
}

// OnPostgres reports whether servers get a PostgreSQL database unless a test says otherwise. SATAY_TEST_STORE=postgres
// asks for that.
func OnPostgres() bool { return os.Getenv("SATAY_TEST_STORE") == "postgres" }

// Database makes the server a node of the PostgreSQL database at url. With "" it uses SQLite.
func Database(url string) Option {
	return func(c *config) { c.databaseURL = url }
}

func (c *config) apply(options []Option) {
	for _, option := range options {
		option(c)
	}
	if slices.Contains(c.flags, "--demo") || slices.Contains(c.flags, "--no-auth") {
		c.token = ""
	}
}

// storeEnv is the one place that chooses the store under test.
func (c *config) storeEnv() []string {
	// A killed node's runs wait for its lease, which must all the same outlast the stalls of a loaded machine.
	return []string{"SATAY_DATA_DIR=" + c.dataDir, "SATAY_DATABASE_URL=" + c.databaseURL, "SATAY_NODE_LEASE=2s"}
}

func (c *config) environment() []string {
	env := append(c.storeEnv(), "SATAY_ADDR=127.0.0.1:0", "GORACE=atexit_sleep_ms=0")
	if c.token != "" {
		env = append(env, "SATAY_TOKEN="+c.token)
	}
	return append(env, c.env...)
}
