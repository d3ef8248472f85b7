// Package reuse lets a task's result from an earlier run stand in for doing it again.
package reuse

import (
	"cmp"
	"context"
	"net/url"
	"path/filepath"
	"sync/atomic"

	"dsr/internal/check"
	"dsr/internal/journal"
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

	results map[version]result // by resultKey
	novel   atomic.Bool        // some work has passed that is not reused
}

// result is a task that passed in an earlier run.
type result struct {
	outcome orchestrator.Outcome
	export  string
}

// version names a result of a task. One that was redone has two: its first, and
// one that fits only on top of what had merged by then.
type version struct {
	of     string // the task's id, or its resultKey
	redone bool
}

func exportPath(runDir, task string, redone bool) string {
	if redone {
		task += "/redone"
	}
	return filepath.Join(runDir, "changes", url.PathEscape(task))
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
	if outcome.Failure != nil || outcome.Work == "" || c.Workspace == orchestrator.Shared {
		return outcome
	}
	// Passed work is saved beside the journal, where a run in another clone can find it.
	path := exportPath(c.Run.Dir, step.Task, c.Rounds.History.Of(step.Task).Redone)
	err := c.Changes.Repo.Export(ctx, c.Changes.Base.Resolve(step.From), outcome.Work, path)
	if err != nil {
		outcome.Failure, outcome.Verified = orchestrator.FailureIn(ctx, err), false
	}
	return outcome
}

// reuse returns an earlier result of a step's task, if one still holds.
func (c *Cache) reuse(ctx context.Context, step orchestrator.Step) (orchestrator.Outcome, bool) {
	history := c.Rounds.History
	past := history.Of(step.Task)
	begins := step.Round == 1 || step.Action == orchestrator.Redo
	if !begins || past.Conversation != nil || len(c.results) == 0 {
		return orchestrator.Outcome{}, false
	}
	key := resultKey(c.Rounds.Tasks[step.Task], func(id string) string { return history.Of(id).Outcome.Reused })
	found, ok := c.results[version{key, past.Redone}]
	if !ok || past.Redone && c.novel.Load() { // a redo was made for another tip, and a task gets only one
		return orchestrator.Outcome{}, false
	}
	c.Rounds.Route(step)
	outcome := found.outcome
	change, err := c.restore(ctx, step, found)
	if err != nil {
		c.Rounds.Journal.Notify(step.Task, "its result from run %s no longer holds: %v", outcome.Reused, err)
		return orchestrator.Outcome{}, false
	}
	outcome.Work, outcome.Ref = change.Work, past.Outcome.Ref
	if change.Work != "" {
		outcome.Files = change.Files
	}
	if !past.Redone {
		outcome.Ref = cmp.Or(change.Ref, outcome.Ref)
	}
	return outcome, true
}

// restore brings an earlier result into this run, and checks it unless a merge will.
func (c *Cache) restore(ctx context.Context, step orchestrator.Step, found result) (workspace.Change, error) {
	task, from := *c.Rounds.Tasks[step.Task], c.Changes.Base.Resolve(step.From)
	switch {
	case c.Workspace == orchestrator.Shared:
		site, err := c.Rounds.Workspace.Enter(ctx, task, step)
		if err == nil && task.Verify != "" {
			err = check.Run(ctx, task, site)
		}
		return workspace.Change{}, err
	case found.outcome.Work != "":
		work, err := c.Changes.Repo.Import(ctx, found.export, from)
		if err != nil {
			return workspace.Change{}, err
		}
		return c.Changes.Keep(ctx, step, work)
	case task.ReadOnly && task.Verify != "":
		return workspace.Change{}, c.Checker.OnCommit(ctx, []string{task.ID}, from)
	}
	return workspace.Change{}, nil
}
