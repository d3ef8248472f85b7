package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"dsr/internal/clock"
	"dsr/internal/fault"
)

// logReader reads a workflow's log from its history. That takes no worker, and the
// server answers as soon as there is more.
type logReader struct {
	client client.Client
	run    string
	warn   func(string)

	execution string // empty once the last has closed
	read      int64  // the id there of the last entry's event
	failures  int    // since then
}

// openLog returns a run's latest input, and a reader at the start of its first execution.
func openLog(ctx context.Context, c client.Client, run string, warn func(string)) (workflowInput, *logReader, error) {
	var p workflowInput
	events := c.GetWorkflowHistory(ctx, run, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	events.HasNext() // Next reports what went wrong
	first, err := events.Next()
	if err != nil {
		return p, nil, fmt.Errorf("can't find run %s in Temporal: %w", run, err)
	}
	started := first.GetWorkflowExecutionStartedEventAttributes()
	if name := started.GetWorkflowType().GetName(); name != workflowName {
		return p, nil, fault.Errorf("%s is a workflow of type %q, not %q", run, name, workflowName).
			WithHint("use the dsr-temporal that submitted it")
	}
	err = converter.GetDefaultDataConverter().FromPayloads(started.GetInput(), &p)
	return p, &logReader{client: c, run: run, warn: warn, execution: started.GetFirstExecutionRunId()}, err
}

// tail sends every entry, and returns once the workflow has closed. It waits out
// a server that is down, and starts again when a long poll loses its place.
func (r *logReader) tail(ctx context.Context, entries chan<- entry) error {
	for r.execution != "" {
		err := r.readExecution(ctx, entries)
		switch err.(type) { //nolint:errorlint // the client wraps none of these
		case nil:
			continue
		case *serviceerror.NotFound, *serviceerror.NamespaceNotFound, *serviceerror.PermissionDenied:
			return fmt.Errorf("can't read the run's history: %w", err)
		}
		if errors.Is(err, converter.ErrUnableToDecode) || clock.Sleep(ctx, time.Second) != nil {
			return err
		}
		if r.failures++; r.failures == 3 {
			r.warn(fmt.Sprintf("waiting for Temporal: %v", err))
		}
	}
	return nil
}

func (r *logReader) readExecution(ctx context.Context, entries chan<- entry) error {
	var last *history.HistoryEvent
	events := r.client.GetWorkflowHistory(ctx, r.run, r.execution, true, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		var err error
		last, err = events.Next()
		if err != nil {
			return err
		}
		marker := last.GetMarkerRecordedEventAttributes()
		if marker.GetMarkerName() == "SideEffect" && last.GetEventId() > r.read {
			r.read, r.failures = last.GetEventId(), 0
			var e entry
			if err := converter.GetDefaultDataConverter().FromPayloads(marker.GetDetails()["data"], &e); err != nil {
				return err
			}
			if err := send(ctx, entries, e); err != nil {
				return err
			}
		}
	}
	switch last.GetEventType() {
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW, enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED,
		enums.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED:
		r.execution, r.read = last.GetWorkflowExecutionContinuedAsNewEventAttributes().GetNewExecutionRunId(), 0
		return nil
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED, enums.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED,
		enums.EVENT_TYPE_WORKFLOW_EXECUTION_TIMED_OUT:
		r.execution = ""
		why := cmp.Or(last.GetWorkflowExecutionTerminatedEventAttributes().GetReason(),
			last.GetWorkflowExecutionFailedEventAttributes().GetFailure().GetMessage(), last.GetEventType().String())
		return send(ctx, entries, entry{Kind: aborted, Time: last.GetEventTime().AsTime(), Error: why})
	}
	return errors.New("the history broke off")
}

func send(ctx context.Context, entries chan<- entry, e entry) error {
	select {
	case entries <- e:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
