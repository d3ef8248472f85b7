package deliver

import (
	"context"
	"maps"
	"slices"

	"dsr/internal/fault"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// A build puts a stack together again on a base, without the tasks that are dropped or set aside.
type build struct {
	work  *Work
	stack *Stack
	check Checker

	base    orchestrator.Point
	dropped map[string]*orchestrator.Failure
	// aside holds the tasks that must merge again, under the run's own rules for what conflicts or breaks.
	aside map[string]bool
}

func (w *Work) newBuild(stack *Stack, check Checker) *build {
	return &build{
		work: w, stack: stack, check: check, base: w.past.base,
		dropped: map[string]*orchestrator.Failure{}, aside: map[string]bool{},
	}
}

// checkSeparable refuses to drop a task whose work is on the branch, but in no commit of its own.
func (b *build) checkSeparable(ctx context.Context) error {
	w := b.work
	_, byTask := groupByTask(slices.Concat(b.stack.Commits, b.stack.Unpublished))
	for _, id := range slices.Sorted(maps.Keys(b.dropped)) {
		merged := w.past.tasks[id].merged
		if len(byTask[id]) > 0 || len(merged) == 0 || w.past.state.Dropped(id) {
			continue
		}
		without, err := w.revertWherePossible(ctx, b.stack.Tip, merged)
		if err != nil {
			return err
		}
		if without != b.stack.Tip {
			return fault.Errorf("the work of task %q has no commit of its own on %s", id, w.Branch()).
				WithHint("it was squashed, or is in the base by now; take it out with dsr diff --task %s | git apply -R", id)
		}
	}
	return nil
}

// rebuild copies the stack and checks it. When that passes, as it mostly does, every
// commit keeps its place, and no task has to merge again.
func (b *build) rebuild(ctx context.Context) (*orchestrator.Rebuild, error) {
	r, err := b.assemble(ctx, b.base.Commit, b.stack.Commits)
	if err != nil {
		return nil, err
	}
	r.Broken, err = b.checkTip(ctx, r)
	if err != nil {
		return nil, err
	}
	toBlame, err := b.anyToBlame(ctx, r.Broken)
	if err != nil {
		return nil, err
	}
	if toBlame {
		r, err = b.mergeAllAgain(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	r.Head.Commit, err = b.work.restate(ctx, r.Base.Commit, r.Head.Commit, r.Broken)
	return r, err
}

// anyToBlame reports whether the tasks' own work may be why some of the checks fail.
// It is not if a check failed before this build, or if the new base has broken it by itself.
func (b *build) anyToBlame(ctx context.Context, failed map[string]*orchestrator.Failure) (bool, error) {
	p := b.work.past
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(failed)), func(id string) bool { return p.broken[id] != nil })
	if len(ids) == 0 || b.base == p.base {
		return len(ids) > 0, nil
	}
	onNew, err := b.check(ctx, ids, b.base.Snapshot)
	if err != nil || len(onNew) < len(ids) {
		return true, err
	}
	onOld, err := b.check(ctx, ids, p.base.Snapshot)
	return slices.ContainsFunc(ids, func(id string) bool { return !baseBroke(failed[id], onNew[id], onOld[id]) }), err
}

// baseBroke reports whether a new base that fails a check accounts for its failure on the rebuilt tip.
// Where the old base fails it too, as it does for a task that fixed a test, only the tests' names can tell.
func baseBroke(onTip, onNew, onOld *orchestrator.Failure) bool {
	if onOld == nil {
		return true
	}
	mayBeOwn := func(test string) bool {
		return !slices.Contains(onNew.Tests, test) || slices.Contains(onOld.Tests, test)
	}
	return len(onTip.Tests) > 0 && len(onOld.Tests) > 0 && !slices.ContainsFunc(onTip.Tests, mayBeOwn)
}

// mergeAllAgain sets every task aside, so that merging them finds the ones to blame. If the
// user's own commits can't stand without them, the whole stays as it is, and unverified.
func (b *build) mergeAllAgain(ctx context.Context, whole *orchestrator.Rebuild) (*orchestrator.Rebuild, error) {
	for _, id := range b.work.past.state.Merged() {
		if b.canSetAside(id) && b.work.past.broken[id] == nil {
			b.setAside(id)
		}
	}
	r, err := b.assemble(ctx, b.base.Commit, b.stack.Commits)
	if isConflict(err) {
		return whole, nil
	}
	if err != nil {
		return nil, err
	}
	r.Broken, err = b.checkTip(ctx, r)
	return r, err
}

// assemble copies commits onto a commit, then the unpublished work onto a snapshot of those.
func (b *build) assemble(ctx context.Context, onto string, commits []Commit) (*orchestrator.Rebuild, error) {
	r := &orchestrator.Rebuild{Base: b.base, Replaces: b.stack.found, Dropped: b.dropped}
	// A task that is set aside late may have earlier commits in the copy, which is then made again.
	for settled := false; !settled; {
		before := len(b.aside)
		var err error
		r.Head.Commit, err = b.copy(ctx, onto, commits)
		if err != nil {
			return nil, err
		}
		r.Head.Snapshot, err = b.work.Repo.WithUncommitted(ctx, r.Head.Commit, b.base.Commit, b.base.Snapshot)
		if err != nil {
			return nil, err
		}
		r.Tip, err = b.copy(ctx, r.Head.Snapshot, b.stack.Unpublished)
		if err != nil {
			return nil, err
		}
		settled = len(b.aside) == before
	}
	var err error
	r.Pending, err = b.pending(ctx, slices.Concat(commits, b.stack.Unpublished))
	return r, err
}

// copy copies commits, but for those of tasks that are out. It sets aside each task that conflicts.
func (b *build) copy(ctx context.Context, tip string, commits []Commit) (string, error) {
	for commits = slices.Clone(commits); ; {
		commits = slices.DeleteFunc(commits, func(c Commit) bool { return b.isOut(c.Task) })
		next, done, err := b.work.copyUntilConflict(ctx, tip, commits)
		if !isConflict(err) {
			return next, err
		}
		tip, commits = next, commits[done:]
		if stuck := commits[0]; !b.canSetAside(stuck.Task) {
			return "", fault.Errorf("commit %.12s (%s): %w", stuck.Commit, text.Line(stuck.Subject(), messageWidth), err).
				WithHint("only the work of a task that passed can be mended; edit %s with git, and dsr takes it as you leave it",
					b.work.Branch())
		}
		b.setAside(commits[0].Task)
	}
}

func (b *build) isOut(id string) bool { return b.dropped[id] != nil || b.aside[id] }

func (b *build) canSetAside(id string) bool {
	return b.work.past.state.Passed(id) && b.dropped[id] == nil
}

// setAside takes a task out of the copy, with the tasks that build on it.
func (b *build) setAside(id string) {
	if b.aside[id] {
		return
	}
	for _, id := range b.work.past.state.WithDependents(id) {
		if b.canSetAside(id) && !b.work.past.tasks[id].ReadOnly {
			b.aside[id] = true
		}
	}
}

// pending returns one change for each task that is set aside.
func (b *build) pending(ctx context.Context, commits []Commit) ([]orchestrator.Change, error) {
	_, byTask := groupByTask(commits)
	var pending []orchestrator.Change
	for _, task := range b.work.past.plan.Tasks {
		if !b.aside[task.ID] {
			continue
		}
		change, err := b.work.taskChange(ctx, byTask[task.ID])
		if err != nil {
			return nil, err
		}
		change.Task = task.ID
		pending = append(pending, change)
	}
	return pending, nil
}

// taskChange returns a task's commits as one change.
func (w *Work) taskChange(ctx context.Context, commits []Commit) (orchestrator.Change, error) {
	changes := changesOf(commits)
	if len(commits) == 1 {
		if asMade, ok := w.asMade(ctx, commits[0]); ok {
			return asMade, nil
		}
	}
	whole, err := w.squash(ctx, changes)
	if !isConflict(err) {
		return whole, err
	}
	// Another task's lines lie between its commits, and come along.
	whole = changes[0]
	for _, change := range changes[1:] {
		whole.Work, err = w.Repo.Overlay(ctx, whole.Work, change.From, change.Work)
		if err != nil {
			return whole, err
		}
	}
	return whole, nil
}

// checkTip runs the checks of all the tasks that a rebuilt tip holds.
func (b *build) checkTip(ctx context.Context, r *orchestrator.Rebuild) (map[string]*orchestrator.Failure, error) {
	p := b.work.past
	ids := b.work.Checked(slices.DeleteFunc(p.state.Merged(), b.isOut))
	changed, err := b.work.Repo.Changed(ctx, p.tip(), r.Tip)
	if err != nil {
		return nil, err
	}
	if len(changed) == 0 && len(p.broken) == 0 { // a follow-up may have mended a check that was broken
		return nil, nil
	}
	return b.check(ctx, ids, r.Tip)
}
