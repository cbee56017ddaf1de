package main

import (
	"bytes"
	"errors"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var pssLine = regexp.MustCompile(`(?m)^Pss:\s+(\d+) kB$`)

// sumPSS adds up the texts of smaps_rollup files, in MiB.
func sumPSS(rollups []byte) (mib float64, err error) {
	matches := pssLine.FindAllSubmatch(rollups, -1)
	if matches == nil {
		return 0, errors.New("smaps_rollup has no Pss line")
	}
	for _, match := range matches {
		kib, err := strconv.ParseFloat(string(match[1]), 64)
		if err != nil {
			return 0, err
		}
		mib += kib / 1024
	}
	return mib, nil
}

// tick is the unit of the times in /proc/PID/stat.
const tick = 10 * time.Millisecond

type member struct {
	pid int
	cpu time.Duration // user and system time, with that of its children that have ended
}

// family lists a process and its children.
func family(parent int) (members []member) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, err := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if err != nil {
			continue // It has ended.
		}
		// These start at the state, which proc(5) numbers 3. The name before it may hold spaces.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 15 || pid != parent && fields[1] != strconv.Itoa(parent) {
			continue
		}
		m := member{pid: pid}
		for _, field := range fields[11:15] {
			ticks, _ := strconv.Atoi(field)
			m.cpu += time.Duration(ticks) * tick
		}
		members = append(members, m)
	}
	return members
}

// cpuTime is what a process and its children have used.
func cpuTime(pid int) (used time.Duration) {
	for _, m := range family(pid) {
		used += m.cpu
	}
	return used
}
