package pgtest

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/powercut"
)

// Pair is a primary and its synchronous standby, which can change places. Each is on a disk whose power can be cut.
type Pair struct {
	Primary, Standby *Cluster
}

// StartPair starts a pair for one test alone.
func StartPair(t testing.TB) *Pair {
	t.Helper()
	p := &Pair{Primary: Start(t)}
	p.Standby = &Cluster{bin: p.Primary.bin}
	require.NoError(t, p.Standby.makeDir())
	t.Cleanup(p.Standby.remove)
	require.NoError(t, p.Standby.pickPort())
	for _, c := range []*Cluster{p.Primary, p.Standby} {
		c.disk = powercut.New(t, c.Files())
	}
	require.NoError(t, p.Primary.exec("CHECKPOINT"))
	p.Primary.Restart(t)
	p.Rebuild(t)
	return p
}

// AtStandby is a database's URL at the primary, with the standby's address instead.
func (p *Pair) AtStandby(url string) string {
	return strings.Replace(url, p.Primary.Addr, p.Standby.Addr, 1)
}

// Promote makes the standby the primary, which has no standby until Rebuild. The old primary is left as it is.
func (p *Pair) Promote(t testing.TB) {
	t.Helper()
	p.Primary, p.Standby = p.Standby, p.Primary
	p.Primary.AwaitStandbys(t, false)
	require.Equal(t, []bool{true}, Column[bool](t, p.Primary.url("postgres"), "SELECT pg_promote()"))
}

// Rebuild throws the standby's files away and copies the primary's. It returns once every commit is on both.
func (p *Pair) Rebuild(t testing.TB) {
	t.Helper()
	p.Standby.Crash()
	require.NoError(t, os.RemoveAll(p.Standby.Files()))
	p.Standby.disk.Forget(t)
	out, err := p.Standby.command("pg_basebackup", "--pgdata=data", "--dbname="+p.Primary.url("postgres"),
		"--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest").CombinedOutput()
	require.NoError(t, err, "%s", out)
	p.Standby.Restart(t)
	p.Primary.AwaitStandbys(t, true)
	// This has a transaction id and writes to the log, so it waits for the standby to have all that came before.
	require.NoError(t, p.Primary.exec("SELECT pg_logical_emit_message(true, '', '')"))
}

// AwaitStandbys sets whether commits wait for a standby, and returns once that holds.
func (c *Cluster) AwaitStandbys(t testing.TB, await bool) {
	t.Helper()
	names := ""
	if await {
		names = "*"
	}
	require.NoError(t, c.exec("ALTER SYSTEM SET synchronous_standby_names = '"+names+"'"))
	require.NoError(t, c.exec("SELECT pg_reload_conf()"))
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Millisecond) {
		if Column[string](t, c.url("postgres"), "SHOW synchronous_standby_names")[0] == names {
			break
		}
		require.True(t, time.Now().Before(deadline), "PostgreSQL has not read its settings again")
	}
	if await { // It is the checkpointer that tells the other processes.
		require.NoError(t, c.exec("CHECKPOINT"))
	}
}

// CutPower crashes a server of a pair, and takes from its files what it had not synced. It returns how many writes that
// were.
func (c *Cluster) CutPower(t testing.TB, random *rand.Rand) int {
	t.Helper()
	c.Crash()
	return c.disk.Cut(t, random)
}
