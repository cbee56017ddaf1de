package webhook

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

// FuzzAnswer has a handler on loopback answer with any bytes at all.
func FuzzAnswer(f *testing.F) {
	for _, seed := range []string{
		plainAnswer, "HTTP/1.1 100 x\r\n\r\nHTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n\x1f\x8b",
		"HTTP/1.1 429 x\r\nRetry-After: 1.5\r\nSatay-Usage: {\"a\":1}\r\n\r\n{\"error\":{\"type\":\"A\",\"token\":\"b\"}}",
		"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n\xef\xbb\xbf{\"usage\":[{\"n\":1}]}",
		"HTTP/1.1 500 x\r\nContent-Type: application/problem+json\r\n\r\n{\"type\":\"\\u0007\",\"detail\":\"\\udc59\"}",
	} {
		f.Add([]byte(seed))
	}
	listener, err := new(net.ListenConfig).Listen(f.Context(), "tcp", "127.0.0.1:0")
	require.NoError(f, err)
	f.Cleanup(func() { _ = listener.Close() })
	f.Fuzz(func(t *testing.T, answer []byte) {
		go func() {
			if socket, err := listener.Accept(); err == nil {
				defer socket.Close()
				if request, err := http.ReadRequest(bufio.NewReader(socket)); err == nil {
					_, _ = io.Copy(io.Discard, request.Body)
					_, _ = socket.Write(answer)
				}
			}
		}()
		r := requestTo("http://" + listener.Addr().String())
		r.UsagePath = "usage.0"

		outcome := send(t, r)

		require.NotEqual(t, outcome.Error == nil, outcome.Result == nil)
		for _, value := range [][]byte{outcome.Result, outcome.Body, outcome.Usage} {
			require.True(t, value == nil || json.Valid(value) && utf8.Valid(value), "%q", value)
		}
		require.True(t, 0 <= outcome.RetryAfter && outcome.RetryAfter <= 24*time.Hour)
		if failure := outcome.Error; failure != nil {
			text := failure.Type + failure.Message
			require.True(t, failure.Type != "" && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl))
		}
	})
}

// FuzzCallback has a handler call back with any usage and any error.
func FuzzCallback(f *testing.F) {
	f.Add([]byte(`{"n":1}`), ` [{"a":"`+paySecret+`"}]`, "Down", "bad\nkey "+paySecret)
	f.Add([]byte(`null`), "junk", "\x00", "")
	sender := newSender(f)
	r := &Request{CallbackURL: "/a-callback-token", Headers: map[string]string{"X-Pay": "${secret:PAY}"}}
	f.Fuzz(func(t *testing.T, usage []byte, header, errorType, message string) {
		c := &journal.Callback{Usage: usage, Error: &journal.Error{Type: errorType, Message: message}}

		if sender.Receive(r, c, []string{header}) != nil {
			return
		}

		require.True(t, c.Usage == nil || json.Valid(c.Usage) && utf8.Valid(c.Usage), "%q", c.Usage)
		text := c.Error.Type + " " + c.Error.Message
		require.True(t, c.Error.Type != "" && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl))
		require.NotContains(t, text+string(c.Usage), paySecret)
	})
}

// FuzzEncode checks that no input changes where a request goes, or makes one that cannot be read.
func FuzzEncode(f *testing.F) {
	f.Add("/a/{id}?b={c}", []byte(`{"id":"../x?y#z","c":1,"d":{"e":[null,"&"]}}`), false)
	f.Add("/é ", []byte(`{"\udc59":[[]]}`), true)
	options := newSender(f).options
	f.Fuzz(func(t *testing.T, path string, input []byte, inQuery bool) {
		r := &Request{URL: "http://host/" + path, Encoding: EncodingForm, Body: input}
		sample, refused := SampleURL(r.URL)
		model, err := url.Parse(sample)
		if refused != nil || err != nil || !json.Valid(input) {
			return
		}
		if inQuery {
			r.Method = http.MethodGet
		}
		r.Body = bytes.TrimSpace(input)
		sent, failure := (&attempt{options: &options, request: r}).encode()
		if failure != nil {
			return
		}
		filled, err := url.Parse(sent.url)
		if err != nil {
			return // The attempt fails with nothing sent.
		}
		require.Equal(t, "host", filled.Host)
		require.Empty(t, filled.Fragment)
		require.Regexp(t, `^([\w.~!$&'()*+,;=:@/?-]|%[0-9A-Fa-f]{2})*$`, filled.RequestURI())
		template, _, _ := strings.Cut(strings.SplitN(path, "#", 2)[0], "?")
		require.Equal(t, strings.Count(template, "/")+1, strings.Count(filled.EscapedPath(), "/"), model)
		_, err = url.ParseQuery(string(sent.body))
		require.NoError(t, err)
	})
}

// FuzzHost checks that no entry opens a link-local address unless it is link-local itself. Nothing is dialled.
func FuzzHost(f *testing.F) {
	for _, seed := range []string{"*.example.com", "::ffff:10.0.0.0/104", "0.0.0.0/0", "fe80::/9", "A.b."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		var h Host
		if h.UnmarshalText([]byte(entry)) != nil {
			return
		}
		require.NotEqual(t, h.name != "", h.addresses.IsValid())
		if !h.addresses.Addr().IsLinkLocalUnicast() {
			require.Error(t, AllowList{h}.checkAddress(entry, netip.MustParseAddr("169.254.0.1")))
		}
	})
}

// FuzzUsagePath checks that a path leads to what it would in the decoded result.
func FuzzUsagePath(f *testing.F) {
	f.Add([]byte(`{"a":[1,{"b":{"n":1.50}}]}`), "a.1.b")
	f.Add([]byte(`{"n":1,"\u006e":2}`), "n")
	f.Add([]byte(`[[{"n":1}],"a"]`), "0")
	decode := func(text []byte) (value any) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // What is not JSON gives nil.
		return value
	}
	f.Fuzz(func(t *testing.T, result []byte, path string) {
		if !json.Valid(result) || !utf8.Valid(result) || len(result) > maxUsageBytes || path == "" {
			return
		}
		value, name := decode(result), ""
		for name = range strings.SplitSeq(path, ".") {
			members, _ := value.(map[string]any)
			items, _ := value.([]any)
			value = members[name]
			if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(items) {
				value = items[i]
			}
		}
		var want any
		switch value.(type) {
		case []any:
			want = value
		case map[string]any:
			want = []any{value}
		case json.Number:
			want = []any{map[string]any{name: value}}
		}

		require.Equal(t, want, decode(usageAt(bytes.TrimSpace(result), path)))
	})
}

// FuzzSigningSecrets checks that a list of secrets is never taken to mean that nothing is signed, that a secret added
// to it signs too, and that a refusal quotes nothing.
func FuzzSigningSecrets(f *testing.F) {
	good := "whsec_" + strings.Repeat("YWJj", 8)
	for _, seed := range []string{
		good, good + ", " + good + "\n", good + "\nYWJj", "whsec_YWJj", " , ", "whsec_", "whsec_?",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, secrets string) {
		signer, err := NewSigner(secrets)
		if err != nil {
			require.Regexp(t, `^secret \d+ (is not whsec_ and a key in base64;|is too short: its key needs 24 bytes, and has `+
				`\d+;|has a line break [a-z ,]+; join its lines, or) make one with [^;]+ 32\)$`, err.Error())
			return
		}
		require.Equal(t, secrets == "", len(signer) == 0)

		signer, err = NewSigner(secrets + "," + good)
		require.NoError(t, err)
		header := http.Header{}
		signer.sign(header, "id", []byte("{}"))
		for _, key := range signer {
			require.NoError(t, key.Verify([]byte("{}"), header))
		}
		added, err := NewSigner(good)
		require.NoError(t, err)
		require.NoError(t, added[0].Verify([]byte("{}"), header))
	})
}
