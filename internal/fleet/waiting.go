package fleet

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"dsr/internal/clock"
)

// waitCheckInterval is how often a submitter asks whether its run is waiting.
const waitCheckInterval = 3 * time.Second

// waitWatcher tells the user when a run can't go on until a worker takes it up.
type waitWatcher struct {
	client client.Client
	run    string
	warn   func(string)

	// waitingAt is the length of the history when the run was last seen waiting.
	waitingAt int64
	// warned says that the present wait has been announced.
	warned bool
}

func (w *waitWatcher) watch(ctx context.Context) {
	for clock.Sleep(ctx, waitCheckInterval) == nil {
		w.check(ctx)
	}
}

// check warns once of each wait. Temporal lists a worker for minutes after it has
// gone, so a wait also shows as two checks with no event between them.
func (w *waitWatcher) check(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, waitCheckInterval)
	defer cancel()
	described, err := w.client.DescribeWorkflow(ctx, w.run, "")
	if err != nil {
		return // The log's reader reports a server that is down.
	}
	run := described.RawResponse
	if !needsWorker(run) {
		w.waitingAt, w.warned = 0, false
		return
	}
	length := run.GetWorkflowExecutionInfo().GetHistoryLength()
	stalled := length == w.waitingAt
	w.waitingAt = length
	if w.warned {
		return
	}
	name := run.GetExecutionConfig().GetTaskQueue().GetName()
	queue, err := w.client.DescribeTaskQueue(ctx, name, enums.TASK_QUEUE_TYPE_WORKFLOW)
	switch {
	case err == nil && len(queue.GetPollers()) == 0:
		w.warn(fmt.Sprintf("no worker serves the queue %q yet; the run waits for dsr-temporal worker", name))
	case stalled:
		w.warn(fmt.Sprintf("no worker on the queue %q is free, or none is left; the run waits for dsr-temporal worker", name))
	default:
		return
	}
	w.warned = true
}

// needsWorker reports whether a run has work on a queue, and none that a worker has started.
func needsWorker(run *workflowservice.DescribeWorkflowExecutionResponse) bool {
	for _, activity := range run.GetPendingActivities() {
		if activity.GetState() != enums.PENDING_ACTIVITY_STATE_SCHEDULED {
			return false
		}
	}
	if task := run.GetPendingWorkflowTask(); task != nil {
		return task.GetState() == enums.PENDING_WORKFLOW_TASK_STATE_SCHEDULED
	}
	return len(run.GetPendingActivities()) > 0
}
