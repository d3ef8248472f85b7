package inplace

import (
	"context"
	"slices"

	"dsr/internal/workspace"
)

func (s *site) Origin(ctx context.Context) (string, error) {
	err := s.snapshotFirst(ctx)
	return s.w.past(s.task.ID).start.snapshot, err
}

// LeaveOut deletes nothing, since the files may be the user's.
func (s *site) LeaveOut(_ context.Context, change workspace.Change, _ []string) (workspace.Change, error) {
	return change, nil
}

func (s *site) Recollect(ctx context.Context, change workspace.Change) (workspace.Change, error) {
	repo := s.w.opts.Repo
	if repo == nil || len(change.Files) == 0 {
		return change, nil
	}
	now, err := repo.Snapshot(ctx)
	if err != nil || now == change.Work {
		return change, err
	}
	work, err := repo.Overlay(ctx, change.Work, change.Work, now, change.Files...)
	if err != nil || work == change.Work {
		return change, err
	}
	differ, err := repo.Changed(ctx, change.From, work)
	if err != nil {
		return change, err
	}
	ignored := s.w.past(s.task.ID).start.stamps
	change.Work = work
	change.Files = slices.DeleteFunc(slices.Clone(change.Files), func(file string) bool {
		_, differs := slices.BinarySearch(differ, file)
		return !differs && ignored[file] == ""
	})
	return change, nil
}
