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
	files, err := d.Files(ctx, task)
	return git.JoinDiffs(files), err
}

// Files returns a task's changes file by file.
func (d *Diffs) Files(ctx context.Context, task *Task) ([]git.FileDiff, error) {
	switch {
	case len(task.Files) == 0:
		return nil, nil
	case strings.Contains(task.ID, "/") && task.Candidate == 0:
		return nil, errors.New("a child's changes are in the diff of its task")
	case task.Work == "":
		return nil, errors.New("no diff is kept outside git")
	case d.err != nil:
		return nil, fmt.Errorf("can't read the diff: %w", d.err)
	}
	// Only the task's own files count, since other tasks may have worked in between.
	files, err := d.repo.DiffFiles(ctx, task.From, task.Work, task.Files...)
	if err != nil {
		return nil, fmt.Errorf("can't read the diff: %w", err)
	}
	for i := range files {
		files[i].Patch = d.masker.Mask(files[i].Patch)
	}
	return files, nil
}

// Close removes the scratch files.
func (d *Diffs) Close() error {
	if d.scratch == "" {
		return nil
	}
	return errors.Join(d.repo.Close(), os.RemoveAll(d.scratch))
}
