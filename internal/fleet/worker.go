package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/run"
	"dsr/internal/secret"
)

// drainLimit is how long a stopping worker has to push the work under way.
const drainLimit = time.Minute

// Worker serves a task queue. Its own fields hold all that protects its machine:
// a run brings only its tasks, its restrictions and a [Pin].
type Worker struct {
	Client client.Client
	Queue  string
	// Repo is the worker's clone, and Remote the name or URL by which it knows the fleet's.
	Repo     *git.Repo
	Remote   string
	StateDir string
	// Concurrency is how many rounds it does at once.
	Concurrency int
	// NewRunner returns a runner in Repo for one run.
	NewRunner func(Pin) (*run.Runner, error)
	Policy    run.Policy
	Masker    *secret.Masker
	Log       *slog.Logger

	mu   sync.Mutex
	runs map[runRef]*workerRun
}

// Serve works until ctx ends. It then saves the work under way, for other workers
// to go on with.
func (w *Worker) Serve(ctx context.Context) error {
	if _, err := w.Repo.Remote(w.Remote).Refs(ctx, git.Ref("fleet")); err != nil {
		return unreachable(w.Remote, err, w.Masker)
	}
	w.runs = map[runRef]*workerRun{}
	ctx, fatal := context.WithCancelCause(ctx)
	defer fatal(nil)
	options := worker.Options{
		MaxConcurrentActivityExecutionSize: w.Concurrency, WorkerStopTimeout: drainLimit, OnFatalError: fatal,
		StickyScheduleToStartTimeout: 2 * time.Second, DeadlockDetectionTimeout: time.Minute,
	}
	rounds := worker.New(w.Client, w.Queue, options)
	rounds.RegisterWorkflowWithOptions(drive, workflow.RegisterOptions{Name: workflowName})
	rounds.RegisterActivityWithOptions(w.consolidate, activity.RegisterOptions{Name: consolidateName})
	options.DisableWorkflowWorker = true
	merges := worker.New(w.Client, mergeQueue(w.Queue), options)

	var stopping sync.WaitGroup
	for _, poller := range []worker.Worker{rounds, merges} {
		poller.RegisterActivityWithOptions(w.try, activity.RegisterOptions{Name: assignmentName})
		if err := poller.Start(); err != nil {
			fatal(err)
			break
		}
		stopping.Go(func() {
			<-ctx.Done()
			poller.Stop()
		})
	}
	if ctx.Err() == nil {
		w.Log.Info("serving", "queue", w.Queue, "concurrency", w.Concurrency)
	}
	stopping.Wait()
	w.mu.Lock()
	jobs := slices.Collect(maps.Keys(w.runs))
	w.mu.Unlock()
	for _, j := range jobs {
		w.closeRun(j)
	}
	return context.Cause(ctx)
}

func unreachable(remote string, err error, masker *secret.Masker) error {
	return fault.Errorf("%s", masker.Mask(fmt.Sprintf("can't use the git remote %s: %v", remote, err))).
		WithHint("name a remote that the submitter and every worker can push to, with --remote")
}

// try is the activity that makes one try at an [assignment].
func (w *Worker) try(ctx context.Context, input activityInput) (r activityResult, err error) {
	err = w.runActivity(ctx, input.runRef, func(ctx, work context.Context, p *workerRun, heartbeat *heartbeat) error {
		if err := w.open(work, p, input.runRef); err != nil {
			return err
		}
		var err error
		r, err = (&try{input, p, heartbeat}).run(ctx, work)
		r.Spending = heartbeat.spending()
		return err
	})
	return r, err
}

// consolidate is the activity of a [consolidation].
func (w *Worker) consolidate(ctx context.Context, c consolidation) error {
	return w.runActivity(ctx, c.runRef, func(_, work context.Context, p *workerRun, _ *heartbeat) error {
		return p.consolidate(work, c.Records)
	})
}

// activityFunc is the body of an activity. Work ends when it should wind up.
type activityFunc func(ctx, work context.Context, p *workerRun, heartbeat *heartbeat) error

// runActivity runs an activity with heartbeats. Its error goes into the workflow's
// history, so it holds no secret, and says what was spent.
func (w *Worker) runActivity(ctx context.Context, j runRef, do activityFunc) (err error) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	heartbeat, work := startHeartbeat(ctx, w.Client)
	p := w.acquire(j)
	defer w.release(p)
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("the worker broke: %v", value)
		}
		if errors.Is(err, context.Canceled) {
			err = cmp.Or(context.Cause(work), err)
		}
		if err != nil {
			err = temporal.NewApplicationError(w.Masker.Mask(err.Error()), "", heartbeat.spending())
		}
	}()
	return do(ctx, work, p, heartbeat)
}
