package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/satay-go/satay/bench/wire"
)

const (
	stalledOfEachKind = 100
	// stalledValueBytes is more than the kernel's buffers take, so the service is left with the rest of an answer.
	stalledValueBytes = 8 << 20
	trickleEvery      = 100 * time.Millisecond
)

// stalled is clients that send very slowly, stop sending, or never read.
//
// For 8 seconds, 100 connections each send nothing, trickle their headers, stop within a 16 MiB body, trickle that
// body, never read an 8 MiB result, and never read an event stream. Bystanders must get the right results. The time is
// too short for the service to drop these clients, which the tests cover.
var stalled = overloadScenario("stalled", measureStalled, append([]row{
	{title: "slow and stalled clients", figure: "clients", format: "%.0f"},
}, bystanderRows(besideTroubleMs)...))

// stall is what a client sends at first. If it trickles, a space follows from time to time. It reads nothing.
type stall struct {
	request  string
	trickles bool
}

func stalls(token, runID string) []stall {
	head := func(line string) string {
		return line + " HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + token + "\r\n"
	}
	upload := head("POST /v1/runs") + fmt.Sprintf("Content-Length: %d\r\n\r\n{", valueLimit)
	return []stall{
		{request: ""},
		{request: head("POST /v1/runs") + "Slow:", trickles: true},
		{request: upload},
		{request: upload, trickles: true},
		{request: head("GET /v1/runs/"+runID+"/result") + "\r\n"},
		{request: head("GET /v1/runs/"+runID+"/events/stream") + "\r\n"},
	}
}

func measureStalled(ctx context.Context, r *rig, svc *service) (figures, error) {
	runID, _, err := svc.api.execute(ctx, "w3", wire.Value{Pad: padding(r.size(stalledValueBytes))})
	if err != nil {
		return nil, err
	}
	kinds := stalls(svc.api.token, runID)
	clients := len(kinds) * r.size(stalledOfEachKind)
	measured, err := amongBystanders(ctx, r, svc, func(ctx context.Context) error {
		return forEachOf(ctx, clients, clients, func(ctx context.Context, n int) error {
			return kinds[n%len(kinds)].hold(ctx, strings.TrimPrefix(svc.url, "http://"), 2*r.duration)
		})
	})
	if err != nil {
		return nil, err
	}
	measured["clients"] = float64(clients)
	return measured, nil
}

// hold keeps one connection open for a time.
func (s stall) hold(ctx context.Context, address string, duration time.Duration) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, s.request); err != nil {
		return err
	}
	for end := time.Now().Add(duration); time.Now().Before(end); {
		if err := pause(ctx, trickleEvery); err != nil {
			return err
		}
		if s.trickles {
			_, _ = io.WriteString(conn, " ") // The service is free to hang up.
		}
	}
	return nil
}
