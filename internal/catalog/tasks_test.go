package catalog

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/webhook"
)

func validTask() Task {
	task := NewTask("charge")
	task.URL = "https://pay.example/charge"
	return task
}

func withURL(url string) func(*Task) { return func(t *Task) { t.URL = url } }

func withHeader(name, value string) func(*Task) {
	return func(t *Task) { t.Headers = map[string]string{name: value} }
}

func withSigning(reference string) func(*Task) { return func(t *Task) { t.SigningSecret = reference } }

func putChanged(t *testing.T, c *Catalog, change func(*Task)) error {
	task := validTask()
	change(&task)
	_, err := c.PutTask(t.Context(), task)
	return err
}

func withClient(tokenURL, secret string) func(*Task) {
	return func(t *Task) { t.OAuth2 = &webhook.OAuth2{TokenURL: tokenURL, ClientID: "me", ClientSecret: secret} }
}

func withTLS(url string, settings webhook.TLS) func(*Task) {
	return func(t *Task) { t.URL, t.TLS = url, &settings }
}

func TestATaskIsKeptUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	c := newCatalog(t)
	task := Task{
		Name: "charge", URL: "http://me:pw@[::1]:9000/a?b=<&>", Retries: 3, Timeout: 0.5, BackoffBase: 2, BackoffCap: 9,
		NoRetryStatuses: []int{402}, SideEffect: true, Idempotent: true, Headers: map[string]string{"X-Api-Key": "k"},
		Arrays: "repeat", Response: "full", ModelPath: "model",
		Method: "PUT", Encoding: "form", UsagePath: "a.0.b", SigningSecret: "${secret:SIGN}", Mode: ModeCallback,
		HeartbeatTimeout: 5, Concurrency: 2, Rate: 0.5, Paused: true,
	}
	for i, put := range []Task{validTask(), task} {
		created, err := c.PutTask(t.Context(), put)
		require.NoError(t, err)
		require.Equal(t, i == 0, created)
	}
	for _, c := range []*Catalog{c, open(t, c.options)} {
		got, _ := c.Task("charge")
		require.Equal(t, &task, got)
	}

	require.NoError(t, c.DeleteTask(t.Context(), "charge"))
	require.Empty(t, c.ShownTasks())
	require.Empty(t, open(t, c.options).ShownTasks())
}

func TestBadTasksAreRefusedByField(t *testing.T) {
	t.Parallel()
	c := newCatalog(t)
	for field, changes := range map[string][]func(*Task){
		"name": {func(t *Task) { t.Name = "hunter2\x00" }},
		"url": {
			withURL(""), withURL("/hunter2"), withURL("ftp://hunter2"), withURL("http://:80"), withURL("http:hunter2"),
			withURL("http://h:70000"), withURL("http://h/hunter2%"), withURL("http://h?a=b c"),
			withURL("http://h${secret:A}"), withURL("http://h?k=%2a%2a%2aREDACTED%2A%2A%2A"),
			withURL("http://h/" + strings.Repeat("a", maxURLBytes)),
		},
		"path or the query": {
			withURL("{s}://h/"), withURL("http://{h}/"), withURL("http://h{x}/"), withURL("http://h:{p}/"),
			withURL("http://{u}@h/"), withURL("{url}"), withURL("http://h/#{f}"),
		},
		"write a placeholder": {
			withURL("http://h/{a.b}"), withURL("http://h/{}"), withURL("http://h/{hunter2"), withURL("http://h/${id}"),
		},
		"method":   {func(t *Task) { t.Method = "get" }},
		"encoding": {func(t *Task) { t.Encoding = "hunter2" }},
		"mode":     {func(t *Task) { t.Mode = "" }},
		"usage_path": {
			func(t *Task) { t.UsagePath = "a." }, func(t *Task) { t.UsagePath = "$.a" }, func(t *Task) { t.UsagePath = "a[0]" },
		},
		"url: SATAY_SECRET_NONE": {withURL("http://h/${secret:NONE}")},
		"url: write a secret as": {withURL("http://h/${secret:hunter2-}")},
		"response": {
			func(t *Task) { t.Response = "hunter2" }, func(t *Task) { t.Response, t.ModelPath = "text", "model" },
		},
		"auth.oauth2.token_url": {
			withClient("hunter2", "${secret:A}"), withClient("http://me:hunter2@h", "${secret:A}"),
			withClient("http://h/{id}", "${secret:A}"),
		},
		"auth.oauth2.client_secret": {withClient("http://h", "hunter2"), withClient("http://h", "${secret:NONE}")},
		"auth sets the Authorization header": {
			func(t *Task) { withClient("http://h", "${secret:A}")(t); t.URL = "http://me:hunter2@h" },
			func(t *Task) { withClient("http://h", "${secret:A}")(t); withHeader("authorization", "hunter2")(t) },
		},
		"tls needs": {
			withTLS("https://h", webhook.TLS{}), withTLS("https://h", webhook.TLS{Cert: "${secret:A}"}),
			withTLS("http://h", webhook.TLS{CA: "${secret:A}"}),
		},
		"tls.ca": {withTLS("https://h", webhook.TLS{CA: "hunter2"}), withTLS("https://h", webhook.TLS{CA: "${secret:A}"})},
		"signing_secret": {
			withSigning("hunter2"), withSigning("${secret:SIGN}hunter2"), withSigning("${secret:SIGN}${secret:SIGN}"),
			withSigning("${secret:PAY}"),
		},
		"SATAY_SECRET_NONE is unset": {withSigning("${secret:NONE}"), withHeader("X-A", "${secret:A} ${secret:NONE}")},
		"SATAY_SECRET_LINES holds":   {withHeader("X-A", "${secret:LINES}")},
		"heartbeat_timeout": {
			func(t *Task) { t.HeartbeatTimeout = 1 }, func(t *Task) { t.Mode, t.HeartbeatTimeout = ModeCallback, -1 },
		},
		"concurrency": {func(t *Task) { t.Concurrency = -1 }, func(t *Task) { t.Concurrency = math.MaxInt }},
		"rate": {
			func(t *Task) { t.Rate = -1 }, func(t *Task) { t.Rate = 1e-9 }, func(t *Task) { t.Rate = 1e9 },
			func(t *Task) { t.Rate = math.NaN() },
		},
		"retries": {func(t *Task) { t.Retries = -1 }, func(t *Task) { t.Retries = math.MaxInt }},
		"timeout": {
			func(t *Task) { t.Timeout = 0 }, func(t *Task) { t.Timeout = 1e300 }, func(t *Task) { t.Timeout = math.NaN() },
		},
		"backoff.base":         {func(t *Task) { t.BackoffBase = 0 }},
		"backoff.cap":          {func(t *Task) { t.BackoffCap = -1 }},
		"no_retry_statuses[1]": {func(t *Task) { t.NoRetryStatuses = []int{599, 600} }},
		"headers": {
			withHeader("Authorization: hunter2", ""), withHeader("X-A", strings.Repeat("a", maxHeaderBytes)),
			func(t *Task) { t.Headers = map[string]string{"X-A": "1", "x-a": "2"} },
		},
		"headers.X-A":        {withHeader("X-A", "hunter2\n"), withHeader("X-A", "${secret:hunter2")},
		"headers.Satay-Task": {withHeader("Satay-Task", "hunter2")},
	} {
		for _, change := range changes {
			requireRefusal(t, putChanged(t, c, change), journal.Invalid, journal.ValidationError, field)
		}
	}
	require.Empty(t, open(t, c.options).ShownTasks())
}

func TestShownTasksHoldNoCredentialAndCannotBePutBack(t *testing.T) {
	t.Parallel()
	c := newCatalog(t)
	require.NoError(t, putChanged(t, c, func(t *Task) {
		t.URL = "https://me:hunter2@pay.example/charge?v=1&api_key=hunter2"
		t.Headers = map[string]string{
			"Authorization": "Bearer ${secret:PAY}", "X-Team": "hunter2", "Cookie": "a=${secret:A}; session=hunter2",
		}
	}))
	require.NoError(t, putChanged(t, c, func(t *Task) { t.Name = "audit" }))

	shown, err := c.ShownTask("charge")
	require.NoError(t, err)
	require.Equal(t, "https://***REDACTED***@pay.example/charge?v=1&api_key=***REDACTED***", shown.URL)
	require.Equal(t,
		map[string]string{
			"Authorization": "Bearer ${secret:PAY}", "X-Team": redaction.Mask,
			"Cookie": redaction.Mask + "${secret:A}" + redaction.Mask,
		},
		shown.Headers)
	require.Equal(t, shown, c.ShownTasks()[1])

	for _, change := range []func(*Task){withURL(shown.URL), func(t *Task) { t.Headers = shown.Headers }} {
		requireRefusal(t, putChanged(t, c, change), journal.Invalid, journal.ValidationError, "mask")
	}
	stored, _ := c.Task("charge")
	require.Equal(t, "hunter2", stored.Headers["X-Team"])
}

func TestWriteRedactionRefusesLiteralCredentials(t *testing.T) {
	t.Parallel()
	c := newCatalog(t)
	c.options.WriteRedaction = true
	for _, change := range []func(*Task){
		withURL("https://me:hunter2@h"), withURL("https://h?token=hunter2"), withHeader("X-Api-Key", "hunter2"),
		withHeader("cookie", "hunter2"), withHeader("Authorization", "Bearer hunter2-hunter2${secret:A}"),
	} {
		requireRefusal(t, putChanged(t, c, change), journal.Invalid, journal.ValidationError, "${secret:NAME}")
	}
	for _, change := range []func(*Task){
		withURL("https://h?v=1"), withHeader("Authorization", "Bearer ${secret:A}"), withHeader("X-Team", "a"),
	} {
		require.NoError(t, putChanged(t, c, change))
	}
}

func TestAPlaceholderIsNoCredential(t *testing.T) {
	t.Parallel()
	c := newCatalog(t)
	require.NoError(t, putChanged(t, c, withURL("https://h/{id}?token={t}&secret=hunter2{s}&password=hunter2={p}")))
	require.Equal(t, "https://h/{id}?token={t}&secret=***REDACTED***&password=***REDACTED***", c.ShownTasks()[0].URL)
	c.options.WriteRedaction = true
	require.NoError(t, putChanged(t, c, withURL("https://h?token={t}&api_key={k}")))
}

func TestAPutCanKeepAPauseThatItsNodeHasNotHeardOf(t *testing.T) {
	t.Parallel()
	c := newCatalog(t)
	keeping := func(t *Task) { t.KeepPaused, t.Retries = true, t.Retries+1 }
	require.NoError(t, putChanged(t, c, func(*Task) {}))
	other := open(t, c.options)
	require.NoError(t, other.SetPaused(t.Context(), "charge", true))

	require.NoError(t, putChanged(t, c, keeping))
	want := validTask()
	want.Paused, want.Retries = true, 1
	require.Equal(t, []Task{want}, c.ShownTasks())
	require.Equal(t, []Task{want}, open(t, c.options).ShownTasks())

	require.NoError(t, other.DeleteTask(t.Context(), "charge"))
	require.NoError(t, putChanged(t, c, keeping))
	want.Paused = false
	require.Equal(t, []Task{want}, open(t, c.options).ShownTasks())
}

func TestWhatANewerNodePutInATaskSurvivesAPauseAndAResume(t *testing.T) {
	t.Parallel()
	c := newCatalog(t)
	const newer = `"later":{"id":12345678901234567890,"text":"<&>"}`
	require.NoError(t, c.options.Store.PutTask(t.Context(), "charge", `{"url":"https://pay.example/charge",`+newer+`}`))
	require.NoError(t, c.Reload(t.Context()))

	for _, paused := range []bool{true, false} {
		require.NoError(t, c.SetPaused(t.Context(), "charge", paused))

		stored, err := c.options.Store.TaskDefinitions(t.Context())
		require.NoError(t, err)
		require.Contains(t, stored["charge"], newer)
		want := validTask()
		want.Paused = paused
		require.Equal(t, []Task{want}, c.ShownTasks())
		require.Equal(t, []Task{want}, open(t, c.options).ShownTasks())
	}
}

func TestOnlyFramingIsShownBesideAReference(t *testing.T) {
	t.Parallel()
	c := newCatalog(t)
	for _, h := range []struct{ name, value, want string }{
		{"X-A", "@", "@"},
		{"X-A", "Bearer @", "Bearer @"},
		{"X-A", "@:@", "@:@"},
		{"Cookie", "a=@; b=@", "a=@; b=@"},
		{"Authorization", `Token token="@"`, `Token token="@"`},
		{"Authorization", "GenieKey @", "GenieKey @"},
		{"Authorization", "Basic ada:@", "§@"},
		{"X-A", "literal @", "§@"},
		{"X-A", "@hunter2@", "@§@"},
		{"X-A", "Bearer ", "§"},
		{"X-A", "", "§"},
	} {
		spell := strings.NewReplacer("@", "${secret:K}", "§", redaction.Mask).Replace
		require.NoError(t, putChanged(t, c, withHeader(h.name, spell(h.value))))
		require.Equal(t, spell(h.want), c.ShownTasks()[0].Headers[h.name])
	}
}

func TestNamesThatCodeCannotCallAreRefused(t *testing.T) {
	t.Parallel()
	c := newCatalog(t)
	for _, name := range []string{"then", "toJSON"} {
		_, _, asWorkflow := c.PutWorkflow(t.Context(), name, returning(1), nil, nil)
		_, _, asStep := c.PutWorkflow(t.Context(), "w", "", []string{name}, nil)
		for _, err := range []error{putChanged(t, c, func(t *Task) { t.Name = name }), asWorkflow, asStep} {
			requireRefusal(t, err, journal.Invalid, journal.ValidationError, name)
		}
	}
}
