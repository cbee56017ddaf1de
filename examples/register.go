package examples

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"
)

// definition is one PUT.
type definition struct {
	path, body string
}

// Register puts every example's tasks and workflows on the service at baseURL, which must be serving Handler and
// must need no token.
func (d *Demo) Register(ctx context.Context, baseURL string) error {
	urls := []string{"{{demo}}", baseURL + "/demo"}
	for name, url := range d.env.URLs {
		urls = append(urls, "{{"+name+"}}", url)
	}
	var definitions []definition
	for _, e := range all {
		found, err := readDefinitions(e.Files, strings.NewReplacer(urls...))
		if err != nil {
			return fmt.Errorf("read an example: %w", err)
		}
		definitions = append(definitions, found...)
	}

	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	// Sent together, the definitions can share commits.
	group, ctx := errgroup.WithContext(ctx)
	for _, def := range definitions {
		group.Go(func() error { return def.put(ctx, client, baseURL) })
	}
	return group.Wait()
}

func readDefinitions(files fs.FS, urls *strings.Replacer) ([]definition, error) {
	raw, err := fs.ReadFile(files, "tasks.json")
	if err != nil {
		return nil, err
	}
	var tasks map[string]json.RawMessage
	if err := json.Unmarshal(raw, &tasks); err != nil {
		return nil, err
	}
	var definitions []definition
	for name, task := range tasks {
		definitions = append(definitions, definition{"/v1/tasks/" + name, urls.Replace(string(task))})
	}

	var settings map[string]map[string]any
	if raw, err = fs.ReadFile(files, "settings.json"); err == nil {
		err = json.Unmarshal(raw, &settings)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	workflows, err := fs.Glob(files, "*.js")
	if err != nil {
		return nil, err
	}
	for _, file := range workflows {
		source, err := fs.ReadFile(files, file)
		if err != nil {
			return nil, err
		}
		name, fields := strings.TrimSuffix(file, ".js"), map[string]any{"source": string(source)}
		maps.Copy(fields, settings[name])
		body, err := json.Marshal(fields)
		if err != nil {
			return nil, err
		}
		definitions = append(definitions, definition{"/v1/workflows/" + name, string(body)})
	}
	return definitions, nil
}

func (def definition) put(ctx context.Context, client *http.Client, baseURL string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPut, baseURL+def.path, strings.NewReader(def.body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		return fmt.Errorf("put %s: %w", def.path, err)
	}
	if resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusCreated {
		return fmt.Errorf("put %s: %s: %s", def.path, resp.Status, answer)
	}
	return nil
}
