package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"dsr/internal/text"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// keptOutput is how much of a check's output is remembered, in bytes.
const keptOutput = 4 << 10

var errNoScratch = errors.New("there is no copy of the files to run it on")

// Probe runs a task's check once on a commit, apart from every task, unless it has run on the same files.
// purpose tells a person what those files are. An error means that nothing is known: the check could not be run there.
func (c *Checker) Probe(ctx context.Context, task orchestrator.Task, commit, purpose string) (Result, error) {
	key, err := c.keyOf(ctx, task, commit)
	if err != nil {
		return Result{}, err
	}
	return c.Memory.recall(ctx, key, func() (result Result, err error) {
		err = c.Scratch.Visit(ctx, task, commit, func(shell workspace.Shell) (err error) {
			result, err = c.once(ctx, task, shell, purpose)
			return err
		})
		result.Output = text.Clip(result.Output, keptOutput)
		if result.Failure != nil {
			result.Failure.Output = result.Output
		}
		return result, err
	})
}

// NotePass remembers that a task's check passed on exactly a commit's files.
func (c *Checker) NotePass(ctx context.Context, task orchestrator.Task, commit string) {
	if key, err := c.keyOf(ctx, task, commit); err == nil {
		c.Memory.notePass(key)
	}
}

// HasPassed reports whether a task's check is known to pass on a commit's files.
func (c *Checker) HasPassed(ctx context.Context, task orchestrator.Task, commit string) bool {
	key, err := c.keyOf(ctx, task, commit)
	return err == nil && c.Memory.hasPassed(key)
}

func (c *Checker) keyOf(ctx context.Context, task orchestrator.Task, commit string) (key, error) {
	if c.Scratch == nil {
		return key{}, errNoScratch
	}
	tree, err := c.Repo.TreeOf(ctx, commit)
	return key{task.Check(), tree}, err
}

// OnCommit runs the checks of some tasks on a commit, but for those that have passed on the same files.
func (c *Checker) OnCommit(ctx context.Context, ids []string, commit string) error {
	return c.Each(ctx, ids, func(ctx context.Context, task orchestrator.Task) error {
		if c.HasPassed(ctx, task, commit) {
			return nil
		}
		err := c.Scratch.Visit(ctx, task, commit, func(shell workspace.Shell) error { return c.Verify(ctx, task, shell) })
		if err == nil {
			c.NotePass(ctx, task, commit)
		}
		return err
	})
}

// Each calls run for each distinct check of some tasks, all at once and each within its task's time limit.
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

// Broken is like [Checker.Each], but goes on after a failure. It returns the failures by task.
func (c *Checker) Broken(
	ctx context.Context, ids []string, run func(context.Context, orchestrator.Task) error,
) (map[string]*orchestrator.Failure, error) {
	sharing := map[orchestrator.Check][]string{}
	for _, id := range ids {
		check := c.Tasks[id].Check()
		sharing[check] = append(sharing[check], id)
	}
	var mu sync.Mutex
	broken := map[string]*orchestrator.Failure{}
	var checks errgroup.Group
	checks.SetLimit(c.Concurrency)
	for _, tasks := range sharing {
		checks.Go(func() error {
			err := c.timed(ctx, *c.Tasks[tasks[0]], run)
			failure, failed := errors.AsType[*orchestrator.Failure](err)
			if !failed {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			for _, id := range tasks {
				broken[id] = failure
			}
			return nil
		})
	}
	return broken, checks.Wait()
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
	failure, ok := errors.AsType[*orchestrator.Failure](err)
	if !ok {
		return err
	}
	named := *failure
	named.Check = task.ID
	named.Message = fmt.Sprintf("the check of task %q does not pass: %s", task.ID, failure.Message)
	return &named
}
