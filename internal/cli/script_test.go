package cli_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/satay-go/satay/internal/server"
	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

// TestScripts runs testdata/script against the real satay binary, which is on the scripts' PATH. Besides those of
// testscript, a script has the commands below. $DEAD is a URL that refuses connections.
func TestScripts(t *testing.T) {
	t.Parallel()
	binary, dead := harness.CLIBinary(t), harness.DeadURL(t)
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"), RequireExplicitExec: true, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("SATAY_ADDR", "127.0.0.1:0")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("DEAD", dead)
			env.Values[service{}] = &service{binary: binary, t: env.T().(testing.TB)}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"serve": serveCommand, "halt": haltCommand, "handler": handlerCommand, "api": apiCommand,
			"exits": exitsCommand, "capture": captureCommand, "eventually": eventuallyCommand, "unescape": unescapeCommand,
			"database": databaseCommand,
		},
	})
}

// service is the process that a script started last.
type service struct {
	t      testing.TB
	binary string
	cmd    *exec.Cmd
}

func serviceOf(ts *testscript.TestScript) *service {
	s, _ := ts.Value(service{}).(*service)
	return s
}

// "serve [FLAG...]" starts a service on .satay in the current directory, waits until it listens, and sets $URL and
// $ADDR.
func serveCommand(ts *testscript.TestScript, _ bool, args []string) {
	s := serviceOf(ts)
	cmd := exec.Command(s.binary, append([]string{"serve", "--addr=127.0.0.1:0"}, args...)...)
	var log bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = ts.MkAbs("."), []string{"GORACE=atexit_sleep_ms=0"}, &log
	harness.DieWithTests(cmd)
	stdout, err := cmd.StdoutPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	s.cmd = cmd
	end := func() { _, _ = cmd.Process.Kill(), cmd.Wait() } // It may have been halted.
	ts.Defer(end)
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	url, found := strings.CutPrefix(strings.TrimSpace(line), "Satay is listening on ")
	if !found {
		end()
		ts.Fatalf("the service did not start:\n%s", &log)
	}
	ts.Setenv("URL", url)
	ts.Setenv("ADDR", strings.TrimPrefix(url, "http://"))
}

// "halt" stops the service cleanly, and "halt -9" kills it.
func haltCommand(ts *testscript.TestScript, _ bool, args []string) {
	cmd := serviceOf(ts).cmd
	if len(args) > 0 {
		ts.Check(cmd.Process.Kill())
		_ = cmd.Wait() // It reports the signal.
		return
	}
	ts.Check(cmd.Process.Signal(syscall.SIGTERM))
	ts.Check(cmd.Wait())
}

// "database" sets $DATABASE_URL to an empty PostgreSQL database.
func databaseCommand(ts *testscript.TestScript, _ bool, _ []string) {
	t := serviceOf(ts).t
	ts.Setenv("DATABASE_URL", pgtest.Shared(t).Database(t))
}

// "handler" starts a handler and sets $HANDLER. /fail fails, /flaky fails until /heal has been called, /hang never
// answers, and any other path answers with the request's body.
func handlerCommand(ts *testscript.TestScript, _ bool, _ []string) {
	var healed atomic.Bool
	handler := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case path == "/fail", path == "/flaky" && !healed.Load():
			harness.Fail("Outage", "try later")(w, r)
		case path == "/hang":
			_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a caller that hangs up.
			harness.Hang(w, r)
		default:
			healed.CompareAndSwap(false, path == "/heal")
			harness.Echo(w, r)
		}
	}))
	ts.Defer(func() {
		_ = handler.Listener.Close()
		handler.CloseClientConnections()
		handler.Close()
	})
	ts.Setenv("HANDLER", handler.URL)
}

// "api METHOD PATH [BODY | @FILE]" sends a request to the service on .satay, or to a whole URL, and prints the answer.
// It fails unless the status is 2xx. Variables in a BODY are expanded; a FILE is a workflow's source.
func apiCommand(ts *testscript.TestScript, negated bool, args []string) {
	address, err := server.KeptAddress(ts.MkAbs(".satay"))
	ts.Check(err)
	token, err := server.KeptToken(ts.MkAbs(".satay"))
	ts.Check(err)
	url, body, kind := args[1], os.Expand(strings.Join(args[2:], " "), ts.Getenv), "application/json"
	if strings.HasPrefix(url, "/") {
		url = address + url
	}
	if file, found := strings.CutPrefix(body, "@"); found {
		body, kind = ts.ReadFile(file), "text/javascript"
	}
	request, err := http.NewRequest(args[0], url, strings.NewReader(body))
	ts.Check(err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {kind}}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	ts.Check(err)
	defer response.Body.Close()
	_, err = io.Copy(ts.Stdout(), response.Body)
	ts.Check(err)
	if (response.StatusCode/100 != 2) != negated {
		ts.Fatalf("unexpected status %s", response.Status)
	}
}

// "exits CODE PROGRAM [ARG...]" is exec that requires an exit code.
func exitsCommand(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, not %s", code, args[0])
	}
}

// "capture NAME REGEXP" sets a variable to the first group of the first match in stdout.
func captureCommand(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("stdout has no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// "eventually REGEXP PROGRAM [ARG...]" repeats a program until it succeeds and its stdout matches.
func eventuallyCommand(ts *testscript.TestScript, _ bool, args []string) {
	want, deadline := regexp.MustCompile("(?m)"+args[0]), time.Now().Add(harness.Patience)
	pace := time.NewTicker(20 * time.Millisecond)
	defer pace.Stop()
	for ts.Exec(args[1], args[2:]...) != nil || !want.MatchString(ts.ReadFile("stdout")) {
		if (<-pace.C).After(deadline) {
			ts.Fatalf("stdout never matched %s", args[0])
		}
	}
}

// "unescape FILE TEXT" writes a file from text with Go's escapes, for bytes that a script cannot hold.
func unescapeCommand(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(args[1], `"`, `\"`) + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
}
