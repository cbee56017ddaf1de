package main

import (
	"context"
	"errors"
)

// service is a running system.
type service struct {
	*process
	api *client
	// w3 starts one W3 run and waits for its result.
	w3 func(context.Context, counter) (counter, error)

	peers    []*process // its other nodes
	database *cluster   // nil if it needs none
}

func (s *service) nodes() []*process { return append([]*process{s.process}, s.peers...) }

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

func (s *service) stop() (err error) {
	for _, node := range s.nodes() {
		err = errors.Join(err, node.stop())
	}
	if s.database != nil {
		err = errors.Join(err, s.database.stop())
	}
	return err
}
