package deliver

import (
	"context"
	"io"
	"slices"
	"strings"

	"dsr/internal/secret"
	"dsr/orchestrator"
)

// Diff writes the run's work as a patch for git apply.
func (w *Work) Diff(ctx context.Context, out io.Writer) error {
	if w.past.shared() {
		return w.diffInPlace(ctx, out, w.past.spans())
	}
	stack, err := w.Stack(ctx)
	if err != nil {
		return err
	}
	if len(stack.Unpublished) > 0 {
		return w.writePatches(ctx, out, w.resultOf(stack)...)
	}
	return w.Repo.WritePatch(ctx, out, stack.Base, stack.Tip)
}

// TaskDiff is [Work.Diff] for one task. If it failed, was dropped or is a candidate, it is the work that it left.
// Such work may have been refused for holding a secret, so masker goes over the lines that it adds.
func (w *Work) TaskDiff(ctx context.Context, out io.Writer, id string, masker *secret.Masker) error {
	if candidate := w.past.candidates[id]; candidate != nil {
		return w.diffUnmerged(ctx, out, candidate, masker)
	}
	if err := w.CheckTasks(id); err != nil {
		return err
	}
	if w.past.shared() {
		return w.diffInPlace(ctx, out, w.past.taskSpans(id))
	}
	stack, err := w.Stack(ctx)
	if err != nil {
		return err
	}
	task := w.past.tasks[id]
	changes := changesOf(ofTasks(slices.Concat(stack.Commits, stack.Unpublished), []string{id}))
	if len(changes) == 0 {
		changes = task.merged
	}
	if err := w.writePatches(ctx, out, changes...); err != nil {
		return err
	}
	if w.past.state.Passed(id) {
		return nil
	}
	return w.diffUnmerged(ctx, out, task, masker)
}

func (w *Work) diffUnmerged(ctx context.Context, out io.Writer, task *taskPast, masker *secret.Masker) error {
	if task.unmerged.Work == "" {
		return nil
	}
	var patch strings.Builder
	if err := w.writePatches(ctx, &patch, task.unmerged); err != nil {
		return err
	}
	return writeMasked(out, patch.String(), masker)
}

func writeMasked(out io.Writer, patch string, masker *secret.Masker) error {
	var masked strings.Builder
	for line := range strings.Lines(patch) {
		if strings.HasPrefix(line, "+") {
			line = masker.Mask(line)
		}
		masked.WriteString(line)
	}
	_, err := io.WriteString(out, masked.String())
	return err
}

func (w *Work) diffInPlace(ctx context.Context, out io.Writer, groups map[span][]string) error {
	change, err := w.changeOf(ctx, groups)
	if err != nil {
		return err
	}
	return w.writePatches(ctx, out, change)
}

// writePatches writes changes as one patch or, where they don't add up to one, as a patch each.
func (w *Work) writePatches(ctx context.Context, out io.Writer, changes ...orchestrator.Change) error {
	whole, err := w.squash(ctx, changes)
	if err == nil {
		changes = []orchestrator.Change{whole}
	} else if !isConflict(err) {
		return err
	}
	for _, change := range changes {
		if err := w.Repo.WritePatch(ctx, out, change.From, change.Work); err != nil {
			return err
		}
	}
	return nil
}

// squash returns changes, each of which may build on those before, as one.
func (w *Work) squash(ctx context.Context, changes []orchestrator.Change) (whole orchestrator.Change, err error) {
	if len(changes) == 0 {
		return whole, nil
	}
	whole = changes[0]
	whole.Work, err = w.mergeAll(ctx, whole.Work, changes[1:])
	return whole, err
}
