package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"dsr/orchestrator"
)

// A task's check speaks of the files that the task left. These run it again on
// the files that the user gets.

// checkCommit runs the checks of some tasks on a commit.
func (x *Executor) checkCommit(ctx context.Context, ids []string, commit string) error {
	return x.eachCheck(ctx, ids, func(ctx context.Context, task orchestrator.Task) error { return x.checkMerged(ctx, task, commit) })
}

// eachCheck runs each distinct check of some tasks, all at once and each within its time limit.
func (x *Executor) eachCheck(ctx context.Context, ids []string, run func(context.Context, orchestrator.Task) error) error {
	checks, ctx := errgroup.WithContext(ctx)
	checks.SetLimit(x.opts.Concurrency)
	seen := map[orchestrator.Check]bool{}
	for _, id := range ids {
		if task := x.tasks[id]; !seen[task.Check()] {
			seen[task.Check()] = true
			checks.Go(func() error { return x.timeCheck(ctx, *task, run) })
		}
	}
	return checks.Wait()
}

func (x *Executor) timeCheck(ctx context.Context, task orchestrator.Task, run func(context.Context, orchestrator.Task) error) error {
	limit := cmp.Or(task.Timeout, x.opts.Config.Limits.Timeout)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := run(ctx, task)
	if errors.Is(err, context.DeadlineExceeded) {
		err = orchestrator.Failf(orchestrator.CauseTimeout, "verify did not end within %v", limit)
	}
	if failure, ok := errors.AsType[*orchestrator.Failure](err); ok {
		failure.Message = fmt.Sprintf("the check of task %q does not pass: %s", task.ID, failure.Message)
	}
	return err
}

// checkMerged runs a task's check on a commit, in a clean tree.
func (x *Executor) checkMerged(ctx context.Context, task orchestrator.Task, commit string) error {
	tree, err := x.pool.Get(ctx, commit)
	if err != nil {
		return err
	}
	defer tree.Release()
	cell, err := x.openCell(tree)
	if err != nil {
		return err
	}
	defer x.closeCell(task.ID, cell)
	if err := x.setup(ctx, task, cell); err != nil {
		return err
	}
	return x.verify(ctx, task, cell)
}

// checkBranch warns if the branch needs the uncommitted work that the tasks
// started from, and were checked with.
func (x *Executor) checkBranch(ctx context.Context, finished orchestrator.Event, checks []string) {
	if finished.Branch == "" || len(checks) == 0 || x.base.Commit == x.base.Snapshot {
		return
	}
	alone, uncommitted, err := x.repo.Alone(context.WithoutCancel(ctx), finished.Branch, finished.Snapshot)
	if err == nil && len(uncommitted) == 0 {
		return
	}
	if err == nil && x.sandbox != nil {
		x.Record(orchestrator.Event{Kind: orchestrator.KindNotice, Text: "checking the branch without your uncommitted changes"})
		if err = x.checkCommit(ctx, checks, alone); err == nil {
			return
		}
	}
	if failure, ok := errors.AsType[*orchestrator.Failure](err); ok && ctx.Err() == nil {
		x.warn(fmt.Sprintf("%s needs your uncommitted changes to %s, which it doesn't hold: without them, %s", finished.Branch, list(uncommitted), failure.Message))
		return
	}
	x.warn(fmt.Sprintf("%s was checked only together with your uncommitted changes, which it doesn't hold", finished.Branch))
}

// checkShared warns if a check that passed no longer does on the files as
// the tasks of a shared workspace left them.
func (x *Executor) checkShared(ctx context.Context, final string) {
	var ids []string
	var changed bool
	current := map[orchestrator.Check]bool{}
	for _, id := range slices.Sorted(maps.Keys(x.tasks)) {
		outcome, check := x.memory(id).outcome, x.tasks[id].Check()
		if changed = changed || len(outcome.Files) > 0; outcome.Verified {
			ids, current[check] = append(ids, id), current[check] || outcome.Work == final
		}
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return !changed || current[x.tasks[id].Check()] })
	err := x.eachCheck(ctx, ids, func(ctx context.Context, task orchestrator.Task) error {
		cell, err := x.openCell(nil)
		if err != nil {
			return err
		}
		defer x.closeCell(task.ID, cell)
		return x.verify(ctx, task, cell)
	})
	if err != nil && ctx.Err() == nil {
		x.warn(fmt.Sprintf("after the changes of later tasks, %v", err))
	}
}
