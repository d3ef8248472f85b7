package deliver

import (
	"context"
	"errors"
	"slices"

	"dsr/internal/backup"
	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/orchestrator"
)

// Apply merges the run's work into the working files, all of it or none, and returns
// the files that changed. It replaces what it applied before. Naming tasks adds only
// them and their needs to what is there.
func (w *Work) Apply(ctx context.Context, tasks ...string) ([]string, error) {
	if err := w.CheckTasks(tasks...); err != nil {
		return nil, err
	}
	if w.past.shared() {
		return w.applyInPlace(ctx, w.past.state.WithNeeds(tasks...))
	}
	stack, err := w.Stack(ctx)
	if err != nil {
		return nil, err
	}
	if len(tasks) > 0 {
		return w.applyTasks(ctx, stack, tasks)
	}
	result := w.resultOf(stack)
	earlier, err := w.earlierApplied(ctx, stack)
	if err != nil || len(result) == 0 && len(earlier) == 0 {
		return nil, err
	}
	now, err := w.Repo.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	without, err := w.revertWherePossible(ctx, now, earlier)
	if err != nil {
		return nil, err
	}
	with, err := w.mergeAll(ctx, without, result)
	if err != nil {
		return nil, w.withRebaseHint(err)
	}
	return w.writeApplied(ctx, now, with, []orchestrator.Change{{From: without, Work: with}})
}

// resultOf returns the changes that make up all of the run's work.
func (w *Work) resultOf(stack *Stack) []orchestrator.Change {
	p := w.past
	// Where it is whole, the change between snapshots fits the user's uncommitted work best.
	changes := []orchestrator.Change{{From: p.origin.Snapshot, Work: p.tip()}}
	if p.rebuilt || stack.Edited {
		changes = append([]orchestrator.Change{{From: stack.Base, Work: stack.Tip}}, changesOf(stack.Unpublished)...)
	}
	return slices.DeleteFunc(changes, func(c orchestrator.Change) bool { return c.From == c.Work })
}

// earlierApplied returns what the checkout has, or may have, of the run's work, oldest first.
func (w *Work) earlierApplied(ctx context.Context, stack *Stack) ([]orchestrator.Change, error) {
	p := w.past
	if !p.appliedKnown && !stack.Edited {
		return p.mayBeApplied, nil
	}
	var changes []orchestrator.Change
	for _, applied := range p.applied {
		change := applied.Change
		if applied.base != stack.Base {
			// What the run's new base holds is the user's now, and stays.
			beyondBase, err := w.merge(ctx, stack.Base, change)
			if err == nil {
				change = orchestrator.Change{From: stack.Base, Work: beyondBase}
			} else if !isConflict(err) {
				return nil, err
			}
		}
		changes = append(changes, change)
	}
	return changes, nil
}

func (w *Work) applyTasks(ctx context.Context, stack *Stack, tasks []string) ([]string, error) {
	for _, id := range tasks {
		if err := w.checkMerged(stack, id); err != nil {
			return nil, err
		}
	}
	commits := ofTasks(slices.Concat(stack.Commits, stack.Unpublished), w.past.state.WithNeeds(tasks...))
	files, err := w.applyChanges(ctx, changesOf(commits))
	if isConflict(err) {
		// The lines that it builds on may be those of a task that was not named.
		return w.applyAsMade(ctx, commits, err)
	}
	return files, err
}

func (w *Work) applyAsMade(ctx context.Context, commits []Commit, conflict error) ([]string, error) {
	changes := changesOf(commits)
	for i, commit := range commits {
		if asMade, ok := w.asMade(ctx, commit); ok {
			changes[i] = asMade
		}
	}
	files, err := w.applyChanges(ctx, changes)
	if isConflict(err) {
		return nil, fault.Wrap(conflict).WithHint("if it builds on another task's lines, name that task too; " +
			"if your files have moved on, run dsr rebase")
	}
	return files, err
}

// checkMerged fails unless a task's work is in the run's result.
func (w *Work) checkMerged(stack *Stack, id string) error {
	state := w.past.state
	switch {
	case state.Dropped(id) || slices.Contains(stack.Removed, id):
		return fault.Errorf("task %q was dropped", id).WithHint("dsr diff --task %s prints its work", id)
	case !state.Passed(id) && len(w.past.tasks[id].merged) == 0:
		return fault.Errorf("task %q has not passed", id).
			WithHint("to take its work all the same, run dsr diff --task %s | git apply", id)
	}
	return nil
}

// applyChanges adds changes, each of which may build on those before, to the working files.
func (w *Work) applyChanges(ctx context.Context, changes []orchestrator.Change) ([]string, error) {
	now, err := w.Repo.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	// The first would conflict with files that have the later ones already.
	without, err := w.revertWherePossible(ctx, now, changes)
	if err != nil {
		return nil, err
	}
	with, err := w.mergeAll(ctx, without, changes)
	if err != nil {
		return nil, err
	}
	var held []orchestrator.Change
	for _, earlier := range w.past.applied {
		held = append(held, earlier.Change)
	}
	return w.writeApplied(ctx, now, with, append(held, orchestrator.Change{From: now, Work: with}))
}

// writeApplied takes the working files from now to next, and records that they hold the given changes of the run.
func (w *Work) writeApplied(ctx context.Context, now, next string, held []orchestrator.Change) ([]string, error) {
	files, err := w.Repo.Apply(ctx, now, next)
	if len(files) == 0 {
		return nil, err
	}
	kept := w.keep(context.WithoutCancel(ctx), appliedRefs, next)
	recorded := w.Record(orchestrator.Event{Kind: orchestrator.KindApplied, Files: files, Changes: held})
	return files, errors.Join(kept, recorded)
}

// Undo takes what the run changed, or what [Work.Apply] wrote, out of the working
// files, all of it or none. It returns the files that it restored.
func (w *Work) Undo(ctx context.Context) (files []string, err error) {
	files, err = w.withIgnored(backup.Undo, func() ([]string, error) {
		if w.past.shared() && len(w.past.applied) == 0 {
			return w.undoInPlace(ctx)
		}
		return w.undoApplied(ctx)
	})
	if len(files) == 0 {
		return nil, err
	}
	return files, errors.Join(err, w.Record(orchestrator.Event{Kind: orchestrator.KindUndone, Files: files}))
}

func (w *Work) undoApplied(ctx context.Context) ([]string, error) {
	changes, err := w.earlierApplied(ctx, &Stack{Base: w.past.base.Commit})
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	now, err := w.Repo.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	without := now
	if !w.past.appliedKnown {
		// The checkout has one of these at most, and the others may conflict until that is out.
		without, err = w.revertWherePossible(ctx, now, changes)
		if err != nil {
			return nil, err
		}
	}
	without, err = w.mergeAll(ctx, without, reversed(changes))
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		return nil, &git.OverwriteError{Files: conflict.Files}
	}
	if err != nil {
		return nil, err
	}
	return w.Repo.Apply(ctx, now, without)
}

// merge returns a commit with a change on top of onto's files.
func (w *Work) merge(ctx context.Context, onto string, change orchestrator.Change) (string, error) {
	return w.Repo.Merge(ctx, onto, change.From, change.Work, "Working files")
}

func (w *Work) mergeAll(ctx context.Context, onto string, changes []orchestrator.Change) (_ string, err error) {
	for _, change := range changes {
		onto, err = w.merge(ctx, onto, change)
		if err != nil {
			return "", err
		}
	}
	return onto, nil
}

// revertWherePossible takes changes out of a commit's files, the last first. It leaves those that conflict.
func (w *Work) revertWherePossible(ctx context.Context, commit string, changes []orchestrator.Change) (string, error) {
	for _, change := range reversed(changes) {
		without, err := w.merge(ctx, commit, change)
		if err == nil {
			commit = without
		} else if !isConflict(err) {
			return "", err
		}
	}
	return commit, nil
}

// reversed returns the changes that take the given ones back.
func reversed(changes []orchestrator.Change) []orchestrator.Change {
	var back []orchestrator.Change
	for _, change := range slices.Backward(changes) {
		back = append(back, orchestrator.Change{From: change.Work, Work: change.From})
	}
	return back
}

func isConflict(err error) bool {
	_, ok := errors.AsType[*git.ConflictError](err)
	return ok
}

func (w *Work) withRebaseHint(err error) error {
	if !isConflict(err) {
		return err
	}
	return fault.Wrap(err).WithHint("commit your own changes, then have dsr rebase %s mend the conflict", w.Run.ID)
}
