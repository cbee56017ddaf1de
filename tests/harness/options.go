package harness

import (
	"crypto/rand"
	"path/filepath"
	"slices"
	"testing"
)

// Option changes how a server is started.
type Option func(*config)

type config struct {
	flags   []string
	env     []string
	dataDir string
	workDir string
	token   string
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

// NoToken gives the server no token, so that it makes its own. The flags --demo and --no-auth imply it.
func NoToken() Option {
	return func(c *config) { c.token = "" }
}

func newConfig(t testing.TB) config {
	dir := t.TempDir()
	return config{workDir: dir, dataDir: filepath.Join(dir, "data"), token: rand.Text()}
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
	return []string{"SATAY_DATA_DIR=" + c.dataDir}
}

func (c *config) environment() []string {
	env := append(c.storeEnv(), "SATAY_ADDR=127.0.0.1:0", "GORACE=atexit_sleep_ms=0")
	if c.token != "" {
		env = append(env, "SATAY_TOKEN="+c.token)
	}
	return append(env, c.env...)
}
