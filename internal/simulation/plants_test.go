package simulation

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// plant is a fault that the simulation must catch. It replaces a text that occurs once in a file under internal/.
type plant struct{ name, file, text, replacement string }

var plants = []plant{
	{
		"the driver sends before it commits", "runs/step.go",
		"if err := d.persist(r, step); err != nil {",
		`d.sendAll(r, step.Workflow, ready.Attempts); ready.Attempts = nil; if err := d.persist(r, step); err != nil {`,
	},
	{
		"the driver does not look for lost attempts", "runs/inputs.go",
		"if !r.resumed && (", "if false && (",
	},
	{
		"the driver forgets a new run whose commit had no reply", "runs/create.go",
		"d.post(r.id, letter{input: checkAttempts{}})", "",
	},
	{"the driver frees a slot that is reused", "runs/send.go", "!open.reused {", "true {"},
	{"the driver sends without a lease", "runs/send.go", "if lease.Held() {", "if true {"},
	{
		"the store ignores a step's version", "store/step.go",
		"WHERE run_id = ? AND version = ? AND ", "WHERE run_id = ? AND version >= ? AND ",
	},
	{"the store drops the events that a step sends", "store/step.go", "b.sendMessages(rows.messages)", ""},
	{"the store lets a timeout beat an event", "store/inbox.go", "if w.TimedOut {", "if false {"},
	{"the store lets two waits take one event", "store/inbox.go", "found == 0 || ", ""},
	{
		"the store ignores a limit", "store/lane_guard.go",
		".Take(take.Queued, t.now) {", ".Take(take.Queued, t.now) && false {",
	},
	{"a rate counts from a step's decision", "flow/state.go", "at := later(now, ls.StoredAt)", "at := now"},
	{"a slot that is freed does not wake its lane", "store/lane_guard.go", "b.unblock(freed.Lane)", ""},
	{
		"a lane is served from its back", "store/lane_front.go",
		"ORDER BY w.due_at, w.place LIMIT", "ORDER BY w.due_at DESC, w.place DESC LIMIT",
	},
	{"the store forgets the key of a start that joins", "store/shared_run.go", `if r.Fingerprint != "" {`, "if false {"},
	{
		"a pause drops the outcomes that come", "store/shelf.go",
		"b.keepAnswer(step.RunID, &step.Answers[i], answers[i])", "_ = i",
	},
	{
		"a sender's reply is not noted", "store/replies.go",
		"journal.EventHandled); ok {", "journal.EventHandled); ok && false {",
	},
	{"the store lets a run be retried twice", "store/new_run.go", "err != nil || !free || ", "err != nil || "},
	{"a retry lacks its source's unread events", "store/new_run.go", `b.moveMessages(n.RetryOf, run.ID, "TRUE")`, ""},
	{"a feed shows what a retry has copied", "feeds/repeats.go", "\n\trepeated = e.Seq <= r.cut\n", "\n"},
	{"a delivery is both input and event", "store/new_run.go", "len(r.inbox) && !r.InboxIfJoined", "len(r.inbox)"},
	{
		"a take-over leaves no input", "store/nodes.go",
		"t.queue(insertResume+owned+` ON CONFLICT DO NOTHING`, now.UnixMicro(), node)", "",
	},
}

// plantSeeds is how many seeds the simulation gets to catch a plant. It stops at the first that does.
const plantSeeds = "400"

// apply gives the file's path, and its source with the fault.
func (p *plant) apply(t *testing.T) (path, source string) {
	path, err := filepath.Abs(filepath.Join("..", p.file))
	require.NoError(t, err)
	original, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(original), p.text), "%s must have this text once: %s", p.file, p.text)
	return path, strings.Replace(string(original), p.text, p.replacement, 1)
}

func TestEveryPlantFitsItsFile(t *testing.T) {
	for _, p := range plants {
		p.apply(t)
	}
}

// caught matches the failure of a seed's check, as opposed to one of the build, a timeout or a panic.
var caught = regexp.MustCompile(`(?s)--- FAIL: TestSimulation/(seed=\d+).*?Messages:\s+([^\n]+)`)

func TestPlantedFaultsAreCaught(t *testing.T) {
	if os.Getenv("SATAY_TEST_PLANTS") == "" {
		t.Skip(`it builds the simulation once for each plant; run "make planted-faults"`)
	}
	for _, p := range plants {
		t.Run(p.name, func(t *testing.T) {
			path, source := p.apply(t)
			faulty, overlay := filepath.Join(t.TempDir(), "faulty.go"), filepath.Join(t.TempDir(), "overlay.json")
			replace, err := json.Marshal(map[string]any{"Replace": map[string]string{path: faulty}})
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(faulty, []byte(source), 0o600))
			require.NoError(t, os.WriteFile(overlay, replace, 0o600))

			cmd := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-count=1",
				"-timeout=30m", "-run=^TestSimulation$", ".")
			cmd.Env = append(os.Environ(), "SATAY_TEST_SEEDS="+plantSeeds)
			out, _ := cmd.CombinedOutput() // The output says how it ended.
			found := caught.FindSubmatch(out)
			require.NotNil(t, found, "no check failed:\n%s", out)
			t.Logf("%s: %s", found[1], found[2])
		})
	}
}
