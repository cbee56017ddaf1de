package harness

import (
	"os/exec"

	"github.com/stretchr/testify/require"
)

// DBCommand prepares "satay db" with these arguments, for the server's store and with its variables.
func (s *Server) DBCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(CLIBinary(s.t), append([]string{"db"}, args...)...)
	cmd.Dir, cmd.Env = s.config.workDir, s.config.environment()
	DieWithTests(cmd)
	return cmd
}

// RunDB runs that command, requires that it succeeds, and returns its output.
func (s *Server) RunDB(args ...string) string {
	s.t.Helper()
	out, err := s.DBCommand(args...).CombinedOutput()
	require.NoError(s.t, err, "%s", out)
	return string(out)
}
