package fleet

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"dsr/orchestrator"
)

// errLost means that Temporal has given up on a try, and may have started another.
var errLost = errors.New("the workflow no longer waits for this worker")

// pulse sends the heartbeats of one try, and keeps its events and its tally.
//
// It calls the server itself, as the SDK would hold heartbeats back: money is
// spent only once the server has heard how much, so the last heartbeat of a killed
// worker bounds what it cost.
type pulse struct {
	client client.Client
	info   activity.Info
	stop   context.CancelCauseFunc
	nudge  chan struct{}

	beating sync.Mutex // keeps heartbeats in order

	mu       sync.Mutex
	events   []orchestrator.Event
	usage    orchestrator.Usage
	reserved map[string]float64 // by agent
}

// newPulse beats until ctx ends. The context that it returns ends sooner if the
// try is cancelled or lost, or the worker is stopping.
func newPulse(ctx context.Context, c client.Client) (*pulse, context.Context) {
	work, stop := context.WithCancelCause(ctx)
	p := &pulse{client: c, info: activity.GetInfo(ctx), stop: stop, nudge: make(chan struct{}, 1), reserved: map[string]float64{}}
	go func() {
		stopping := activity.GetWorkerStopChannel(ctx)
		for tick := time.Tick(max(p.info.HeartbeatTimeout/6, 100*time.Millisecond)); ; {
			select {
			case <-ctx.Done():
				return
			case <-stopping:
				stop(errors.New("its worker is stopping"))
				stopping = nil
			case <-tick:
			case <-p.nudge:
			}
			_ = p.beat(ctx) // the work goes on through an outage
		}
	}()
	return p, work
}

func (p *pulse) beat(ctx context.Context) error {
	p.beating.Lock()
	defer p.beating.Unlock()
	err := p.client.RecordActivityHeartbeat(ctx, p.info.TaskToken, p.tally())
	if isNotFound(err) {
		p.stop(errLost)
	} else if temporal.IsCanceledError(err) {
		p.stop(cancellation())
	}
	return err
}

// isNotFound reports whether the server knows no such activity or open workflow.
func isNotFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

// sending holds a request back until the server knows the most that it can cost.
func (p *pulse) sending(ctx context.Context) error {
	if p.tally().Reserved == 0 {
		return nil
	}
	for p.beat(ctx) != nil {
		if !pause(ctx, time.Second) {
			return context.Cause(ctx)
		}
	}
	return nil
}

func (p *pulse) record(e orchestrator.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.events = append(p.events, e)
	if e.Kind == orchestrator.KindRequest {
		p.reserved[e.Task] = e.Reserved
	}
	if e.Usage == nil {
		return
	}
	p.usage.Add(*e.Usage)
	delete(p.reserved, e.Task)
	select {
	case p.nudge <- struct{}{}:
	default:
	}
}

func (p *pulse) tally() tally {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := tally{Usage: p.usage}
	for _, amount := range p.reserved {
		t.Reserved += amount
	}
	return t
}
