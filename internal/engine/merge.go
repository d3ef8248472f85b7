package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"dsr/internal/git"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// Merge implements [orchestrator.Executor].
func (x *Executor) Merge(ctx context.Context, merge orchestrator.Merge) orchestrator.Merged {
	merged := orchestrator.Merged{Tip: x.orBase(merge.Tip), Conflicts: map[string]*orchestrator.Failure{}}
	err := x.merge(ctx, merge, &merged)
	if err != nil && ctx.Err() != nil {
		err = orchestrator.Interruption(ctx)
	}
	if err != nil {
		return orchestrator.Merged{Failure: orchestrator.AsFailure(err)}
	}
	return merged
}

func (x *Executor) merge(ctx context.Context, merge orchestrator.Merge, merged *orchestrator.Merged) error {
	for _, change := range merge.Changes {
		from := x.orBase(change.From)
		tip, err := x.repo.Merge(ctx, merged.Tip, from, cmp.Or(change.Work, from), x.commitMessage(change.Task))
		if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
			merged.Conflicts[change.Task] = conflictIn(conflict.Files)
			continue
		}
		if err != nil {
			return err
		}
		merged.Tip = tip
	}
	if len(merged.Conflicts) == len(merge.Changes) {
		return nil
	}
	if err := x.checkAll(ctx, merge, merged); err != nil || merged.Tip == x.base.Snapshot {
		return err
	}
	return x.keepRef(ctx, git.Ref(x.run, "tip"), merged.Tip)
}

func conflictIn(files []string) *orchestrator.Failure {
	return &orchestrator.Failure{Cause: orchestrator.CauseConflict, Files: files, Message: "its changes conflict with merged work in " + list(files)}
}

func (x *Executor) commitMessage(id string) string {
	prompt := x.masker.Mask(x.tasks[id].Prompt)
	return fmt.Sprintf("%s\n\nDsr-Run: %s\n%s: %s\n", text.Line(id+": "+text.Clip(prompt, 4<<10), 72), x.run, taskTrailer, id)
}

// checkAll runs the checks of a merge, but for those of the tasks that conflict.
func (x *Executor) checkAll(ctx context.Context, merge orchestrator.Merge, merged *orchestrator.Merged) error {
	ids := slices.DeleteFunc(slices.Clone(merge.Checks), func(id string) bool { return merged.Conflicts[id] != nil })
	err := x.checkCommit(ctx, ids, merged.Tip)
	failure, ok := errors.AsType[*orchestrator.Failure](err)
	if !ok || failure.Cause == orchestrator.CauseSandbox {
		return err
	}
	files, err := x.repo.Changed(ctx, x.orBase(merge.Tip), merged.Tip)
	failure.Cause, failure.Files = orchestrator.CauseMerged, files
	when := "on the merged tree"
	if len(files) > 0 {
		when = fmt.Sprintf("once its changes to %s are merged", list(files))
	}
	failure.Message = when + ", " + failure.Message
	return cmp.Or[error](err, failure)
}
