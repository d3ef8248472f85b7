package engine

import (
	"context"
	"errors"
	"fmt"

	"dsr/internal/deliver"
	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/orchestrator"
)

// Conclude makes the branch of a run that is over, applies it if asked unless
// the run was interrupted, and returns the event that closes the run.
// The end of checking cuts short only the last check.
func (x *Executor) Conclude(checking context.Context, state *orchestrator.State, apply bool) orchestrator.Event {
	ctx := context.WithoutCancel(checking)
	status, code := state.Result()
	finished := orchestrator.Event{Kind: orchestrator.KindFinished, Status: status, ExitCode: &code, Snapshot: state.Tip()}
	var err error
	switch {
	case x.base.Kind == "":
	case !x.shared:
		err = x.publish(ctx, &finished, apply && status != orchestrator.Cancelled)
		x.checkBranch(checking, finished, state.Checks())
	case len(x.tasks) > 1 || x.reusable != nil:
		if finished.Snapshot, err = x.repo.Snapshot(ctx); err == nil {
			finished.Tree, err = x.repo.TreeOf(ctx, finished.Snapshot)
			x.checkShared(checking, finished.Snapshot)
		}
	}
	if stop := state.Stopped(); err == nil && stop != nil && stop.Cause == orchestrator.CauseInternal {
		err = stop
	}
	if err != nil {
		fail(&finished, err)
	}
	if err := errors.Join(x.Close(), x.salvage(ctx)); err != nil {
		x.warn(fmt.Sprintf("some worktrees are left; dsr clean removes them: %v", err))
	}
	return finished
}

func fail(finished *orchestrator.Event, err error) {
	finished.Failure = orchestrator.AsFailure(err)
	if finished.Status == orchestrator.Passed {
		finished.Status, *finished.ExitCode = orchestrator.Failed, orchestrator.ExitFailed
	}
}

// checkBranchName fails if git could not make a run's branch once it is paid for.
func (e *Engine) checkBranchName(ctx context.Context) error {
	const inTheWay = "refs/heads/dsr"
	refs, err := e.repo.Refs(ctx, inTheWay)
	if refs[inTheWay] != "" {
		return fault.Errorf("git can't make the branch dsr/RUN beside one named dsr").
			WithHint("rename that, as with git branch -m dsr use-dsr")
	}
	return err
}

func (x *Executor) publish(ctx context.Context, finished *orchestrator.Event, apply bool) error {
	tip, branch := finished.Snapshot, "dsr/"+x.run
	if x.orBase(tip) == x.base.Snapshot {
		return nil
	}
	err := x.repo.Branch(ctx, branch, x.base.Commit, x.base.Snapshot, tip)
	if entangled, ok := errors.AsType[*git.EntangledError](err); ok {
		finished.Text = fmt.Sprintf("there is no branch: the changes to %s can't be parted from uncommitted work, or lie in a submodule; dsr apply brings them into the checkout", list(entangled.Files))
	} else if err != nil {
		return fmt.Errorf("can't make the branch %s; the work is at %s: %w", branch, git.Ref(x.run, "tip"), err)
	} else {
		finished.Branch = branch
	}
	if !apply {
		return nil
	}
	if _, err := deliver.ApplyTip(ctx, x.repo, x.base.Snapshot, append(x.tips, tip)); err != nil {
		return fmt.Errorf("--apply changed nothing: %w", err)
	}
	return nil
}

// salvage clears away the trees that a killed process left, once no task means
// to go on in one.
func (x *Executor) salvage(ctx context.Context) error {
	if x.shared {
		return nil
	}
	for _, m := range x.memories {
		if m.place.Kind != "" {
			return nil
		}
	}
	_, err := x.pool.Salvage(ctx, git.Ref(x.run, "left"))
	return err
}
