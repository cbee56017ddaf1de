package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"
)

// pssInterval is long because reading PSS walks a process's page tables, which holds the process up.
const pssInterval = time.Second

// watchPSS samples a service's memory until stop, which takes a last sample and gives the highest in MiB.
func watchPSS(svc *service) (stop func() (float64, error)) {
	var (
		highest float64
		failure error
	)
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for last := false; !last; {
			select {
			case <-time.After(pssInterval):
			case <-stopping:
				last = true
			}
			mib, err := svc.pssMiB()
			highest, failure = max(highest, mib), errors.Join(failure, err)
		}
	}()
	return func() (float64, error) {
		close(stopping)
		<-stopped
		return highest, failure
	}
}

var peakLine = regexp.MustCompile(`(?m)^VmHWM:\s+(\d+) kB$`)

// peakMiB is the highest resident size of the process since it started or resetPeak was called. The kernel keeps
// it, so it misses no peak, however short.
func (p *process) peakMiB() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	match := peakLine.FindSubmatch(status)
	if match == nil {
		return 0, errors.New("the process's status has no VmHWM line")
	}
	kib, err := strconv.ParseFloat(string(match[1]), 64)
	return kib / 1024, err
}

func (p *process) resetPeak() error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.cmd.Process.Pid), []byte("5"), 0)
}
