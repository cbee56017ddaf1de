package server

import "runtime/debug"

// trim gives back the memory that only the start needed. An idle service would not collect that garbage for minutes.
func trim() {
	debug.FreeOSMemory()
	unmapStartUpPages()
}
