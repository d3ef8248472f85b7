package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.temporal.io/sdk/client"

	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/internal/run"
	"dsr/internal/secret"
	"dsr/orchestrator"
)

// Submitter starts runs and follows them. It needs no model key and no sandbox.
type Submitter struct {
	Client client.Client
	// Runner works in Repo, which knows the fleet's remote by the name or URL Remote.
	Runner *run.Runner
	Repo   *git.Repo
	Remote string
	Masker *secret.Masker
	Warn   func(string)
}

// Submission is a run for a fleet.
type Submission struct {
	Info orchestrator.RunInfo
	// Plan must be valid, and of worktrees.
	Plan  orchestrator.Plan
	Pin   Pin
	Queue string
	// Concurrency is how many tasks work at once, on all workers together.
	Concurrency int
	// LostAfter is how long a worker may be silent before its work goes to another.
	LostAfter time.Duration
}

func (s *Submitter) store() journal.Store { return journal.Store{Dir: s.Runner.Options().StateDir} }

// Submit pushes the checkout as it stands and starts the run, which then goes on
// whether or not anyone follows it.
func (s *Submitter) Submit(ctx context.Context, sub Submission) error {
	first, err := sub.firstInput()
	if err != nil {
		return err
	}
	run, err := s.store().Create(sub.Info.ID)
	if err != nil {
		return err
	}
	d := newStore(s.Repo, s.Remote, run.ID)
	first.Manifest, err = s.push(ctx, d, run, sub)
	if err != nil {
		return errors.Join(err, s.discard(ctx, run))
	}
	// Once asked for, the run may start even if ctx ends, so wait for the answer.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	options := client.StartWorkflowOptions{ID: run.ID, TaskQueue: sub.Queue, WorkflowTaskTimeout: 15 * time.Second}
	_, err = s.Client.ExecuteWorkflow(ctx, options, workflowName, first)
	if err != nil {
		_ = s.Client.TerminateWorkflow(ctx, run.ID, "", "its start was not confirmed") // Most likely there is none.
		err = fmt.Errorf("can't start the workflow: %w", err)
		return errors.Join(err, s.discard(ctx, run), d.clear(context.WithoutCancel(ctx)))
	}
	return nil
}

func (sub Submission) firstInput() (workflowInput, error) {
	first := workflowInput{
		runRef: runRef{Run: sub.Info.ID}, Tasks: len(sub.Plan.Tasks), Limit: sub.Concurrency, LostAfter: sub.LostAfter,
		Budget: budget{Limit: sub.Info.Budget},
	}
	for _, task := range sub.Plan.Tasks {
		first.Candidates += len(task.Entrants())
	}
	if n := first.Tasks + first.Candidates; n > MaxTasks {
		return first, fault.Errorf("a fleet runs at most %d tasks and candidates at a time, not %d", MaxTasks, n).
			WithHint("split the task file")
	}
	if first.Limit > MaxConcurrency {
		return first, fault.Errorf("a fleet works on at most %d of a run's tasks at once, not %d", MaxConcurrency,
			first.Limit).
			WithHint("lower --concurrency")
	}
	var err error
	first.State, err = orchestrator.NewState(stripPlan(sub.Plan)).MarshalBinary()
	if len(first.State) > maxFirstState {
		err = fault.Errorf("the tasks have too many needs for a workflow to hold").
			WithHint("split the task file, or let many tasks need one that needs the rest")
	}
	return first, err
}

func (s *Submitter) push(ctx context.Context, d *store, run journal.Run, sub Submission) (string, error) {
	runRef, err := s.Runner.NewJob(ctx, run, sub.Info, sub.Plan)
	if err != nil {
		return "", err
	}
	if err := d.CheckPortable(ctx, runRef.Base.Snapshot); err != nil {
		return "", fault.Errorf("%w", err).WithHint("use dsr batch, with --shard for many machines")
	}
	commit, err := d.putManifest(ctx, manifest{runRef, sub.Pin})
	if err != nil {
		return "", unreachable(s.Remote, err, s.Masker)
	}
	return commit, nil
}

// discard removes what this machine has of a run that never started.
func (s *Submitter) discard(ctx context.Context, run journal.Run) error {
	return errors.Join(s.Repo.Drop(context.WithoutCancel(ctx), git.Ref(run.ID)), os.RemoveAll(run.Dir))
}
