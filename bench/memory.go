package main

import (
	"errors"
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
