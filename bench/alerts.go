package main

import (
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	pb "turnbox.invalid/go/turnbox/v1"
)

const manyAlerts = 10_000

// pageAll fails runs while no scheduler is on, then times a server that finds them all due until each has paged.
func pageAll(alerts int) time.Duration {
	quiet := startTurnbox("", newJournal(), "scheduler: { enabled: false }")
	runs := pb.NewRunServiceClient(quiet.connection)
	repeatedly(alerts, busyInFlight, func(index int) error {
		_, err := runs.ReportStatus(ctx, &pb.ReportStatusRequest{RunId: runName(index), Status: pb.Status_STATUS_FAILED})
		return err
	})
	quiet.stop()

	var keys sync.Map
	var received atomic.Int64
	done := make(chan struct{})
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
			if _, known := keys.LoadOrStore(request.Header.Get("Idempotency-Key"), true); !known && received.Add(1) == int64(alerts) {
				close(done)
			}
		}))
	}()

	box := startTurnbox("", quiet.db, fmt.Sprintf(`channels: { pager: { type: webhook, url: "http://%s" } }`, listener.Addr()))
	defer box.stop()
	began := time.Now()
	select {
	case <-done:
	case <-time.After(2 * time.Minute):
		fail(fmt.Errorf("only %d of %d pages came", received.Load(), alerts))
	}
	return time.Since(began)
}

func measureAlerts(_ plan, figures results) {
	few, many := pageAll(manyAlerts/4), pageAll(manyAlerts)
	figures.report("alertsSeconds", many.Seconds(), "to send 10,000 alerts that are due at once to a webhook")
	figures.report("alertsGrowth", ratio(many, 4*few), "time per alert at 10,000 against 2,500; linear is at most 1")
}
