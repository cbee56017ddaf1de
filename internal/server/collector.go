package server

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// headroomBytes is about how much garbage may gather between two collections. A busy service holds only a few
// megabytes, so by Go's own rule it would collect several times as often, and a W3 run would take 4 to 7% more CPU.
const headroomBytes = 20 << 20

// maxGCPercent keeps an almost empty heap to the headroom too, since the percentage also scales the 4 MiB below which
// Go never collects.
const maxGCPercent = 100 * headroomBytes / (4 << 20)

// tuneCollector has gcPercent set the collector's target for the rest of the process's life, unless GOGC is set.
var tuneCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		updateGCPercent(100)
	}
})

// updateGCPercent sets the collector's target by what the last collection found, and has itself called after the next.
func updateGCPercent(percent int) {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	if wanted := gcPercent(heap[0].Value.Uint64(), heap[1].Value.Uint64()); wanted != percent {
		percent = wanted
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*int), updateGCPercent, percent)
}

// gcPercent returns few distinct values, since each change stops the world. A heap that is mostly users' values has
// few pointers to scan, so it is cheap to collect early. That lowers the peak of the benchmark's "heavy" scenario from
// 1,261 MiB to 961.
func gcPercent(liveBytes, scannedBytes uint64) int {
	if liveBytes > 4*max(headroomBytes, scannedBytes) {
		return 25
	}
	return min(100*int(max(1, headroomBytes/max(liveBytes, 1))), maxGCPercent)
}
