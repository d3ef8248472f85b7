package report

import (
	"context"
	"errors"
	"fmt"

	"dsr/internal/git"
)

// Files returns a task's changes file by file. A child has none of its own: they are among its task's.
func (d *Diffs) Files(ctx context.Context, task *Task) ([]git.FileDiff, error) {
	switch {
	case len(task.Files) == 0:
		return nil, nil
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
