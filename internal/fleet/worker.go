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

// Worker serves a task queue. All that guards its machine is in its own fields:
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
	// NewRunner returns an engine in Repo for one run.
	NewRunner func(Pin) (*run.Runner, error)
	Rules     run.Policy
	Masker    *secret.Masker
	Log       *slog.Logger

	mu    sync.Mutex
	posts map[job]*post
}

// Serve works until ctx ends. It then saves the work under way, for other workers
// to go on with.
func (w *Worker) Serve(ctx context.Context) error {
	if _, err := w.Repo.Remote(w.Remote).Refs(ctx, git.Ref("fleet")); err != nil {
		return unreachable(w.Remote, err, w.Masker)
	}
	w.posts = map[job]*post{}
	ctx, fatal := context.WithCancelCause(ctx)
	defer fatal(nil)
	options := worker.Options{
		MaxConcurrentActivityExecutionSize: w.Concurrency, WorkerStopTimeout: drainLimit, OnFatalError: fatal,
		StickyScheduleToStartTimeout: 2 * time.Second, DeadlockDetectionTimeout: time.Minute,
	}
	rounds := worker.New(w.Client, w.Queue, options)
	rounds.RegisterWorkflowWithOptions(drive, workflow.RegisterOptions{Name: workflowName})
	rounds.RegisterActivityWithOptions(w.seal, activity.RegisterOptions{Name: sealName})
	options.DisableWorkflowWorker = true
	merges := worker.New(w.Client, mergeQueue(w.Queue), options)

	var stopping sync.WaitGroup
	for _, poller := range []worker.Worker{rounds, merges} {
		poller.RegisterActivityWithOptions(w.turn, activity.RegisterOptions{Name: turnName})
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
	jobs := slices.Collect(maps.Keys(w.posts))
	w.mu.Unlock()
	for _, j := range jobs {
		w.retire(j)
	}
	return context.Cause(ctx)
}

func unreachable(remote string, err error, masker *secret.Masker) error {
	return fault.Errorf("%s", masker.Mask(fmt.Sprintf("can't use the git remote %s: %v", remote, err))).
		WithHint("name a remote that the submitter and every worker can push to, with --remote")
}

// turn is the activity of a [turn].
func (w *Worker) turn(ctx context.Context, o order) (r receipt, err error) {
	err = w.atPost(ctx, o.job, func(ctx, work context.Context, p *post, pulse *pulse) (err error) {
		if err = w.open(work, p, o.job); err == nil {
			r, err = (&try{o, p, pulse}).run(ctx, work)
		}
		r.Tally = pulse.tally()
		return err
	})
	return r, err
}

// seal is the activity of a [sealing].
func (w *Worker) seal(ctx context.Context, s sealing) error {
	return w.atPost(ctx, s.job, func(_, work context.Context, p *post, _ *pulse) error { return p.seal(work, s.Records) })
}

// atPost runs an activity with heartbeats. Its error goes into the workflow's
// history, so it holds no secret, and says what was spent.
func (w *Worker) atPost(ctx context.Context, j job, do func(ctx, work context.Context, p *post, pulse *pulse) error) (err error) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	pulse, work := newPulse(ctx, w.Client)
	p := w.enter(j)
	defer w.leave(p)
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the worker broke: %v", fault)
		}
		if errors.Is(err, context.Canceled) {
			err = cmp.Or(context.Cause(work), err)
		}
		if err != nil {
			err = temporal.NewApplicationError(w.Masker.Mask(err.Error()), "", pulse.tally())
		}
	}()
	return do(ctx, work, p, pulse)
}
