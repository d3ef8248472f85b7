package deliver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dsr/internal/backup"
	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/orchestrator"
)

// inPlace is what the events of a run in a shared workspace say that it did to each file.
type inPlace struct {
	before map[string]start // by task
	files  map[string]touch
	// outcomes holds each task's last round that left changes.
	outcomes map[string]orchestrator.Outcome
	// gaps are the stretches between sessions, when the user had the files.
	gaps []span
	last string
	// edited holds what the user changed after a kill, which leaves no snapshot to open a gap.
	edited []string
}

// A span is the way from one commit to another.
type span struct{ from, to string }

// start is the snapshot from before a task changed anything, and its place among the others.
type start struct {
	snapshot string
	order    int
}

// touch is a file's way from the first task that changed it to the last.
type touch struct {
	start
	to string
}

func newInPlace() inPlace {
	return inPlace{before: map[string]start{}, files: map[string]touch{}, outcomes: map[string]orchestrator.Outcome{}}
}

func (p *inPlace) apply(e orchestrator.Event, finished bool) {
	switch e.Kind {
	case orchestrator.KindResumed:
		if !finished {
			p.last = ""
		}
		p.edited = append(p.edited, e.Files...)
	case orchestrator.KindBase:
		if p.last != "" {
			p.gaps = append(p.gaps, span{p.last, e.Snapshot})
		}
	case orchestrator.KindWorkspace:
		p.before[e.Task] = start{e.Snapshot, cmp.Or(p.before[e.Task].order, e.Seq)}
	case orchestrator.KindOutcome:
		if e.Outcome.Work != "" {
			p.worked(e.Task, *e.Outcome)
		}
	}
}

func (p *inPlace) worked(task string, outcome orchestrator.Outcome) {
	p.last, p.outcomes[task] = outcome.Work, orchestrator.Outcome{Work: outcome.Work, Files: outcome.Files}
	for _, file := range outcome.Files {
		t, seen := p.files[file]
		if !seen || p.before[task].order < t.order {
			t.start = p.before[task]
		}
		p.files[file] = touch{t.start, outcome.Work}
	}
}

// spans groups the files that the run touched by their way from before it to after it.
func (p *inPlace) spans() map[span][]string {
	groups := map[span][]string{}
	for file, t := range p.files {
		way := span{t.snapshot, t.to}
		groups[way] = append(groups[way], file)
	}
	return groups
}

// taskSpans is [inPlace.spans] for one task.
func (p *inPlace) taskSpans(task string) map[span][]string {
	outcome := p.outcomes[task]
	if len(outcome.Files) == 0 {
		return nil
	}
	return map[span][]string{{p.before[task].snapshot, outcome.Work}: outcome.Files}
}

// changeOf returns a change of just the grouped files, each from the start of its span to the end.
func (w *Work) changeOf(ctx context.Context, groups map[span][]string) (change orchestrator.Change, err error) {
	change.From, change.Work = w.past.origin.Snapshot, w.past.origin.Snapshot
	for way, files := range groups {
		change.From, err = w.Repo.Overlay(ctx, change.From, change.From, way.from, files...)
		if err != nil {
			return change, err
		}
		change.Work, err = w.Repo.Overlay(ctx, change.Work, change.Work, way.to, files...)
		if err != nil {
			return change, err
		}
	}
	return change, nil
}

// commitInPlace returns a commit for each task that passed, one on another from the run's first snapshot.
func (w *Work) commitInPlace(ctx context.Context) (tip string, err error) {
	p := w.past
	ids := slices.DeleteFunc(p.state.Merged(), func(id string) bool {
		return !p.state.Passed(id) || len(p.outcomes[id].Files) == 0
	})
	slices.SortStableFunc(ids, func(a, b string) int { return p.tasks[a].ended.Compare(p.tasks[b].ended) })
	tip = p.origin.Snapshot
	for _, id := range ids {
		task, outcome := p.tasks[id], p.outcomes[id]
		files, err := w.Repo.Overlay(ctx, tip, tip, outcome.Work, outcome.Files...)
		if err != nil {
			return "", err
		}
		if err := w.Repo.CheckFiltered(ctx, tip, files); err != nil {
			return "", err
		}
		message := task.description.whole().Message(w.Run.ID, task.Task)
		tip, err = w.Repo.CommitAt(ctx, tip, files, message, task.ended)
		if err != nil {
			return "", err
		}
	}
	return tip, nil
}

// applyInPlace brings back what [Work.Undo] took out, or brings the run's changes to another clone.
func (w *Work) applyInPlace(ctx context.Context, tasks []string) ([]string, error) {
	groups := []map[span][]string{w.past.spans()}
	if len(tasks) > 0 {
		groups = nil
		slices.SortStableFunc(tasks, func(a, b string) int { return w.past.tasks[a].ended.Compare(w.past.tasks[b].ended) })
		for _, id := range tasks {
			groups = append(groups, w.past.taskSpans(id))
		}
	}
	var changes []orchestrator.Change
	for _, group := range groups {
		change, err := w.changeOf(ctx, group)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	files, err := w.withIgnored(backup.Redo, func() ([]string, error) { return w.applyChanges(ctx, changes) })
	if err == nil && len(files) == 0 {
		return nil, fault.Errorf("run %s worked in place, so its changes are already in the checkout", w.Run.ID).
			WithHint("to apply an earlier batch, name it; dsr runs lists them")
	}
	return files, err
}

// withIgnored has move write the files that snapshots hold, and then takes the same way the ignored
// files that the run changed in place. If the user has edited one of those since, it changes nothing.
func (w *Work) withIgnored(way backup.Direction, move func() ([]string, error)) ([]string, error) {
	ignored, err := backup.Open(w.Run.ID, w.Repo.Root)
	if err != nil {
		return nil, err
	}
	if w.past.info.Imported { // A run of the same id may have worked in another checkout.
		return move()
	}
	if edited := ignored.Edited(way); len(edited) > 0 && w.past.finished {
		return nil, &git.OverwriteError{Files: edited}
	}
	files, err := move()
	if err != nil {
		return files, err
	}
	restored, err := ignored.Restore(way)
	return slices.Compact(slices.Sorted(slices.Values(append(files, restored...)))), err
}

// undoInPlace takes each file from how the last task left it to how the first found it.
// It keeps what it replaces, which may hold an edit that the user saved during a command.
func (w *Work) undoInPlace(ctx context.Context) ([]string, error) {
	p := w.past
	if !p.finished && p.origin.Snapshot != "" {
		return nil, fault.Errorf("run %s was killed, so its changes can't be told from later ones", w.Run.ID).
			WithHint("resume it first, or see git diff %s", p.origin.Snapshot)
	}
	if err := w.checkGaps(ctx); err != nil {
		return nil, err
	}
	groups := p.spans()
	restored, err := w.revertAll(ctx, groups)
	if len(restored) == 0 {
		return nil, err
	}
	var replaced []string
	for way := range groups {
		replaced = append(replaced, way.to)
	}
	return restored, w.keep(context.WithoutCancel(ctx), undoneRefs, replaced...)
}

// checkGaps refuses when the user edited one of the run's files before resuming it.
func (w *Work) checkGaps(ctx context.Context) error {
	edited := slices.Clone(w.past.edited)
	for _, gap := range w.past.gaps {
		files, err := w.Repo.Changed(ctx, gap.from, gap.to)
		if err != nil {
			return err
		}
		edited = append(edited, files...)
	}
	edited = slices.DeleteFunc(edited, func(file string) bool { return w.past.files[file] == touch{} })
	if len(edited) > 0 {
		slices.Sort(edited)
		return &git.OverwriteError{Files: slices.Compact(edited)}
	}
	return nil
}

// revertAll takes back all of the spans or none, and returns the files that it wrote.
func (w *Work) revertAll(ctx context.Context, groups map[span][]string) ([]string, error) {
	reverted := map[span][]string{}
	for way, files := range groups {
		written, err := w.Repo.Apply(ctx, way.to, way.from, files...)
		if err != nil {
			return nil, errors.Join(err, w.putBack(context.WithoutCancel(ctx), reverted))
		}
		if len(written) > 0 {
			reverted[way] = written
		}
	}
	written := slices.Concat(slices.Collect(maps.Values(reverted))...)
	slices.Sort(written)
	return written, nil
}

func (w *Work) putBack(ctx context.Context, reverted map[span][]string) error {
	var failures []error
	for way, files := range reverted {
		if _, err := w.Repo.Apply(ctx, way.from, way.to, files...); err != nil {
			failures = append(failures, fmt.Errorf("%s stay changed: %w", strings.Join(files, ", "), err))
		}
	}
	return errors.Join(failures...)
}
