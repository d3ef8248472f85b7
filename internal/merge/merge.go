// Package merge puts work that passed on top of a run's tip, and checks the merged tree.
package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"dsr/internal/check"
	"dsr/internal/git"
	"dsr/internal/git/conflict"
	"dsr/internal/text"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// Merger does the merges of one run.
type Merger struct {
	Run     string
	Repo    *git.Repo
	Base    *workspace.Base
	Keeper  workspace.Keeper
	Checker *check.Checker
	// Message returns the message for a task's commit.
	Message func(task string) string
}

// Merge does a merge as [orchestrator.Executor] describes it.
func (m *Merger) Merge(ctx context.Context, merge orchestrator.Merge) orchestrator.Merged {
	merged, err := m.build(ctx, merge)
	if err == nil && len(merged.Conflicts) < len(merge.Changes) {
		err = m.accept(ctx, merge, merged)
	}
	if err != nil {
		return orchestrator.Merged{Failure: orchestrator.FailureIn(ctx, err)}
	}
	return merged
}

// build makes one commit for each change that does not conflict.
func (m *Merger) build(ctx context.Context, merge orchestrator.Merge) (orchestrator.Merged, error) {
	merged := orchestrator.Merged{Tip: m.Base.Resolve(merge.Tip), Conflicts: map[string]*orchestrator.Failure{}}
	reserved, err := m.reservedFiles(ctx, merge.Mending)
	if err != nil {
		return merged, err
	}
	for _, change := range merge.Changes {
		wait, err := m.overtakes(ctx, change, merge.Mending, reserved)
		if err != nil {
			return merged, err
		}
		if wait != nil {
			merged.Conflicts[change.Task] = wait
			continue
		}
		from := m.Base.Resolve(change.From)
		tip, err := m.Repo.Merge(ctx, merged.Tip, from, cmp.Or(change.Work, from), m.Message(change.Task))
		if conflicted, ok := errors.AsType[*git.ConflictError](err); ok {
			merged.Conflicts[change.Task] = Conflict(conflicted.Files)
			continue
		}
		if err != nil {
			return merged, err
		}
		merged.Tip = tip
	}
	return merged, nil
}

// reservedFiles returns, by file, the task that is being mended and has changed it.
func (m *Merger) reservedFiles(ctx context.Context, mending []orchestrator.Change) (map[string]string, error) {
	reserved := map[string]string{}
	for _, change := range mending {
		files, err := m.filesOf(ctx, change)
		if err != nil {
			return nil, err
		}
		for _, file := range slices.DeleteFunc(files, conflict.IsChangelog) {
			reserved[file] = change.Task
		}
	}
	return reserved, nil
}

// overtakes returns why a change must wait for a task that is being mended, or nil. Such tasks don't wait
// for each other, or both could wait for ever.
func (m *Merger) overtakes(
	ctx context.Context, change orchestrator.Change, mending []orchestrator.Change, reserved map[string]string,
) (*orchestrator.Failure, error) {
	isOwn := func(other orchestrator.Change) bool { return other.Task == change.Task }
	if len(reserved) == 0 || slices.ContainsFunc(mending, isOwn) {
		return nil, nil
	}
	files, err := m.filesOf(ctx, change)
	for _, file := range files {
		if task := reserved[file]; task != "" {
			return orchestrator.Failf(orchestrator.CauseWaiting, "task %q is being mended in %s", task, file), nil
		}
	}
	return nil, err
}

func (m *Merger) filesOf(ctx context.Context, change orchestrator.Change) ([]string, error) {
	if change.Work == "" {
		return nil, nil
	}
	return m.Repo.Changed(ctx, m.Base.Resolve(change.From), change.Work)
}

// accept checks a merged tree, but not for the tasks that conflict, and keeps it as the tip.
func (m *Merger) accept(ctx context.Context, merge orchestrator.Merge, merged orchestrator.Merged) error {
	ids := slices.DeleteFunc(slices.Clone(merge.Checks), func(id string) bool { return merged.Conflicts[id] != nil })
	if err := m.Checker.OnCommit(ctx, ids, merged.Tip); err != nil {
		return m.blame(ctx, err, merge, merged.Tip)
	}
	if merged.Tip == m.Base.Checkout().Snapshot {
		return nil
	}
	if merge.Partial {
		return m.Keeper.Keep(ctx, git.Ref(m.Run, "provisional"), merged.Tip)
	}
	return m.Keeper.Keep(ctx, git.Ref(m.Run, "tip"), merged.Tip)
}

// blame lays a failed check at the door of what was merged.
func (m *Merger) blame(ctx context.Context, checkErr error, merge orchestrator.Merge, after string) error {
	failure, ok := errors.AsType[*orchestrator.Failure](checkErr)
	if !ok || failure.Cause == orchestrator.CauseSandbox {
		return checkErr
	}
	outdated, err := m.lacksPackages(ctx, merge, failure.Check)
	if err != nil {
		return err
	}
	if len(outdated) > 0 {
		failure.Cause = orchestrator.CauseSetup
		failure.Message = fmt.Sprintf("the merged tree has the packages from before the change to %s, and there %s",
			text.List(outdated), failure.Message)
		return failure.WithHint("name a command that installs them with --setup, and run the batch again with --resume")
	}
	files, err := m.Repo.Changed(ctx, m.Base.Resolve(merge.Tip), after)
	if err != nil {
		return err
	}
	when := "on the merged tree"
	if len(files) > 0 {
		when = fmt.Sprintf("once its changes to %s are merged", text.List(files))
	}
	failure.Cause, failure.Files, failure.Message = orchestrator.CauseMerged, files, when+", "+failure.Message
	return failure
}

// lacksPackages returns the changed manifests, if one side of a merge calls for packages that no setup installs,
// and fails a task's check by itself. No agent can mend that.
func (m *Merger) lacksPackages(ctx context.Context, merge orchestrator.Merge, checkOf string) ([]string, error) {
	task := m.Checker.Tasks[checkOf]
	if task == nil || task.Setup != "" || len(merge.Changes) > 1 { // A group is halved, whatever the cause.
		return nil, nil
	}
	for _, side := range []string{merge.Changes[0].Work, merge.Tip} {
		outdated, err := m.Checker.Scratch.Outdated(ctx, m.Base.Resolve(side))
		if err != nil {
			return nil, err
		}
		if len(outdated) == 0 {
			continue
		}
		if alone, err := m.Checker.Probe(ctx, *task, side, "before the merge"); err != nil || !alone.Passed() {
			return outdated, ctx.Err()
		}
	}
	return nil, nil
}

// Conflict returns the failure of work that conflicts in some files.
func Conflict(files []string) *orchestrator.Failure {
	failure := orchestrator.Failf(orchestrator.CauseConflict,
		"its changes conflict with merged work in %s", text.List(files))
	failure.Files = files
	return failure
}
