package server

import (
	"os"
	"runtime"
)

// spareProcessor lets Go run one thread more than there are cores. A thread that waits for the disk inside SQLite
// keeps its processor until the runtime notices, and a core would idle meanwhile. On two cores, W3 finishes 3% more
// runs a second with it.
func spareProcessor() {
	current := runtime.GOMAXPROCS(0)
	if wanted := processors(current, runtime.NumCPU(), os.Getenv("GOMAXPROCS")); wanted != current {
		runtime.GOMAXPROCS(wanted)
	}
}

// processors leaves alone a number that the user chose, or that Go took from a container's CPU limit.
func processors(current, cores int, chosen string) int {
	if chosen != "" || current != cores {
		return current
	}
	return cores + 1
}
