package main

import (
	"context"
	"errors"
	"time"

	"github.com/satay-go/satay/bench/wire"
)

// runFunc starts a run and waits for its result, in one request. Every system has the workflows w3 and fanout.
type runFunc func(ctx context.Context, workflow string, in wire.Value) (wire.Value, error)

// service is a running system.
type service struct {
	*process
	api *client
	run runFunc

	system   system     // what it is a copy of
	others   []*process // its other processes, but for the database
	database *cluster   // nil if it needs none
}

func (s *service) nodes() []*process { return append([]*process{s.process}, s.others...) }

// pssMiB is the memory of all the nodes and their database.
func (s *service) pssMiB() (total float64, err error) {
	if s.database != nil {
		total, err = s.database.pssMiB()
	}
	for _, node := range s.nodes() {
		mib, nodeErr := node.pssMiB()
		total, err = total+mib, errors.Join(err, nodeErr)
	}
	return total, err
}

// nodesCPU is the user and system time that the nodes have used.
func (s *service) nodesCPU() (used time.Duration) {
	for _, node := range s.nodes() {
		used += cpuTime(node.cmd.Process.Pid)
	}
	return used
}

func (s *service) stop() (err error) {
	for _, node := range s.nodes() {
		err = errors.Join(err, node.stop())
	}
	if s.database != nil {
		err = errors.Join(err, s.database.stop())
	}
	return err
}
