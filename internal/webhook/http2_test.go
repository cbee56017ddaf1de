package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/satay-go/satay/internal/journal"
)

// peer is the server's end of one HTTP/2 stream, for answers that no library would write.
type peer struct {
	*http2.Framer
	conn    *tls.Conn
	encoder *hpack.Encoder
	block   *bytes.Buffer
	id      uint32
	request int32 // counts from 1, over all connections
	body    []byte
}

// headers takes names and values in turn.
func (p peer) headers(end bool, fields ...string) {
	p.block.Reset()
	for field := range slices.Chunk(fields, 2) {
		_ = p.encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]})
	}
	first := p.block.Next(maxFrameBytes)
	_ = p.WriteHeaders(http2.HeadersFrameParam{
		StreamID: p.id, BlockFragment: first, EndStream: end, EndHeaders: p.block.Len() == 0,
	})
	for p.block.Len() > 0 {
		next := p.block.Next(maxFrameBytes)
		_ = p.WriteContinuation(p.id, p.block.Len() == 0, next)
	}
}

func (p peer) answer(body string, fields ...string) {
	p.headers(false, fields...)
	_ = p.WriteData(p.id, true, []byte(body))
}

// serveFrames calls handle for each whole request, and counts them.
func serveFrames(t *testing.T, handle func(peer)) (s *Sender, r *Request, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	speak := func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		p := peer{Framer: http2.NewFramer(conn, conn), conn: conn, block: new(bytes.Buffer)}
		p.encoder = hpack.NewEncoder(p.block)
		_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
		_ = p.WriteSettings()
		for {
			frame, err := p.ReadFrame()
			if err != nil {
				return
			}
			if p.body = nil; frame.Header().Type == http2.FrameData {
				p.body = frame.(*http2.DataFrame).Data()
			}
			if last, ok := frame.(interface{ StreamEnded() bool }); ok && last.StreamEnded() {
				p.id, p.request = frame.Header().StreamID, requests.Add(1)
				handle(p)
			}
		}
	}
	s, r = serveTLS(t, protoHTTP2, nil, func(server *httptest.Server) {
		server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": speak}
	})
	return s, r, requests
}

func TestARequestIsOfferedAgainOnlyIfNoHandlerCanHaveSeenIt(t *testing.T) {
	t.Parallel()
	reset := func(code http2.ErrCode) func(peer) { return func(p peer) { _ = p.WriteRSTStream(p.id, code) } }
	goAway := func(back uint32, code http2.ErrCode) func(peer) {
		return func(p peer) {
			_ = p.WriteGoAway(p.id-back, code, nil)
			_ = p.conn.CloseWrite()
		}
	}
	for name, c := range map[string]struct {
		fail  func(peer)
		again bool
	}{
		"refused":               {reset(http2.ErrCodeRefusedStream), true},
		"retired before it":     {goAway(2, http2.ErrCodeNo), true},
		"retired after it":      {goAway(0, http2.ErrCodeNo), false},
		"retired with an error": {goAway(2, http2.ErrCodeInternal), false},
		"protocol error":        {reset(http2.ErrCodeProtocol), false},
		"reset with no error":   {reset(http2.ErrCodeNo), false},
		"hung up":               {func(p peer) { _ = p.conn.NetConn().Close() }, false},
		"refused after a 100": {func(p peer) {
			p.headers(false, ":status", "100")
			reset(http2.ErrCodeRefusedStream)(p)
		}, false},
	} {
		for method, want := range map[string]string{http.MethodPost: `{"n":1}`, http.MethodGet: "null"} {
			s, r, requests := serveFrames(t, func(p peer) {
				if p.request == 2 {
					c.fail(p)
				} else {
					p.answer(string(p.body), ":status", "200")
				}
			})
			r.Method = method
			require.Nil(t, s.Send(t.Context(), r).Error, name)

			outcome := s.Send(t.Context(), r)
			if !c.again {
				requireFailure(t, outcome, journal.ConnectionError)
				require.EqualValues(t, 2, requests.Load(), name)
				outcome = s.Send(t.Context(), r)
			}
			require.Equal(t, journal.Outcome{Result: []byte(want), Status: 200}, outcome, name)
			require.EqualValues(t, 3, requests.Load(), name)
		}
	}
}

func TestAServerThatRefusesEveryStreamFailsTheAttempt(t *testing.T) {
	t.Parallel()
	s, r, requests := serveFrames(t, func(p peer) { _ = p.WriteRSTStream(p.id, http2.ErrCodeRefusedStream) })

	requireFailure(t, s.Send(t.Context(), r), journal.ConnectionError)
	require.EqualValues(t, maxTries, requests.Load())
}

func TestTheStatusOfAMalformedHTTP2AnswerCounts(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("~", 3*maxFrameBytes)
	for name, fields := range map[string][]string{
		"a space in a name":      {"x bad", "1"},
		"a line break":           {"x-bad", "a\nb"},
		"an unknown pseudo-name": {":bad", "1"},
		"more after a bad one":   {"X-Bad", "1", "x-long", long},
		"over the limit":         slices.Repeat([]string{"x-long", long}, 6),
		"over net/http's limit":  slices.Repeat([]string{"x-long", long[:3000]}, 4000),
	} {
		s, r, requests := serveFrames(t, func(p peer) {
			p.headers(false, ":status", "103")
			p.answer("7", append([]string{":status", string(p.body)}, fields...)...)
		})
		r.CallbackURL = "https://satay.example/v1/callbacks/0123456789"
		outcome := func(status string) journal.Outcome {
			r.Body = []byte(status)
			return s.Send(t.Context(), r)
		}

		for range 2 { // The second time, the status comes from the compression table.
			requireFailure(t, outcome("201"), journal.InvalidResponseError)
		}
		requireFailure(t, outcome("503"), journal.ConnectionError)
		require.Equal(t, journal.Outcome{Accepted: true, Status: 202}, outcome("202"), name)
		require.EqualValues(t, 4, requests.Load(), name)
	}
}

func TestWhatFollowsAWholeHTTP2AnswerDoesNotFailIt(t *testing.T) {
	t.Parallel()
	begin := func(p peer, fields ...string) {
		p.headers(false, append([]string{":status", "200"}, fields...)...)
		_ = p.WriteData(p.id, false, []byte("null"))
	}
	for name, handle := range map[string]func(peer){
		"more than its length": func(p peer) { p.answer("null!", ":status", "200", "content-length", "4") },
		"a length on a 204":    func(p peer) { p.headers(true, ":status", "204", "content-length", "4") },
		"no end":               func(p peer) { begin(p, "content-length", "4") },
		"malformed trailers": func(p peer) {
			begin(p)
			p.headers(true, "x bad", "1")
		},
		"a reset": func(p peer) {
			p.answer("null", ":status", "200")
			_ = p.WriteRSTStream(p.id, http2.ErrCodeInternal)
		},
		"a hang-up": func(p peer) {
			p.answer("null", ":status", "200")
			_ = p.conn.CloseWrite()
		},
	} {
		s, r, _ := serveFrames(t, handle)
		outcome := s.Send(t.Context(), r)
		assert.Nil(t, outcome.Error, name)
		assert.Equal(t, "null", string(outcome.Result), name)
	}
}

func TestHTTP2HeadersThatAreCutOffFailOnlyTheAttempt(t *testing.T) {
	t.Parallel()
	s, r, _ := serveFrames(t, func(p peer) {
		_ = p.encoder.WriteField(hpack.HeaderField{Name: ":status", Value: "200"})
		_ = p.WriteHeaders(http2.HeadersFrameParam{StreamID: p.id, BlockFragment: p.block.Bytes()})
		_ = p.conn.CloseWrite()
	})

	requireFailure(t, s.Send(t.Context(), r), journal.ConnectionError)
}

func TestADeadHTTP2ConnectionGetsNoFurtherCalls(t *testing.T) {
	t.Parallel()
	for _, stillOpen := range []bool{true, false} {
		died := make(chan struct{})
		s, r, _ := serveFrames(t, func(p peer) {
			if p.request != 2 {
				p.answer("7", ":status", "200")
				return
			}
			close(died)
			_, _ = io.Copy(io.Discard, p.conn)
		})
		s.pool.http2.silenceTimeout = map[bool]time.Duration{true: 0, false: patience}[stillOpen]
		require.Nil(t, s.Send(t.Context(), r).Error)
		ctx, cancel := context.WithCancel(t.Context())
		lost := make(chan journal.Outcome)
		go func() { lost <- s.Send(ctx, r) }()
		<-died

		if stillOpen {
			require.Nil(t, s.Send(t.Context(), r).Error)
		}
		cancel()
		requireFailure(t, <-lost, journal.CancelledError)
		require.Nil(t, s.Send(t.Context(), r).Error)
		require.Equal(t, 1, http2Conns(s))
	}
}

func TestAServerThatChoosesHTTP2AndDoesNotSpeakItFailsTheAttempt(t *testing.T) {
	t.Parallel()
	for _, greeting := range []string{"", plainAnswer, "\x00\x00\x08\x06\x00\x00\x00\x00\x00a ping!!"} {
		s, r := serveTLS(t, protoHTTP2, nil, func(server *httptest.Server) {
			server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
				"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
					if _, _ = io.WriteString(conn, greeting); greeting != "" {
						_, _ = io.Copy(io.Discard, conn)
					}
				},
			}
		})
		requireFailure(t, s.Send(t.Context(), r), journal.ConnectionError)
	}
}

func TestGODEBUGTurnsHTTP2Off(t *testing.T) {
	t.Setenv("GODEBUG", "http2client=0")
	s, r := serveTLS(t, protoHTTP1, tellAddress, func(server *httptest.Server) {
		server.EnableHTTP2, server.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	})

	require.Nil(t, s.Send(t.Context(), r).Error)
}
