// Package large keeps work on large values from crowding out the rest. Go gives every runnable goroutine 10 ms in turn,
// so with a hundred of them busy with large values, a small request would wait a second at each of its steps. Such work
// therefore queues for a few slots, which small values never take. The slots are the process's, as its processors are.
package large

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"time"
)

const (
	// Bytes is the size above which a value is large.
	Bytes = 256 << 10
	// holdPerBytes is how long a slot may be held for each Bytes of the work, which is several times what it needs.
	holdPerBytes = 20 * time.Millisecond
	// maxHold bounds that for the replay of a long journal.
	maxHold = 2 * time.Second
)

var (
	workSlots = newSlots()
	// readSlots are apart from those, and are never held across a wait, because a read has a deadline.
	readSlots = newSlots()
)

func newSlots() chan struct{} { return make(chan struct{}, max(1, runtime.GOMAXPROCS(0)-1)) }

// Begin waits for a slot if size is large, first come first served. The caller must call end when its work is done.
// Work that loops or stalls loses its slot after a time in proportion to size, and goes on without one. So does work
// whose ctx ends while it waits.
func Begin(ctx context.Context, size int) (end func()) {
	if size <= Bytes {
		return func() {}
	}
	select {
	case workSlots <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	release := sync.OnceFunc(func() { <-workSlots })
	overdue := time.AfterFunc(min(time.Duration(size/Bytes)*holdPerBytes, maxHold), release)
	return func() {
		overdue.Stop()
		release()
	}
}

// ReadAll is io.ReadAll for a body that may be large. Such a body takes memory only as it arrives, and takes it in a
// slot, since the first use of that memory is most of what reading costs. declared is the length that its sender
// gave, or -1. It need not be true.
func ReadAll(body io.Reader, declared int64) ([]byte, error) {
	first := Bytes
	if declared > Bytes {
		first = 16 << 10
	}
	piece, err := io.ReadAll(io.LimitReader(body, int64(first)))
	if err != nil || len(piece) < first {
		return piece, err
	}
	pieces := [][]byte{piece}
	for err == nil {
		readSlots <- struct{}{}
		piece = bytes.Repeat([]byte{0}, Bytes) // Unlike make, this has the system supply the pages at once.
		<-readSlots
		size := 0
		for n := 0; size < len(piece) && err == nil; size += n { // io.ReadFull would hide that a body was cut off.
			n, err = body.Read(piece[size:])
		}
		pieces = append(pieces, piece[:size])
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	readSlots <- struct{}{}
	defer func() { <-readSlots }()
	return bytes.Join(pieces, nil), nil
}
