// Package reuse lets a task's result from an earlier run stand in for doing it again.
//
// A result is reused if it still applies and passes, and either what its agent read and
// searched for is unchanged, or its check fails without it. Dropped work never is.
package reuse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"dsr/internal/check"
	"dsr/internal/journal"
	"dsr/internal/reuse/inputs"
	"dsr/internal/task"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// Cache does rounds through a [task.Runner], unless it holds their result already.
type Cache struct {
	Run     journal.Run
	Rounds  *task.Runner
	Changes workspace.Changes
	Checker *check.Checker
	// Workspace says where the run's tasks work. Only results from the same kind are reused.
	Workspace orchestrator.Workspace
	// Reusable says that later runs may reuse this one's results.
	Reusable bool

	results  map[version]result // by resultKey
	taskFile string
	novel    atomic.Bool // some work has passed that is not reused

	listing sync.Once
	driftMu sync.Mutex
	drifts  map[string][]inputs.Change // by the tree that the files have drifted from
}

// result is a task that passed in an earlier run.
type result struct {
	run     *earlierRun
	task    string
	outcome orchestrator.Outcome
	from    string // the commit that its work is measured against
	redone  bool
	// onOtherBase says that it was made after its run was rebuilt.
	onOtherBase bool
}

// version names a result of a task. One that was redone has two: its first, and
// one that fits only on top of what had merged by then.
type version struct {
	of     string // the task's id, or its resultKey
	redone bool
}

// Apply takes in an event of the run.
func (c *Cache) Apply(e orchestrator.Event) {
	if o := e.Outcome; o != nil && o.Failure == nil && o.Work != "" && o.Reused == "" {
		c.novel.Store(true)
	}
}

// Work does a step as [orchestrator.Executor] describes it.
func (c *Cache) Work(ctx context.Context, step orchestrator.Step) orchestrator.Outcome {
	outcome, ok := c.reuse(ctx, step)
	if !ok {
		outcome = c.Rounds.Work(ctx, step)
	}
	isCandidate := orchestrator.CandidateNumber(step.Task) > 0
	if outcome.Failure != nil || isCandidate || !c.Reusable || c.Workspace == orchestrator.Shared {
		return outcome
	}
	if err := c.save(ctx, step, outcome.Work); err != nil {
		outcome.Failure, outcome.Verified = orchestrator.FailureIn(ctx, err), false
	}
	return outcome
}

// reuse returns an earlier result of a step's task, if one still holds.
func (c *Cache) reuse(ctx context.Context, step orchestrator.Step) (orchestrator.Outcome, bool) {
	history := c.Rounds.History
	past := history.Of(step.Task)
	begins := step.Round == 1 && step.Action != orchestrator.Choose || step.Round == 2 && step.Action == orchestrator.Mend
	if !begins || past.Conversation != nil || len(c.results) == 0 {
		return orchestrator.Outcome{}, false
	}
	task := *c.Rounds.Tasks[step.Task]
	planned := *c.Rounds.Tasks[orchestrator.RootOf(task.ID)] // Each candidate takes its task's result.
	key := resultKey(planned, func(id string) string { return history.Of(id).Outcome.Reused })
	found, ok := c.results[version{key, past.Redone}]
	outcome := found.outcome
	if !ok || task.Expect == orchestrator.ExpectChange && len(outcome.Files) == 0 {
		return orchestrator.Outcome{}, false
	}
	if past.Redone && c.novel.Load() { // that mend was made for another tip
		return orchestrator.Outcome{}, false
	}
	c.Rounds.Route(step)
	change, err := c.restore(ctx, task, step, found)
	if err != nil {
		c.Rounds.Journal.Notify(step.Task, "its result from run %s no longer holds: %v", outcome.Reused, err)
		return orchestrator.Outcome{}, false
	}
	outcome.Work, outcome.Ref, outcome.Choice = change.Work, past.Outcome.Ref, nil
	if change.Work != "" {
		outcome.Files = change.Files
	}
	if !past.Redone {
		outcome.Ref = cmp.Or(change.Ref, outcome.Ref)
	}
	return outcome, true
}

// restore brings an earlier result into this run, unless it no longer holds.
func (c *Cache) restore(
	ctx context.Context, task orchestrator.Task, step orchestrator.Step, found result,
) (change workspace.Change, err error) {
	seen := found.inputs()
	if c.Workspace == orchestrator.Shared {
		err = c.restoreInPlace(ctx, task, step, found, seen)
	} else {
		change, err = c.restoreInTree(ctx, task, step, found, seen)
	}
	if err != nil {
		return change, err
	}
	return change, saveInputs(c.Run, orchestrator.RootOf(task.ID), seen)
}

// restoreInPlace accepts work that is still in the files, as its run left them.
func (c *Cache) restoreInPlace(
	ctx context.Context, task orchestrator.Task, step orchestrator.Step, found result, seen inputs.Set,
) error {
	left := found.run.end
	switch {
	case left.Tree != "":
	case found.outcome.Work != "":
		left = orchestrator.Event{Snapshot: found.outcome.Work, Tree: found.outcome.Work}
	default:
		left = found.run.base
	}
	untouched := len(found.outcome.Files) == 0 && found.run.base.Tree == c.Changes.Base.Checkout().Tree
	if !untouched && c.Changes.Repo != nil {
		drift, err := c.driftSince(ctx, found.run, left)
		if err != nil {
			return err
		}
		for _, change := range drift {
			if slices.Contains(found.outcome.Files, change.Path) {
				return fmt.Errorf("%s has changed", change.Path)
			}
		}
		if err := c.checkInputs(seen, drift); err != nil {
			return err
		}
	}
	site, err := c.Rounds.Workspace.Enter(ctx, task, step)
	if err != nil || task.Verify == "" {
		return err
	}
	return c.Checker.Verify(ctx, task, site)
}

func (c *Cache) restoreInTree(
	ctx context.Context, task orchestrator.Task, step orchestrator.Step, found result, seen inputs.Set,
) (workspace.Change, error) {
	from := c.Changes.Base.Resolve(step.From)
	drift, err := c.driftSince(ctx, found.run, found.run.base)
	if err != nil {
		return workspace.Change{}, err
	}
	work, err := c.replay(ctx, found, from)
	if err != nil {
		return workspace.Change{}, err
	}
	outdated := c.checkInputs(seen, drift)
	if found.onOtherBase {
		outdated = errors.New("it was made on other files")
	}
	if outdated != nil && (work == from || !found.outcome.Verified || !c.failsOn(ctx, task, from)) {
		return workspace.Change{}, outdated
	}
	// On the same files, the merge checks it. No merge checks a read-only task.
	if found.outcome.Verified && (len(drift) > 0 || found.onOtherBase || task.ReadOnly) {
		if err := c.Checker.OnCommit(ctx, []string{task.ID}, work); err != nil {
			return workspace.Change{}, err
		}
	}
	return c.Changes.Keep(ctx, step, work)
}

// replay puts an earlier result's change on a commit.
func (c *Cache) replay(ctx context.Context, found result, onto string) (work string, err error) {
	repo := c.Changes.Repo
	switch {
	case found.outcome.Work == "":
		return onto, nil
	case repo.Has(ctx, found.outcome.Work) && repo.Has(ctx, found.from):
		work, err = repo.Merge(ctx, onto, found.from, found.outcome.Work, "Work from run "+found.run.ID)
	default:
		work, err = repo.Import(ctx, changePath(found.run.Run, found.task, found.redone), onto)
	}
	if err == nil && work == onto {
		return "", errors.New("the files have its change already")
	}
	return work, err
}

// failsOn reports whether a task's check runs on a commit, and fails.
func (c *Cache) failsOn(ctx context.Context, task orchestrator.Task, commit string) bool {
	failure := orchestrator.FailureIn(ctx, c.Checker.OnCommit(ctx, []string{task.ID}, commit))
	return failure != nil && failure.Cause == orchestrator.CauseCheck
}

// checkInputs fails if one of the changes is to something that a task's agent saw.
// The task file is left out: what it says of the task is compared by itself.
func (c *Cache) checkInputs(seen inputs.Set, drift []inputs.Change) error {
	drift = slices.DeleteFunc(slices.Clone(drift), func(change inputs.Change) bool {
		return filepath.Join(c.Changes.Repo.Root, change.Path) == c.taskFile
	})
	if file, touched := seen.Touched(drift); touched {
		return fmt.Errorf("%s has changed, and bears on what its agent read or searched for", file)
	}
	return nil
}
