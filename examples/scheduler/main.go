// Command scheduler drives the alerts of a server that has `scheduler: { enabled: false }`.
// Any number of them may run at once.
//
//	go run -C examples/scheduler .
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"turnbox.invalid/go/turnbox"
	turnboxv1 "turnbox.invalid/go/turnbox/v1"
)

const (
	// Work that threw stays due, and must not make the loop spin.
	minPause = 100 * time.Millisecond
	// A write can bring the next due time forward, so this bounds how late a page is.
	maxPause = time.Second
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	conn, err := turnbox.Dial(turnbox.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	alerts := turnboxv1.NewAlertServiceClient(conn)

	for ctx.Err() == nil {
		pause, err := tick(ctx, alerts)
		switch status.Code(err) {
		case codes.OK, codes.Canceled:
		case codes.Unauthenticated, codes.PermissionDenied:
			log.Fatal(err)
		default:
			log.Print(err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// tick does the work that is due, and says how long to pause before the next.
func tick(ctx context.Context, alerts turnboxv1.AlertServiceClient) (time.Duration, error) {
	// With a deadline to end it, a call can wait for the server and go on the moment that it is back.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	reply, err := alerts.TickDue(ctx, &turnboxv1.TickDueRequest{}, grpc.WaitForReady(true))
	if err != nil {
		return maxPause, err
	}
	if counts := reply.Counts; counts.GetDelivered()+counts.GetFailed()+counts.GetResolved() > 0 {
		log.Printf("delivered %d, failed %d, resolved %d", counts.Delivered, counts.Failed, counts.Resolved)
	}
	for _, failure := range reply.Errors {
		log.Printf("run %q: %s", failure.RunId, failure.Message)
	}
	switch {
	case reply.HasMore && len(reply.Errors) == 0:
		return 0, nil
	case reply.NextDueMs == nil:
		return maxPause, nil
	default:
		return min(max(time.Until(time.UnixMilli(*reply.NextDueMs)), minPause), maxPause), nil
	}
}
