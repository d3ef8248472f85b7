package trees

import (
	"context"
	"slices"
	"strconv"

	"dsr/internal/git"
	"dsr/internal/workspace"
)

func (s *site) Origin(context.Context) (string, error) {
	return s.w.changes.Base.Resolve(s.step.From), nil
}

// LeaveOut keeps the whole change under a ref of its own, in case a file was meant after all.
func (s *site) LeaveOut(ctx context.Context, change workspace.Change, files []string) (workspace.Change, error) {
	ref := git.Ref(s.w.changes.Run, "stray", s.task.ID, strconv.Itoa(s.step.Round))
	if err := s.w.changes.Keeper.Keep(ctx, ref, change.Work); err != nil {
		return change, err
	}
	if err := s.tree.Remove(files); err != nil {
		return change, err
	}
	return s.Collect(ctx)
}

func (s *site) Recollect(ctx context.Context, change workspace.Change) (workspace.Change, error) {
	if s.checks == nil || len(change.Files) == 0 {
		return change, nil
	}
	now, err := s.checks.tree.Snapshot(ctx, change.From, change.Files)
	if err != nil {
		return change, err
	}
	written, err := s.w.repo.Changed(ctx, s.unchecked, now)
	rewritten := slices.DeleteFunc(written, func(file string) bool {
		_, own := slices.BinarySearch(change.Files, file)
		return !own
	})
	if err != nil || len(rewritten) == 0 {
		return change, err
	}
	work, err := s.w.repo.Overlay(ctx, change.Work, change.Work, now, rewritten...)
	if err != nil {
		return change, err
	}
	s.unchecked, s.outrun = now, s.checks.tree != s.tree
	amended, err := s.w.changes.Keep(ctx, s.step, work)
	if err == nil {
		s.kept = amended.Work
	}
	amended.Outdated = change.Outdated
	return amended, err
}
