package harness

import (
	"bytes"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Link is the network between one node and its PostgreSQL database, which a test can break.
type Link struct {
	// URL is the database's, by way of the link.
	URL string

	t        testing.TB
	database string
	pumps    sync.WaitGroup
	closed   chan struct{}

	mu    sync.Mutex
	wires map[*wire]struct{}
	state linkState
	trap  *trap
}

type linkState int

const (
	linkUp linkState = iota
	linkDown
	linkSilent
)

// wire is one connection. Once silent it passes nothing on, not even that one of its ends has closed.
type wire struct {
	node, database net.Conn
	silent         atomic.Bool
}

// trap catches the next message that holds a text, and is given it in place of its receiver.
type trap struct {
	text     string
	fromNode bool
	spring   func(w *wire, message []byte)
}

// NewLink starts a link to the database at databaseURL, which must not use TLS.
func NewLink(t testing.TB, databaseURL string) *Link {
	t.Helper()
	target, err := url.Parse(databaseURL)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	l := &Link{t: t, database: target.Host, wires: map[*wire]struct{}{}, closed: make(chan struct{})}
	target.Host = listener.Addr().String()
	l.URL = target.String()
	l.pumps.Go(func() {
		for node, err := listener.Accept(); err == nil; node, err = listener.Accept() {
			l.connect(node)
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		close(l.closed)
		l.Down()
		l.pumps.Wait()
	})
	return l
}

func (l *Link) connect(node net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	database, err := net.Dial("tcp", l.database)
	if err != nil {
		_ = node.Close()
		return
	}
	w := &wire{node: node, database: database}
	if l.state == linkDown {
		w.cut()
		return
	}
	w.silent.Store(l.state == linkSilent)
	l.wires[w] = struct{}{}
	l.pumps.Go(func() { l.pump(w, node, database) })
	l.pumps.Go(func() { l.pump(w, database, node) })
}

func (l *Link) pump(w *wire, from, to net.Conn) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			break
		}
		if w.silent.Load() {
			continue
		}
		if trap := l.sprung(buffer[:n], from == w.node); trap != nil {
			trap.spring(w, buffer[:n])
		} else if _, err := to.Write(buffer[:n]); err != nil {
			break
		}
	}
	if !w.silent.Load() {
		w.cut()
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.wires, w)
	}
}

func (w *wire) cut() {
	_ = w.node.Close()
	_ = w.database.Close()
}

func (l *Link) sprung(message []byte, fromNode bool) (sprung *trap) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if t := l.trap; t != nil && t.fromNode == fromNode && bytes.Contains(message, []byte(t.text)) {
		sprung, l.trap = t, nil
	}
	return sprung
}

func (l *Link) change(state linkState, each func(*wire)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state = state
	for w := range l.wires {
		each(w)
	}
}

// Cut closes every connection. New ones work.
func (l *Link) Cut() { l.change(linkUp, (*wire).cut) }

// Down closes every connection, and new ones too until Up.
func (l *Link) Down() { l.change(linkDown, (*wire).cut) }

// Silence makes every connection swallow what it is given, for good, and new ones too until Up.
func (l *Link) Silence() { l.change(linkSilent, func(w *wire) { w.silent.Store(true) }) }

// Up lets new connections work.
func (l *Link) Up() { l.change(linkUp, func(*wire) {}) }

// set lays a trap, and returns a function that waits until it has done its work.
func (l *Link) set(text string, fromNode bool, spring func(*wire, []byte)) (await func()) {
	var done atomic.Bool
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trap = &trap{text, fromNode, func(w *wire, message []byte) { spring(w, message); done.Store(true) }}
	return func() {
		l.t.Helper()
		Until(l.t, "the link has carried "+text, done.Load)
	}
}

// LoseCommitReply closes the connection on which the database next confirms a commit, before the node hears of it.
func (l *Link) LoseCommitReply() (await func()) {
	return l.set("COMMIT\x00", false, func(w *wire, _ []byte) { w.cut() })
}

// SilenceAt silences one connection halfway through the next message from the node that holds a text.
func (l *Link) SilenceAt(text string) (await func()) {
	return l.set(text, true, func(w *wire, message []byte) {
		w.silent.Store(true)
		_, _ = w.database.Write(message[:len(message)/2])
	})
}

// DeliverLate holds back the next message from the node that holds a text, and closes the node's end of that
// connection. The database knows nothing of this, and gets the message when deliver is called.
func (l *Link) DeliverLate(text string) (await, deliver func()) {
	due := make(chan struct{})
	return l.set(text, true, func(w *wire, message []byte) {
		w.silent.Store(true)
		_ = w.node.Close()
		message = bytes.Clone(message)
		l.pumps.Go(func() {
			select {
			case <-due:
				_, _ = w.database.Write(message) // The database may have given up on the connection.
			case <-l.closed:
			}
		})
	}), func() { close(due) }
}
