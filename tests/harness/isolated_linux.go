package harness

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Isolated runs the body of a top-level test in a new process, whose network has loopback alone and whose descendants
// all end with it. It is for tests that start other people's programs.
func Isolated(t *testing.T, body func()) {
	t.Helper()
	if os.Getenv(isolatedVariable) != "" {
		raiseLoopback(t)
		body()
		return
	}
	Need(t, "unshare")
	args := []string{"--net", "--pid", "--mount-proc", "--kill-child"}
	if os.Geteuid() != 0 {
		// The user stays who they are, since PostgreSQL refuses to run as root.
		args = append(args, "--map-current-user", "--keep-caps")
	}
	cmd := exec.Command("unshare", append(args, "--", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")...)
	// With CI set, a missing program fails the test. A skip in there would look like a pass out here.
	cmd.Env = append(os.Environ(), isolatedVariable+"="+Binary(t), "CI=true")
	DieWithTests(cmd)
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	require.NoError(t, err)
}

func raiseLoopback(t *testing.T) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	require.NoError(t, err)
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	require.NoError(t, err)
	loopback.SetUint16(unix.IFF_UP)
	require.NoError(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
}
