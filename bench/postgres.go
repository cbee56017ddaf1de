package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// nobody is who runs PostgreSQL when the benchmark runs as root, which PostgreSQL refuses to be.
const nobody = 65534

// cluster is a throw-away PostgreSQL server on loopback, with default settings and every commit synced.
type cluster struct {
	url, dir string
	server   *exec.Cmd
}

// findPostgres returns the folder of PostgreSQL's programs.
func findPostgres() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		return filepath.Dir(path), err
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		return "", errors.New("PostgreSQL is not installed: no initdb on PATH or in /usr/lib/postgresql")
	}
	return filepath.Dir(slices.Max(found)), nil
}

func startCluster(ctx context.Context, parent string) (*cluster, error) {
	c := &cluster{}
	if err := c.start(ctx, parent); err != nil {
		log, _ := os.ReadFile(filepath.Join(c.dir, "log"))
		return nil, errors.Join(fmt.Errorf("start PostgreSQL: %w\n%s", err, log), c.stop())
	}
	return c, nil
}

func (c *cluster) start(ctx context.Context, parent string) error {
	bin, err := findPostgres()
	if err != nil {
		return err
	}
	if err := c.makeDir(ctx, parent); err != nil {
		return err
	}
	password := rand.Text()
	if err := os.WriteFile(filepath.Join(c.dir, "password"), []byte(password), 0o644); err != nil {
		return err
	}
	if out, err := c.command(ctx, filepath.Join(bin, "initdb"), "--pgdata=data", "--username=satay", "--pwfile=password",
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C").CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	c.url = "postgres://satay:" + password + "@" + listener.Addr().String() + "/postgres?sslmode=disable"
	log, err := os.Create(filepath.Join(c.dir, "log"))
	if err := errors.Join(err, listener.Close()); err != nil {
		return err
	}
	defer log.Close()
	// It outlives ctx, so that the nodes can stop first.
	server := c.command(context.WithoutCancel(ctx), filepath.Join(bin, "postgres"), "-D", "data", "-h", host, "-p", port,
		"-k", "", "-c", "fsync=on", "-c", "synchronous_commit=on")
	server.Stderr = log
	if err := server.Start(); err != nil {
		return err
	}
	c.server = server
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(restPoll) {
		if _, err := c.number(ctx, "SELECT 1"); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

// makeDir uses /var/tmp if PostgreSQL's user cannot reach parent, as in root's home.
func (c *cluster) makeDir(ctx context.Context, parent string) (err error) {
	if parent, err = filepath.Abs(parent); err != nil {
		return err
	}
	if c.command(ctx, "test", "-x", parent).Run() != nil {
		fmt.Fprintf(os.Stderr, "PostgreSQL's user cannot reach %s, so its files go to /var/tmp\n", parent)
		parent = "/var/tmp"
	}
	if err := requireDisk(parent); err != nil {
		return err
	}
	if c.dir, err = os.MkdirTemp(parent, "bench-postgres-"); err == nil && os.Geteuid() == 0 {
		err = os.Chown(c.dir, nobody, nobody)
	}
	return err
}

// command runs as PostgreSQL's user, with none of the caller's PG variables.
func (c *cluster) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = c.dir, []string{"PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT, Setpgid: true}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

func (c *cluster) psql(ctx context.Context, args ...string) *exec.Cmd {
	program := filepath.Join(filepath.Dir(c.server.Path), "psql")
	return c.command(ctx, program, append([]string{"--no-psqlrc", "--no-align", "--dbname", c.url}, args...)...)
}

// number runs a query that gives one number.
func (c *cluster) number(ctx context.Context, query string) (float64, error) {
	out, err := c.psql(ctx, "--tuples-only", "--command", query).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("psql: %w: %s", err, out)
	}
	return strconv.ParseFloat(string(bytes.TrimSpace(out)), 64)
}

// pssMiB adds up all of the server's processes. It reads as their user, since in a container even root may not.
func (c *cluster) pssMiB() (float64, error) {
	var files []string
	for _, p := range family(c.server.Process.Pid) {
		files = append(files, fmt.Sprintf("/proc/%d/smaps_rollup", p.pid))
	}
	rollups, _ := c.command(context.Background(), "cat", files...).Output() // A process may have ended meanwhile.
	return sumPSS(rollups)
}

func (c *cluster) stop() (err error) {
	if c.server != nil {
		err = errors.Join(c.server.Process.Signal(syscall.SIGQUIT), c.server.Wait())
	}
	return errors.Join(err, os.RemoveAll(c.dir))
}
