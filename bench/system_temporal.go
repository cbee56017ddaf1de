package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

// temporalAddress has the development server's default port, which is free in a namespace of our own.
const temporalAddress = "127.0.0.1:7233"

// temporalRateLimits are lifted, so that the figures measure the server and not its throttles. The first lets it look
// for new tasks only 20 times a second, which holds up even one client. The others allow 1,200 to 9,000 requests.
var temporalRateLimits = []string{
	"history.transferProcessorMaxPollRPS",
	"frontend.rps", "frontend.namespaceRPS", "matching.rps", "history.rps",
	"frontend.persistenceMaxQPS", "matching.persistenceMaxQPS", "history.persistenceMaxQPS",
}

// temporalDev is Temporal's development server on an SQLite file, and the worker in peers/temporal.
var temporalDev = system{name: "Temporal, dev server", key: "temporal", peer: true, start: startTemporal}

func startTemporal(ctx context.Context, r *rig) (*service, error) {
	if _, err := os.Stat(r.temporal); err != nil {
		return nil, fmt.Errorf("find Temporal's server, which make bench-peers installs: %w", err)
	}
	server, err := r.startPeer(ctx, temporalStarted, r.temporal, temporalArgs()...)
	if err != nil {
		return nil, err
	}
	svc, err := plainService(r.startPeer(ctx, announced, r.temporalWorker, r.incrementURL(), temporalAddress))
	if err != nil {
		return nil, errors.Join(err, server.stop())
	}
	svc.others = []*process{server}
	// The first run waits for the server to load its task queues, which is no part of any figure.
	if err := svc.checkedW3(ctx, 0); err != nil {
		return nil, errors.Join(err, svc.stop())
	}
	return svc, nil
}

func temporalArgs() []string {
	args := []string{
		"server", "start-dev", "--headless", "--ip", "127.0.0.1", "--db-filename", "temporal.db",
		"--disable-config-file", "--disable-config-env",
		// The server sets no pragma, and so gets a rollback journal, which syncs more often for the same promise.
		"--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL",
		// An activity goes to the worker in the answer to its workflow task, which saves a commit and a poll.
		"--dynamic-config-value", "system.enableActivityEagerExecution=true",
		// With one worker, more partitions only add forwarding between them.
		"--dynamic-config-value", "matching.numTaskqueueReadPartitions=1",
		"--dynamic-config-value", "matching.numTaskqueueWritePartitions=1",
	}
	for _, limit := range temporalRateLimits {
		args = append(args, "--dynamic-config-value", limit+"=1000000")
	}
	return args
}

// temporalStarted waits for the banner, which the server prints once it has started.
func temporalStarted(_ context.Context, stdout io.Reader) (string, error) {
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		return "", fmt.Errorf("read its banner: %w", err)
	}
	return temporalAddress, nil
}
