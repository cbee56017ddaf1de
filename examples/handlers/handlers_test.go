// The handlers are programs of their own, in which the race detector finds nothing.
//go:build !race

package handlers_test

import (
	"bufio"
	"database/sql"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/mattn/go-sqlite3"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/docs/doctest"
	"github.com/satay-go/satay/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

var (
	secret      = "whsec_" + base64.StdEncoding.EncodeToString([]byte("the secret that the handler knows"))
	otherSecret = "whsec_" + base64.StdEncoding.EncodeToString([]byte("a secret that it does not know"))
)

var commands = map[string]func(*testing.T) []string{
	"go": func(t *testing.T) []string {
		path := filepath.Join(t.TempDir(), "handler")
		out, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./go").CombinedOutput()
		require.NoError(t, err, "%s", out)
		return []string{path}
	},
	"node": func(t *testing.T) []string {
		harness.NeedNode(t)
		return []string{"node", "node/handler.js"}
	},
	"python": func(t *testing.T) []string {
		harness.Need(t, "python3")
		return []string{"python3", "python/handler.py"}
	},
}

// handler is one of the programs and its database, over as many processes as a test starts in turn.
type handler struct {
	command []string
	db      *sql.DB
	url     atomic.Pointer[url.URL]
	kill    func()
}

func newHandler(t *testing.T, command []string) *handler {
	file := filepath.Join(t.TempDir(), "charges.db")
	db, err := sql.Open("sqlite3", file)
	require.NoError(t, err)
	h := &handler{command: append(command, "--addr", "127.0.0.1:0", "--db", file), db: db, kill: func() {}}
	t.Cleanup(func() {
		h.kill()
		require.NoError(t, db.Close())
	})
	h.restart(t)
	return h
}

func (h *handler) restart(t *testing.T) {
	h.kill()
	cmd := exec.Command(h.command[0], h.command[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "SIGNING_SECRET="+secret), t.Output()
	harness.DieWithTests(cmd)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	h.kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	defer time.AfterFunc(harness.Patience, h.kill).Stop()
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err, "the handler did not start")
	address, err := url.Parse(strings.TrimSpace(strings.TrimPrefix(line, "The handler is listening on ")))
	require.NoError(t, err)
	h.url.Store(address)
}

func (h *handler) forward(w http.ResponseWriter, r *http.Request) {
	httputil.NewSingleHostReverseProxy(h.url.Load()).ServeHTTP(w, r)
}

// keys are those of an order's charges.
func (h *handler) keys(t *testing.T, order string) []string {
	var keys string
	require.NoError(t, h.db.QueryRow(
		`SELECT coalesce(group_concat(key, ' '), '') FROM charges WHERE order_id = ?`, order).Scan(&keys))
	return strings.Fields(keys)
}

// post sends a body with the signature that another one had at some time, and gives the status and the answer.
func (h *handler) post(key, body, signedBody string, at time.Time) (string, error) {
	webhook, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return "", err
	}
	signature, err := webhook.Sign(key, at, []byte(signedBody))
	if err != nil {
		return "", err
	}
	request, err := http.NewRequest(http.MethodPost, h.url.Load().String()+"/charge", strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Webhook-Id", key)
	request.Header.Set("Webhook-Timestamp", strconv.FormatInt(at.Unix(), 10))
	request.Header.Set("Webhook-Signature", signature)
	response, err := (&http.Client{Timeout: harness.Patience}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, answer), err
}

func payment(order string, cents any) harness.Raw {
	return fmt.Sprintf(`{"order":%q,"cents":%v}`, order, cents)
}

// failures are the types of the errors of a run's attempts.
func failures(s *harness.Server, runID string) (types []string) {
	for _, event := range s.Events(runID).Of("TaskAttemptFailed") {
		types = append(types, event.Payload.Error.Type)
	}
	return types
}

func TestEachHandlerChargesOnceAndNamesItsErrors(t *testing.T) {
	t.Parallel()
	for language, command := range commands {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			h := newHandler(t, command(t))
			// Two secrets, as during a rotation.
			s := harness.Start(t, harness.ManualClock(),
				harness.Env("SATAY_SIGNING_SECRETS="+otherSecret+","+secret, "SATAY_SECRET_OTHER="+otherSecret))
			s.PutWorkflow("pay", `export default (payment, { tasks }) => tasks.charge(payment, { key: "only" })`)

			chargesOnceThroughALostAnswerAndACrash(t, s, h)
			s.PutTask("charge", h.url.Load().String()+"/charge", `"retries":2`)
			retriesOnlyWhatCanHeal(t, s, h)
			chargesOnceForAttemptsThatOverlap(t, h)
			leavesABodyThatWasCutShortToBeRetried(t, h)
			refusesWhatIsNotSigned(t, s, h)
		})
	}
}

func chargesOnceThroughALostAnswerAndACrash(t *testing.T, s *harness.Server, h *handler) {
	network := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
		h.forward(httptest.NewRecorder(), r)
		harness.HangUp(w, r)
	}, h.forward)
	s.PutTask("charge", network.URL+"/charge", `"retries":2`, `"side_effect":true`, `"idempotent":true`)

	id := s.StartRun("pay", payment("lost", 4200)).ID
	s.AwaitEvents(id, "TaskAttemptFailed", 1)
	key := network.Await(1)[0].Key()
	require.Equal(t, []string{key}, h.keys(t, "lost"), "the charge whose answer was lost")
	h.restart(t)
	require.JSONEq(t, `{"charge_id":1,"order":"lost","cents":4200}`, string(s.Settle(id).Result))
	require.Equal(t, 2, network.Count())
	require.Equal(t, []string{key}, h.keys(t, "lost"))

	changed := s.Fork(id, `"before_task":"charge"`, `"reuse_keys":true`, `"workflow_input":`+payment("lost", 1))
	require.Equal(t, "KeyReused", changed.Error.Type)
	require.Equal(t, "completed", s.Execute("pay", payment("lost", 4200)).Status)
	require.Len(t, h.keys(t, "lost"), 2, "another run has another key")
}

func retriesOnlyWhatCanHeal(t *testing.T, s *harness.Server, h *handler) {
	for input, want := range map[harness.Raw]string{
		payment("bad", 100001): "CardDeclined",
		payment("bad", 0):      "InvalidCharge",
		payment("bad", 1.5):    "InvalidCharge",
		payment("bad", `"1"`):  "InvalidCharge",
		payment("bad", true):   "InvalidCharge",
		payment("bäd", 1):      "InvalidCharge",
		"null":                 "InvalidCharge",
		"[]":                   "InvalidCharge",
	} {
		run := s.Settle(s.StartRun("pay", input).ID)
		require.Equal(t, []string{want}, failures(s, run.ID), input)
		require.NotEmpty(t, run.Error.Message, input)
	}
	require.Empty(t, h.keys(t, "bad"))

	_, err := h.db.Exec(`ALTER TABLE charges RENAME TO away`)
	require.NoError(t, err)
	id := s.StartRun("pay", payment("late", 1)).ID
	s.AwaitEvents(id, "TaskAttemptFailed", 1)
	_, err = h.db.Exec(`ALTER TABLE away RENAME TO charges`)
	require.NoError(t, err)
	require.Equal(t, "completed", s.Settle(id).Status)
	require.Equal(t, []string{"DatabaseError"}, failures(s, id))
	require.Len(t, h.keys(t, "late"), 1)
}

func chargesOnceForAttemptsThatOverlap(t *testing.T, h *handler) {
	body, answers := payment("together", 1), make([]string, 8)
	var group errgroup.Group
	for i := range answers {
		group.Go(func() (err error) {
			answers[i], err = h.post("one-key", body, body, time.Now())
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.Regexp(t, `^200 `, answers[0])
	require.Len(t, slices.Compact(answers), 1)
	require.Equal(t, []string{"one-key"}, h.keys(t, "together"))
}

func leavesABodyThatWasCutShortToBeRetried(t *testing.T, h *handler) {
	conn, err := net.Dial("tcp", h.url.Load().Host)
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(harness.Patience)))
	_, err = io.WriteString(conn, "POST /charge HTTP/1.1\r\nHost: handler\r\nContent-Length: 40\r\n\r\n{")
	require.NoError(t, err)
	require.NoError(t, conn.(*net.TCPConn).CloseWrite())
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	require.GreaterOrEqual(t, response.StatusCode, http.StatusBadRequest)
	require.Empty(t, response.Header.Get("Satay-Retry"))
}

func refusesWhatIsNotSigned(t *testing.T, s *harness.Server, h *handler) {
	body := payment("unsigned", 1)
	for signedBody, at := range map[string]time.Time{body + " ": time.Now(), body: time.Now().Add(-time.Hour)} {
		answer, err := h.post("a-key", body, signedBody, at)
		require.NoError(t, err)
		require.Regexp(t, `^401 .*SignatureError`, answer)
	}

	address := h.url.Load().String() + "/charge"
	s.PutTask("charge", address, `"retries":1`, `"signing_secret":"${secret:OTHER}"`)
	require.Equal(t, []string{"SignatureError", "SignatureError"}, failures(s, s.Settle(s.StartRun("pay", body).ID).ID))
	s.Restart(harness.Env("SATAY_SIGNING_SECRETS="))
	s.PutTask("charge", address)
	require.Equal(t, "SignatureError", s.Execute("pay", body).Error.Type)
	require.Empty(t, h.keys(t, "unsigned"))
}

func TestTheReadmeDoesWhatItShows(t *testing.T) {
	t.Parallel()
	require.Positive(t, doctest.Run(t, "examples/handlers/README.md"))
}
