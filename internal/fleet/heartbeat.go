package fleet

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"dsr/internal/clock"
	"dsr/orchestrator"
)

// errLost means that Temporal has given up on a try, and may have started another.
var errLost = errors.New("the workflow no longer waits for this worker")

// heartbeat sends the heartbeats of one try, and keeps its events and its spending.
//
// It calls the server itself, as the SDK would hold heartbeats back: money is
// spent only once the server has heard how much, so the last heartbeat of a killed
// worker bounds what it cost.
type heartbeat struct {
	client  client.Client
	info    activity.Info
	stop    context.CancelCauseFunc
	changed chan struct{}

	beating sync.Mutex // keeps heartbeats in order

	mu       sync.Mutex
	events   []orchestrator.Event
	usage    orchestrator.Usage
	reserved map[string]float64 // by agent, under a budget
	// quotes holds the most that each request under way can cost, oldest first.
	quotes []float64
}

// startHeartbeat beats until ctx ends. The context that it returns ends sooner if the
// try is cancelled or lost, or the worker is stopping.
func startHeartbeat(ctx context.Context, c client.Client) (*heartbeat, context.Context) {
	work, stop := context.WithCancelCause(ctx)
	h := &heartbeat{
		client: c, info: activity.GetInfo(ctx), stop: stop,
		changed: make(chan struct{}, 1), reserved: map[string]float64{},
	}
	go func() {
		stopping := activity.GetWorkerStopChannel(ctx)
		for tick := time.Tick(max(h.info.HeartbeatTimeout/6, 100*time.Millisecond)); ; {
			select {
			case <-ctx.Done():
				return
			case <-stopping:
				stop(errors.New("its worker is stopping"))
				stopping = nil
			case <-tick:
			case <-h.changed:
			}
			_ = h.beat(ctx) // the work goes on through an outage
		}
	}()
	return h, work
}

func (h *heartbeat) beat(ctx context.Context) error {
	h.beating.Lock()
	defer h.beating.Unlock()
	err := h.client.RecordActivityHeartbeat(ctx, h.info.TaskToken, h.spending())
	if isNotFound(err) {
		h.stop(errLost)
	} else if temporal.IsCanceledError(err) {
		h.stop(cancellation())
	}
	return err
}

// isNotFound reports whether the server knows no such activity or open workflow.
func isNotFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

// sending tells the server the most that a request can cost. Under a budget the
// request waits for that. Otherwise it waits only briefly, so that work goes on
// through an outage.
func (h *heartbeat) sending(ctx context.Context, maxUSD float64) error {
	h.mu.Lock()
	h.quotes = append(h.quotes, maxUSD)
	budgeted := len(h.reserved) > 0
	h.mu.Unlock()
	if maxUSD == 0 {
		return nil
	}
	if !budgeted {
		told, done := context.WithTimeout(ctx, time.Second)
		go func() {
			defer done()
			_ = h.beat(told) // A later heartbeat carries the same.
		}()
		<-told.Done()
		return nil
	}
	for h.beat(ctx) != nil {
		if clock.Sleep(ctx, time.Second) != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

func (h *heartbeat) record(e orchestrator.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.events = append(h.events, e)
	if e.Kind == orchestrator.KindRequest {
		h.reserved[e.Task] = e.Reserved
	}
	if e.Usage == nil {
		return
	}
	h.usage.Add(*e.Usage)
	delete(h.reserved, e.Task)
	h.quotes = h.quotes[min(1, len(h.quotes)):]
	select {
	case h.changed <- struct{}{}:
	default:
	}
}

func (h *heartbeat) spending() spending {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := spending{Usage: h.usage}
	amounts := h.quotes
	if len(h.reserved) > 0 {
		amounts = slices.Collect(maps.Values(h.reserved))
	}
	for _, amount := range amounts {
		t.Reserved += amount
	}
	return t
}
