// Package check runs the commands by which a task's work is judged.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"dsr/internal/sandbox"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// Run runs a task's check in a shell. The error is a failure if the check does not pass.
func Run(ctx context.Context, task orchestrator.Task, shell workspace.Shell) error {
	result, err := shell.Check(ctx, sandbox.Command{Script: task.Verify})
	if err != nil || result.ExitCode == 0 {
		return err
	}
	return workspace.CommandFailure(orchestrator.CauseCheck, "verify", task.Verify, result)
}

// Checker runs tasks' checks again on other files than they passed on, such as those that the user gets.
type Checker struct {
	Tasks       map[string]*orchestrator.Task
	Scratch     workspace.Scratch
	Concurrency int
	// Timeout is for tasks that have none of their own.
	Timeout time.Duration
}

// OnCommit runs the checks of some tasks on a commit.
func (c *Checker) OnCommit(ctx context.Context, ids []string, commit string) error {
	return c.Each(ctx, ids, func(ctx context.Context, task orchestrator.Task) error {
		return c.Scratch.Visit(ctx, task, commit, func(shell workspace.Shell) error { return Run(ctx, task, shell) })
	})
}

// Each calls run for each distinct check of some tasks, all at once and each within its time limit.
func (c *Checker) Each(ctx context.Context, ids []string, run func(context.Context, orchestrator.Task) error) error {
	checks, ctx := errgroup.WithContext(ctx)
	checks.SetLimit(c.Concurrency)
	seen := map[orchestrator.Check]bool{}
	for _, id := range ids {
		task := c.Tasks[id]
		if seen[task.Check()] {
			continue
		}
		seen[task.Check()] = true
		checks.Go(func() error { return c.timed(ctx, *task, run) })
	}
	return checks.Wait()
}

func (c *Checker) timed(
	ctx context.Context, task orchestrator.Task, run func(context.Context, orchestrator.Task) error,
) error {
	limit := cmp.Or(task.Timeout, c.Timeout)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := run(ctx, task)
	if errors.Is(err, context.DeadlineExceeded) {
		err = orchestrator.Failf(orchestrator.CauseTimeout, "verify did not end within %v", limit)
	}
	if failure, ok := errors.AsType[*orchestrator.Failure](err); ok {
		failure.Message = fmt.Sprintf("the check of task %q does not pass: %s", task.ID, failure.Message)
		failure.Check = task.ID
	}
	return err
}
