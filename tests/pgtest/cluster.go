// Package pgtest runs throw-away PostgreSQL clusters for tests.
//
// A test that needs one is skipped if PostgreSQL is not installed, and fails instead when CI=true.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/powercut"
)

// Password is that of the cluster's one user. Tests look for it where it must not be.
const Password = "pg-password-51d0"

const patience = time.Minute

// Cluster is a PostgreSQL server on a loopback port.
type Cluster struct {
	// Addr is its host and port, which a restart keeps.
	Addr string

	bin, dir string
	server   *exec.Cmd
	exited   chan struct{}
	disk     *powercut.Disk // nil unless its power can be cut
}

var errNotInstalled = errors.New("PostgreSQL is not installed: no initdb on PATH or in /usr/lib/postgresql")

// Start starts a cluster for one test alone, which may then stop it.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c, err := create()
	check(t, err)
	t.Cleanup(c.remove)
	return c
}

var shared struct {
	sync.Once
	cluster *Cluster
	err     error
}

// Shared returns the cluster that the tests of one package share. TestMain must call Close after them.
func Shared(t testing.TB) *Cluster {
	t.Helper()
	shared.Do(func() { shared.cluster, shared.err = create() })
	check(t, shared.err)
	return shared.cluster
}

// Close removes the shared cluster, if a test has asked for it.
func Close() {
	if shared.cluster != nil {
		shared.cluster.remove()
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, errNotInstalled) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	require.NoError(t, err)
}

func findPrograms() (dir string, err error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		return filepath.Dir(path), err
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		return "", errNotInstalled
	}
	return filepath.Dir(slices.Max(found)), nil
}

func create() (c *Cluster, err error) {
	c = &Cluster{}
	if c.bin, err = findPrograms(); err != nil {
		return nil, err
	}
	if err = c.makeDir(); err != nil {
		return nil, err
	}
	passwordFile := filepath.Join(c.dir, "password")
	err = os.WriteFile(passwordFile, []byte(Password), 0o644)
	if err == nil {
		var out []byte
		out, err = c.command("initdb", "--pgdata=data", "--username=satay", "--pwfile="+passwordFile, "--auth=password",
			"--encoding=UTF8", "--locale=C", "--no-sync").CombinedOutput()
		if err != nil {
			err = fmt.Errorf("initdb: %w\n%s", err, out)
		}
	}
	if err == nil {
		err = c.pickPort()
	}
	if err == nil {
		err = c.start()
	}
	if err != nil {
		c.remove()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) makeDir() (err error) {
	if c.dir, err = os.MkdirTemp("", "satay-pg-"); err != nil {
		return err
	}
	return handOver(c.dir)
}

// pickPort looks below the range from which the system hands out ports, so that no connection takes the port while
// the cluster is down.
func (c *Cluster) pickPort() (err error) {
	for range 100 {
		var pick [2]byte
		_, _ = rand.Read(pick[:])
		c.Addr = fmt.Sprintf("127.0.0.1:%d", 20000+int(pick[0])*40+int(pick[1])%40)
		var listener net.Listener
		if listener, err = net.Listen("tcp", c.Addr); err == nil {
			return listener.Close()
		}
	}
	return err
}

func (c *Cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.bin, program), args...)
	cmd.Dir, cmd.SysProcAttr = c.dir, unprivileged()
	return cmd
}

// start runs the server without fsync, unless its power can be cut.
func (c *Cluster) start() error {
	host, port, _ := net.SplitHostPort(c.Addr)
	log, err := os.Create(filepath.Join(c.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	server := c.command("postgres", "-D", "data", "-h", host, "-p", port, "-k", "", "-c", "fsync=off",
		"-c", "max_connections=400", "-c", "shared_buffers=64MB")
	if server.Stderr = log; c.disk != nil {
		server.Args, server.Env = append(server.Args, "-c", "fsync=on"), append(os.Environ(), c.disk.Env...)
	}
	if err := server.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	c.server, c.exited = server, exited
	go func() {
		defer close(exited)
		_ = server.Wait() // The log says why it ended.
	}()
	for deadline := time.Now().Add(patience); ; {
		if err = c.exec("SELECT 1"); err == nil || time.Now().After(deadline) {
			return err
		}
		select {
		case <-exited:
			return fmt.Errorf("PostgreSQL ended at its start:\n%s", c.Log())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Crash stops the server at once, as if it had been killed: the next start recovers from its write-ahead log.
func (c *Cluster) Crash() {
	if c.server != nil {
		_ = c.server.Process.Signal(syscall.SIGQUIT) // It may have ended already.
		<-c.exited
		c.server = nil
	}
}

// Restart crashes the server, if it is running, and starts it again.
func (c *Cluster) Restart(t testing.TB) {
	t.Helper()
	c.Crash()
	require.NoError(t, c.start())
}

// Demote restarts the server as a standby, which answers reads and follows no primary.
func (c *Cluster) Demote(t testing.TB) {
	t.Helper()
	require.NoError(t, c.exec("CHECKPOINT"))
	require.NoError(t, os.WriteFile(filepath.Join(c.dir, "data", "standby.signal"), nil, 0o644))
	c.Restart(t)
}

func (c *Cluster) remove() {
	c.Crash()
	_ = os.RemoveAll(c.dir)
}

// Log is what the server has logged since its last start.
func (c *Cluster) Log() string {
	log, _ := os.ReadFile(filepath.Join(c.dir, "log"))
	return string(log)
}

// Database creates an empty database, and returns its URL.
func (c *Cluster) Database(t testing.TB) string {
	t.Helper()
	name := "t_" + strings.ToLower(rand.Text())
	require.NoError(t, c.exec("CREATE DATABASE "+name))
	t.Cleanup(func() { _ = c.exec("DROP DATABASE " + name + " WITH (FORCE)") }) // The cluster may be down.
	return c.url(name)
}

func (c *Cluster) url(database string) string {
	return "postgres://satay:" + Password + "@" + c.Addr + "/" + database + "?sslmode=disable"
}

func (c *Cluster) exec(statement string) error { return Exec(c.url("postgres"), statement) }

// Exec runs statements on a connection of its own.
func Exec(url, statements string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statements)
	return err
}
