package trees

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"dsr/internal/git"
	"dsr/internal/text"
	"dsr/internal/workspace"
)

func (s *site) Collect(ctx context.Context) (workspace.Change, error) {
	all, err := s.tree.Snapshot(ctx, s.w.changes.Base.Resolve(s.step.From))
	if err != nil {
		return workspace.Change{}, err
	}
	s.collected = all
	work, err := s.withoutSetup(ctx, all)
	if err != nil {
		return workspace.Change{}, err
	}
	change, err := s.w.changes.Keep(ctx, s.step, work)
	if err != nil {
		return change, err
	}
	if err := s.keepIgnored(ctx, all, change.Files); err != nil {
		return change, err
	}
	s.warnOfPrograms(change.Files)
	s.dirty = false
	return change, nil
}

// withoutSetup takes what setup made out of some work. A file in which the agent
// went on to edit that stays whole.
func (s *site) withoutSetup(ctx context.Context, work string) (string, error) {
	repo, start, ready := s.w.repo, s.w.startOf(s.began.step), s.began.ready
	if ready == start {
		return work, nil
	}
	own, err := repo.Merge(ctx, start, ready, work, s.task.ID)
	edited, ok := errors.AsType[*git.ConflictError](err)
	if !ok {
		return own, err
	}
	rest, err := repo.Overlay(ctx, work, work, ready, edited.Files...)
	if err == nil {
		own, err = repo.Merge(ctx, start, ready, rest, s.task.ID)
	}
	if err != nil { // as when a file has taken a folder's place
		return repo.Overlay(ctx, start, ready, work)
	}
	return repo.Overlay(ctx, own, ready, work, edited.Files...)
}

// keepIgnored saves the files that the file tools wrote and git ignores. They
// can't be merged, and would be lost with the tree.
func (s *site) keepIgnored(ctx context.Context, work string, collected []string) error {
	written := slices.DeleteFunc(s.written.By(s.task.ID), func(path string) bool {
		return slices.Contains(collected, path)
	})
	all, err := s.tree.Force(ctx, work, written)
	if err != nil || all == work {
		return err
	}
	ignored, err := s.w.repo.Changed(ctx, work, all)
	if err != nil {
		return err
	}
	ref := git.Ref(s.w.changes.Run, "ignored", s.task.ID, strconv.Itoa(s.step.Round))
	if err := s.w.changes.Keeper.Keep(ctx, ref, all); err != nil {
		return err
	}
	where := "only the transcript has it" // a keeper may leave refs to another machine
	if refs, _ := s.w.repo.Refs(ctx, ref); len(refs) > 0 {
		where = "it is kept at " + ref
	}
	s.w.commands.Journal.Warn(s.task.ID, "git ignores %s, so it is not merged; %s", text.List(ignored), where)
	return nil
}

// warnOfPrograms names the compiled programs among a task's files, such as
// "go build" leaves. They are seldom meant to be committed.
func (s *site) warnOfPrograms(files []string) {
	for _, file := range files {
		if !s.tree.IsProgram(file) {
			continue
		}
		if _, repeated := s.w.warned.LoadOrStore(file, true); !repeated {
			s.w.commands.Journal.Warn("",
				"the changes hold the compiled program %s; if it is a leftover, add it to .gitignore", file)
		}
	}
}
