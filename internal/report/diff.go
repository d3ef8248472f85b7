package report

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"dsr/internal/git"
	"dsr/internal/secret"
)

// Diffs reads tasks' changes from the repository that their run worked in. It is
// safe for concurrent use.
type Diffs struct {
	repo    *git.Repo
	scratch string
	err     error
	masker  *secret.Masker
}

// OpenDiffs returns the diffs of a run, which the caller must close. Files, unlike
// events, may still hold secrets, so each diff goes through masker.
func OpenDiffs(result *Result, masker *secret.Masker) *Diffs {
	d := &Diffs{masker: masker}
	d.repo, d.err = git.Find(result.Dir)
	if d.err != nil {
		return d
	}
	// The run's own git directory is for one process, and the run may be live.
	d.scratch, d.err = os.MkdirTemp("", "dsr-diff")
	if d.err == nil {
		d.repo.Pin(d.scratch)
	}
	return d
}

// Of returns a task's changes as a patch, or "" if it has none.
func (d *Diffs) Of(ctx context.Context, task *Task) (string, error) {
	switch {
	case len(task.Files) == 0:
		return "", nil
	case strings.Contains(task.ID, "/") && task.Candidate == 0:
		return "", errors.New("a child's changes are in the diff of its task")
	case task.Work == "":
		return "", errors.New("no diff is kept outside git")
	}
	patch, err := "", d.err
	if err == nil {
		// Only the task's own files count, since other tasks may have worked in between.
		patch, err = d.repo.Diff(ctx, task.From, task.Work, task.Files...)
	}
	if err != nil {
		return "", fmt.Errorf("can't read the diff: %w", err)
	}
	return d.masker.Mask(patch), nil
}

// Close removes the scratch files.
func (d *Diffs) Close() error {
	if d.scratch == "" {
		return nil
	}
	return errors.Join(d.repo.Close(), os.RemoveAll(d.scratch))
}
