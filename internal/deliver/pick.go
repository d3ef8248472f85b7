package deliver

import (
	"context"

	"dsr/internal/git"
	"dsr/orchestrator"
)

// PickCommits returns a copy of commits on onto. Equal input gives equal copies.
// The error may be a [*git.ConflictError].
func (w *Work) PickCommits(ctx context.Context, onto string, commits []Commit) (string, error) {
	tip, _, err := w.copyUntilConflict(ctx, onto, commits)
	return tip, err
}

// copyUntilConflict is [git.Repo.Copy], but tries a commit that conflicts once more, as its task made it.
func (w *Work) copyUntilConflict(ctx context.Context, onto string, commits []Commit) (tip string, done int, err error) {
	entries := make([]git.Entry, len(commits))
	for i, commit := range commits {
		entries[i] = commit.Entry
	}
	for tip = onto; ; done++ {
		var copied int
		tip, copied, err = w.Repo.Copy(ctx, tip, entries[done:])
		done += copied
		if !isConflict(err) {
			return tip, done, err
		}
		asMade, ok := w.asMade(ctx, commits[done])
		if !ok {
			return tip, done, err
		}
		next, failed := w.Repo.CopyAs(ctx, tip, entries[done], asMade.From, asMade.Work)
		if failed != nil {
			return tip, done, err
		}
		tip = next
	}
}

// asMade returns the change that a commit was merged from, unless the user has amended it.
// That change was made without the tasks that happened to merge first, so it leans on fewer lines.
func (w *Work) asMade(ctx context.Context, commit Commit) (orchestrator.Change, bool) {
	if commit.Task == "" {
		return orchestrator.Change{}, false
	}
	for _, change := range w.past.tasks[commit.Task].merged {
		again, err := w.merge(ctx, commit.Parent, change)
		if err != nil {
			continue
		}
		differing, err := w.Repo.Changed(ctx, again, commit.Commit)
		if err == nil && len(differing) == 0 {
			return change, true
		}
	}
	return orchestrator.Change{}, false
}
