// Package firefox gives tests a window of Debian's Firefox, which it drives through Mozilla's geckodriver.
package firefox

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// elementKey is the member by which WebDriver's answers refer to an element.
const elementKey = "element-6066-11e4-a52e-4f735466cecf"

// quiet turns off what would call Mozilla.
var quiet = map[string]any{
	"app.normandy.enabled":                       false,
	"app.update.disabledForTesting":              true,
	"browser.region.update.enabled":              false,
	"datareporting.healthreport.uploadEnabled":   false,
	"datareporting.policy.dataSubmissionEnabled": false,
	"datareporting.usage.uploadEnabled":          false,
	"extensions.systemAddon.update.enabled":      false,
	"extensions.update.enabled":                  false,
	"media.gmp-manager.updateEnabled":            false,
	"network.captive-portal-service.enabled":     false,
	"network.connectivity-service.enabled":       false,
	"network.dns.disabled":                       true,
	"toolkit.telemetry.enabled":                  false,
	"toolkit.telemetry.unified":                  false,
}

// Window is a headless Firefox with a new profile. Where a method takes a script, that is a JavaScript expression.
type Window struct {
	url string
}

// Open starts Firefox, until the test ends. The test must be [harness.Isolated].
func Open(t testing.TB) *Window {
	t.Helper()
	harness.Need(t, "firefox-esr", "geckodriver")
	program, err := exec.LookPath("firefox-esr")
	require.NoError(t, err)
	w := &Window{url: startDriver(t) + "/session"}
	options := map[string]any{
		"binary": program, "args": []string{"-headless", "-width", "1280", "-height", "900"}, "prefs": quiet,
	}
	var session struct{ SessionID string }
	require.NoError(t, w.send(http.MethodPost, "", map[string]any{
		"capabilities": map[string]any{"alwaysMatch": map[string]any{"moz:firefoxOptions": options}},
	}, &session))
	w.url += "/" + session.SessionID
	t.Cleanup(func() { require.NoError(t, w.send(http.MethodDelete, "", struct{}{}, nil)) })
	return w
}

func startDriver(t testing.TB) (url string) {
	home := t.TempDir()
	driver := exec.Command("geckodriver", "--port=0", "--profile-root="+home)
	driver.Env = append(os.Environ(), "HOME="+home, "MOZ_CRASHREPORTER_DISABLE=1")
	harness.DieWithTests(driver)
	out, err := driver.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, driver.Start())
	t.Cleanup(func() {
		_ = driver.Process.Kill() // It may have ended already.
		_ = driver.Wait()
	})
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if _, address, found := strings.Cut(lines.Text(), "Listening on "); found {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return "http://" + address
		}
	}
	require.FailNow(t, "geckodriver ended before it listened")
	return ""
}

// send gives a WebDriver command, and reads the value that it answers with into value, unless that is nil.
func (w *Window) send(method, path string, parameters, value any) error {
	body, err := json.Marshal(parameters)
	if err != nil {
		return err
	}
	request, err := http.NewRequest(method, w.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		problem, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s %s: %.400s", method, path, problem)
	}
	return json.NewDecoder(response.Body).Decode(&struct{ Value any }{value})
}

// Navigate goes to an address, and waits until the page has loaded.
func (w *Window) Navigate(url string) error {
	return w.send(http.MethodPost, "/url", map[string]any{"url": url}, nil)
}

// Evaluate reads what a script gives into the pointer value.
func (w *Window) Evaluate(script string, value any) error {
	return w.send(http.MethodPost, "/execute/sync", map[string]any{"script": "return " + script, "args": []any{}}, value)
}

// Click clicks the element that a script gives. It fails if there is none, or if another covers it.
func (w *Window) Click(script string) error { return w.act(script, "click", struct{}{}) }

// Type replaces the text of the field that a script gives, key by key.
func (w *Window) Type(script, text string) error {
	// WebDriver's own "clear" sends no input event, so a page would put the old text back when it is next drawn.
	const selected = `((field) => (field?.focus(), field?.select(), field))`
	return w.act(selected+"("+script+")", "value", map[string]any{"text": text})
}

func (w *Window) act(script, action string, parameters any) error {
	var element map[string]string
	if err := w.Evaluate(script, &element); err != nil {
		return err
	}
	if element == nil {
		return fmt.Errorf("%s: there is no such element", action)
	}
	return w.send(http.MethodPost, "/element/"+element[elementKey]+"/"+action, parameters, nil)
}
