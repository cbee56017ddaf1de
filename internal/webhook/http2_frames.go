package webhook

import (
	"bytes"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// These are the protocol's defaults. net/http and a frameWatcher must agree on them.
const (
	maxFrameBytes    = 16 << 10
	headerTableBytes = 4 << 10
)

// frameWatcher lies between net/http's HTTP/2 client and TLS, and changes no byte. It notes what decides whether a
// call may be sent again, which the client's errors leave out: that the handler turned the request away unread, and
// the status of an answer whose headers cannot be read.
type frameWatcher struct {
	net.Conn          // TLS
	socket   net.Conn // below it

	// ready is closed once the client has taken in the handler's settings, or reading has failed with failure.
	ready     chan struct{}
	failure   error
	readyOnce sync.Once

	// These belong to the client's one reading goroutine.
	framer   *http2.Framer
	decoder  *hpack.Decoder
	unread   bytes.Buffer // of the last frame
	decoding *streamState // whose headers have begun and not ended
	frames   int

	mu           sync.Mutex
	streams      map[uint32]*streamState
	opening      *streamState // whose headers the next Write begins with
	goAwayLastID uint32       // from a graceful GOAWAY: the handler ignores the streams after this one
	waitingSince time.Time    // when the first request after the handler's last frame was written; zero if none was
}

// streamState is what the frames show of one request. The frameWatcher's mutex guards it.
type streamState struct {
	id     uint32 // 0 until it is known
	status int
	// written says that the request has begun to go out, refused that the handler promises not to have acted on it,
	// sawTrailers that trailers have ended the answer's body, and released that the attempt is over.
	written, refused, sawTrailers, released bool
}

func watchFrames(socket, secured net.Conn) *frameWatcher {
	w := &frameWatcher{
		Conn: secured, socket: socket, ready: make(chan struct{}),
		streams: map[uint32]*streamState{}, goAwayLastID: math.MaxUint32,
	}
	w.framer = http2.NewFramer(nil, io.TeeReader(secured, &w.unread))
	w.framer.SetMaxReadFrameSize(maxFrameBytes)
	w.framer.SetReuseFrames()
	w.decoder = hpack.NewDecoder(headerTableBytes, w.noteField)
	return w
}

// Close skips TLS's close_notify, whose write could block.
func (w *frameWatcher) Close() error {
	w.signalReady(errors.New("it chose HTTP/2, and sent no valid settings"))
	return w.socket.Close()
}

// Read gives at most one frame, so the client has dealt with each before the next is looked at.
func (w *frameWatcher) Read(p []byte) (int, error) {
	if w.unread.Len() > 0 {
		return w.unread.Read(p)
	}
	if w.frames > 0 { // The first frame holds the settings.
		w.signalReady(nil)
	}
	frame, err := w.framer.ReadFrame()
	w.frames++
	w.note(frame)
	if err != nil {
		w.signalReady(err)
	}
	if w.unread.Len() == 0 {
		return 0, err
	}
	return w.unread.Read(p) // If the frame is malformed or cut off, the client finds that too.
}

func (w *frameWatcher) signalReady(failure error) {
	w.readyOnce.Do(func() {
		w.failure = failure
		close(w.ready)
	})
}

// note records what a frame says about its stream. frame is nil if it could not be read.
func (w *frameWatcher) note(frame http2.Frame) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if frame == nil {
		if w.decoding != nil {
			w.decoding.status = 0 // Headers that are cut off are no answer.
		}
		return
	}
	w.waitingSince = time.Time{}
	stream := w.streams[frame.Header().StreamID]
	if stream == nil {
		stream = &streamState{} // The headers of an abandoned stream still change the decoder's table.
	}
	switch frame := frame.(type) {
	case *http2.HeadersFrame:
		trailers := stream.status >= http.StatusOK
		stream.sawTrailers = trailers && frame.StreamEnded()
		w.decoder.SetEmitEnabled(!trailers)
		w.decode(stream, frame.HeaderBlockFragment(), frame.HeadersEnded())
	case *http2.ContinuationFrame:
		w.decode(stream, frame.HeaderBlockFragment(), frame.HeadersEnded())
	case *http2.RSTStreamFrame:
		stream.refused = frame.ErrCode == http2.ErrCodeRefusedStream
	case *http2.GoAwayFrame:
		if frame.ErrCode == http2.ErrCodeNo { // A server that is failing is not trusted to know what it has taken.
			w.goAwayLastID = frame.LastStreamID
		}
	}
}

// decode leaves errors to the client, which meets the same ones and closes the connection.
func (w *frameWatcher) decode(stream *streamState, fragment []byte, last bool) {
	w.decoding = stream
	_, _ = w.decoder.Write(fragment)
	if last {
		_ = w.decoder.Close()
		w.decoding = nil
	}
}

func (w *frameWatcher) noteField(field hpack.HeaderField) {
	if field.Name == ":status" {
		w.decoding.status, _ = strconv.Atoi(field.Value) // Junk gives 0.
		w.decoder.SetEmitEnabled(false)
	}
}

// willOpen says whose headers are written next. The client calls it while it holds its lock on writing.
func (w *frameWatcher) willOpen(stream *streamState) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.opening, stream.written = stream, true
}

// Write hides a failure, because the client would then drop the answers that it has yet to read. Reading gives those
// answers, and then fails too.
func (w *frameWatcher) Write(p []byte) (int, error) {
	w.mu.Lock()
	if stream := w.opening; stream != nil {
		header, err := http2.ReadFrameHeader(bytes.NewReader(p))
		if err == nil && header.Type == http2.FrameHeaders && !stream.released {
			stream.id, w.streams[header.StreamID] = header.StreamID, stream
		}
		if w.opening = nil; w.waitingSince.IsZero() {
			w.waitingSince = time.Now()
		}
	}
	w.mu.Unlock()
	_, _ = w.Conn.Write(p)
	return len(p), nil
}

// state gives a copy, in which a stream that a graceful GOAWAY left out counts as refused.
func (w *frameWatcher) state(stream *streamState) streamState {
	w.mu.Lock()
	defer w.mu.Unlock()
	state := *stream
	state.refused = state.status == 0 && (state.refused || state.id > w.goAwayLastID)
	return state
}

func (w *frameWatcher) forget(stream *streamState) {
	w.mu.Lock()
	defer w.mu.Unlock()
	stream.released = true
	delete(w.streams, stream.id)
}

// silentFor reports whether a request was written that long ago, and nothing at all has come since.
func (w *frameWatcher) silentFor(d time.Duration) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !w.waitingSince.IsZero() && time.Since(w.waitingSince) >= d
}
