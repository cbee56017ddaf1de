package server

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// headroomBytes is how much garbage may gather between two collections, at least. A busy service holds only a few
// megabytes, so by Go's own rule it would collect dozens of times a second.
const headroomBytes = 20 << 20

// maxGCPercent also scales the 4 MiB below which Go never collects, which it so keeps to the headroom.
const maxGCPercent = 100 * headroomBytes / (4 << 20)

// paceCollector keeps that headroom for the rest of the process's life, unless GOGC says otherwise.
var paceCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		repace(100)
	}
})

// repace sets the collector's target by what the last collection found, and has itself called after the next.
func repace(percent int) {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	if wanted := gcPercent(heap[0].Value.Uint64(), heap[1].Value.Uint64()); wanted != percent {
		percent = wanted
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*int), repace, percent)
}

// gcPercent takes few values, since each change stops the world. A collection's work is in the bytes that it scans, so
// a heap that is mostly users' values, which hold no pointers, is cheap to keep from doubling.
func gcPercent(liveBytes, scannedBytes uint64) int {
	if liveBytes > 4*max(headroomBytes, scannedBytes) {
		return 25
	}
	return min(100*int(max(1, headroomBytes/max(liveBytes, 1))), maxGCPercent)
}
