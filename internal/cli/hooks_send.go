package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/hooks/signature"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/secrets"
	"github.com/satay-go/satay/internal/views"
)

//nolint:lll // A tag cannot be wrapped.
type hooksSend struct {
	Name       string   `arg:"" help:"The hook's name."`
	File       string   `arg:"" predictor:"file" help:"The body, which is sent byte for byte, or - for stdin."`
	ID         string   `placeholder:"ID" help:"The delivery's id, for a scheme that has it in a header. Unset, a new one."`
	Header     []string `short:"H" sep:"none" placeholder:"'NAME: VALUE'" help:"One more header. Content-Type is that of JSON or a form unless given."`
	SecretsDir string   `placeholder:"DIR" help:"A folder with the hook's secret, if that is not in SATAY_SECRET_NAME."`
	remote
}

// delivered is what became of a sample.
type delivered struct {
	RunID   string          `json:"run_id"`
	Outcome string          `json:"outcome"`
	Answer  json.RawMessage `json:"answer"`
}

func (c *hooksSend) Run(ctx context.Context, out console) error {
	_, body, err := readFile(ctx, c.File)
	if err != nil {
		return err
	}
	sample, err := c.sample(body)
	if err != nil {
		return &exitError{err, exitUsage}
	}
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	hook, err := satay.Decode[satay.Hook](client.API.GetHook(ctx, c.Name))
	if err != nil {
		return err
	}
	if err := c.sign(sample, hook, out); err != nil {
		return err
	}
	//nolint:bodyclose // Read closes it.
	response, err := client.API.DeliverToHookWithBody(ctx, c.Name, "", bytes.NewReader(body),
		func(_ context.Context, request *http.Request) error {
			request.Header.Del("Authorization") // A provider has no token of the API's.
			maps.Copy(request.Header, sample.Header)
			return nil
		})
	answer, err := satay.Read(response, err)
	if problem, ok := errors.AsType[*satay.Problem](err); ok && problem.Status == http.StatusUnauthorized {
		return c.refused(ctx, client)
	} else if err != nil {
		return err
	}
	d := delivered{RunID: response.Header.Get("Satay-Run-Id"), Outcome: response.Header.Get("Satay-Delivery")}
	if len(answer) > 0 {
		d.Answer = bytes.TrimSpace(answer)
	}
	if c.JSON {
		return printJSON(out.stdout, d)
	}
	_, err = fmt.Fprint(out.stdout, d.describe())
	return err
}

func (c *hooksSend) sample(body []byte) (*signature.Request, error) {
	header := http.Header{}
	for _, line := range c.Header {
		name, value, ok := strings.Cut(line, ":")
		if !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New("--header must be one line, such as 'X-GitHub-Event: push'")
		}
		header.Add(name, strings.TrimSpace(value))
	}
	if header["Content-Type"] == nil {
		header.Set("Content-Type", "application/json")
		// A form has no white space, so this keeps JSON with a slip in it from being sent as one.
		if text := bytes.TrimPrefix(body, []byte("\uFEFF")); !json.Valid(text) {
			if !bytes.Contains(text, []byte("=")) || bytes.ContainsAny(text, "{\" \r\n") {
				return nil, errors.New("the sample is neither valid JSON nor a form with no line break at its end; " +
					"mend it, or give --header 'Content-Type: TYPE'")
			}
			header.Set("Content-Type", "application/x-www-form-urlencoded")
		}
	}
	return &signature.Request{Header: header, Body: body}, nil
}

// sign finds the secret as the service does, since no route gives it out.
func (c *hooksSend) sign(sample *signature.Request, hook *satay.Hook, out console) error {
	scheme := signature.Scheme{
		Name: string(hook.Scheme), Header: valueOf(hook.Header), Prefix: valueOf(hook.Prefix),
		Algorithm: valueOf(hook.Algorithm), Encoding: valueOf(hook.Encoding),
	}
	if err := scheme.Check(); err != nil {
		return fmt.Errorf("this satay cannot sign for the hook: %w", err)
	}
	// "satay dev" may have the secret from .env. It is loaded only here, so that it cannot choose the service.
	if _, err := loadDotenv(dotenvFile); err != nil {
		return err
	}
	dir := cmp.Or(c.SecretsDir, os.Getenv("SATAY_SECRETS_DIR"))
	source, err := secrets.Open(dir, slog.New(slog.NewTextHandler(out.stderr, nil)))
	if err != nil {
		return err
	}
	var name, list string
	journal.ExpandSecrets(hook.Secret, func(reference string) string {
		name = reference
		list, _ = source.Lookup(name)
		return ""
	})
	if list == "" {
		return fmt.Errorf("the hook's secret is needed to sign; set %s%s, here or in .env, or give --secrets-dir",
			journal.SecretPrefix, name)
	}
	keys, err := scheme.Keys(list)
	if err != nil {
		return fmt.Errorf("in %s, %w", hook.Secret, err)
	}
	id := cmp.Or(c.ID, scheme.DeliveryID(sample.Header), "sample-"+rand.Text())
	if scheme.Sign(sample, keys[0], id, time.Now()); c.ID != "" && scheme.DeliveryID(sample.Header) == "" {
		return &exitError{fmt.Errorf("--id has no header to go in under the scheme %s; change the id in the sample",
			scheme.Name), exitUsage}
	}
	return nil
}

// refused asks for the cause, which the answer to a delivery never gives.
func (c *hooksSend) refused(ctx context.Context, client *satay.Client) error {
	hook, err := satay.Decode[satay.Hook](client.API.GetHook(ctx, c.Name))
	if err != nil || hook.LastRefusal == nil {
		return errors.New("the hook refused the sample; check that the secret here is the service's")
	}
	return errors.New("the hook refused the sample: " + hook.LastRefusal.Reason)
}

func (d *delivered) describe() (text string) {
	switch runID := views.Escape(d.RunID); d.Outcome {
	case "started":
		text = "The delivery started run " + runID + ".\n"
	case "joined":
		text = "The delivery joined run " + runID + ".\n"
	case "repeated":
		text = "Run " + runID + " already has a delivery with this id, so nothing was started.\n"
	}
	if d.Answer != nil {
		text += "The answer is " + escapeLines(string(d.Answer)) + "\n"
	}
	return text
}
