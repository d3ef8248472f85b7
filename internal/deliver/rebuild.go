package deliver

import (
	"context"
	"slices"

	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/orchestrator"
)

// A Checker runs the checks of some tasks on a commit, and returns why each that fails does.
type Checker func(ctx context.Context, tasks []string, commit string) (map[string]*orchestrator.Failure, error)

// Adopt takes the branch as the user has left it for the run's merged result, and
// checks that. It returns nil if the user has not changed the branch.
func (w *Work) Adopt(ctx context.Context, check Checker) (*orchestrator.Rebuild, error) {
	if w.past.origin.Snapshot == "" {
		return nil, nil
	}
	stack, err := w.Stack(ctx)
	if err != nil || !stack.Edited {
		return nil, err
	}
	b := w.newBuild(stack, check)
	for _, id := range stack.Removed {
		b.dropped[id] = orchestrator.Failf(orchestrator.CauseDropped, "its commit was taken off the branch")
	}
	b.base, err = w.withUncommitted(ctx, stack.Base)
	if err != nil {
		return nil, err
	}
	r, err := b.assemble(ctx, stack.Tip, nil)
	if err != nil {
		return nil, err
	}
	r.Broken, err = b.checkTip(ctx, r)
	return r, err
}

// Drop rebuilds the run's result without some tasks and their dependents, and checks it.
// It returns nil if that was done, and the rest of that rebuild is still to do.
func (w *Work) Drop(ctx context.Context, check Checker, ids ...string) (*orchestrator.Rebuild, error) {
	state := w.past.state
	if state.Rebuilding() && !slices.ContainsFunc(ids, func(id string) bool { return !state.Dropped(id) }) {
		return nil, nil
	}
	b, err := w.beginRebuild(ctx, check, ids)
	if err != nil {
		return nil, err
	}
	named := setOf(ids)
	for _, id := range state.WithDependents(ids...) {
		switch {
		case named[id]:
			b.dropped[id] = orchestrator.Failf(orchestrator.CauseDropped, "it was dropped")
		case !state.Dropped(id):
			b.dropped[id] = orchestrator.Failf(orchestrator.CauseDropped, "it needs a task that was dropped")
		}
	}
	if err := b.checkSeparable(ctx); err != nil {
		return nil, err
	}
	return b.rebuild(ctx)
}

// Rebase rebuilds the run's result on the commit that a revision names, and checks it.
// It returns nil as [Work.Drop] does.
func (w *Work) Rebase(ctx context.Context, check Checker, onto string) (*orchestrator.Rebuild, error) {
	commit, err := w.Repo.Resolve(ctx, onto)
	if err != nil || w.past.state.Rebuilding() && commit == w.past.base.Commit {
		return nil, err
	}
	b, err := w.beginRebuild(ctx, check, nil)
	if err != nil {
		return nil, err
	}
	b.base, err = w.withSubmodules(ctx, commit)
	if err != nil {
		return nil, err
	}
	b.stack.Commits, err = w.notIn(ctx, commit, b.stack)
	if err != nil {
		return nil, err
	}
	return b.rebuild(ctx)
}

// notIn returns the commits of a stack that are not in the history of commit.
func (w *Work) notIn(ctx context.Context, commit string, stack *Stack) ([]Commit, error) {
	shared, err := w.Repo.MergeBase(ctx, commit, stack.Tip)
	merged := slices.IndexFunc(stack.Commits, func(c Commit) bool { return c.Commit == shared })
	return stack.Commits[merged+1:], err
}

func (w *Work) beginRebuild(ctx context.Context, check Checker, ids []string) (*build, error) {
	p := w.past
	if err := w.CheckTasks(ids...); err != nil {
		return nil, err
	}
	if !p.state.Idle() || p.origin.Snapshot == "" {
		return nil, fault.Errorf("run %s was cut off before its tasks ended", w.Run.ID).
			WithHint("finish it first with dsr resume %s", w.Run.ID)
	}
	stack, err := w.Stack(ctx)
	if err != nil {
		return nil, err
	}
	return w.newBuild(stack, check), nil
}

// withUncommitted returns a commit, with a snapshot that adds the uncommitted work that the run's tasks saw.
func (w *Work) withUncommitted(ctx context.Context, commit string) (orchestrator.Point, error) {
	snapshot, err := w.Repo.WithUncommitted(ctx, commit, w.past.base.Commit, w.past.base.Snapshot)
	return orchestrator.Point{Commit: commit, Snapshot: snapshot}, err
}

// withSubmodules returns a commit, with a snapshot that adds only the files of the checkout's submodules.
func (w *Work) withSubmodules(ctx context.Context, commit string) (orchestrator.Point, error) {
	point := orchestrator.Point{Commit: commit, Snapshot: commit}
	hasSubmodules, err := w.Repo.Holds(ctx, commit, ".gitmodules")
	if err != nil || !hasSubmodules {
		return point, err
	}
	now, err := w.Repo.Snapshot(ctx)
	if err != nil {
		return point, err
	}
	point.Snapshot, err = w.Repo.WithSubmodules(ctx, commit, now)
	return point, err
}

// Keep puts the commits of a rebuild, and those that it replaces, under refs. Call it before recording the rebuild.
func (w *Work) Keep(ctx context.Context, r *orchestrator.Rebuild) error {
	commits := []string{r.Base.Snapshot, r.Head.Commit, r.Tip, r.Replaces, w.past.tip()}
	for _, change := range r.Pending {
		commits = append(commits, change.Work)
	}
	if err := w.keep(ctx, keptRefs, commits...); err != nil {
		return err
	}
	return w.Repo.Keep(ctx, git.Ref(w.Run.ID, tipRef), r.Tip)
}
