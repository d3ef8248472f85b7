// Package deliver takes a run's work to where the user wants it: onto a branch, into
// the checkout, or into a file for another clone. It also drops and rebases that work.
//
// Start with [Open], or with [Read] to change nothing. The run's branch as the user
// left it is the truth, and [Work.Stack] reads it.
package deliver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/internal/yamlfile"
	"dsr/orchestrator"
)

// Work is what a run did to files, with the checkout that holds its commits.
type Work struct {
	Run  journal.Run
	Repo *git.Repo

	mu     sync.Mutex // guards past while tasks work
	past   *past
	record func(orchestrator.Event) error
	lock   io.Closer // nil unless the Work opened the journal itself
}

// New returns the work of a run that is under way in this process. Give [Work.Observe]
// every event of the run, those that it gives to record too.
func New(run journal.Run, repo *git.Repo, record func(orchestrator.Event)) *Work {
	return &Work{Run: run, Repo: repo, past: newPast(), record: func(e orchestrator.Event) error {
		record(e)
		return nil
	}}
}

// Observe takes in the run's next event. Only [Work.Message] may be called meanwhile.
func (w *Work) Observe(e orchestrator.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.past.apply(e)
}

// Record adds an event to the run's journal.
func (w *Work) Record(e orchestrator.Event) error { return w.record(e) }

// Open locks a run that is not under way, and returns its work, which the caller must close.
func Open(run journal.Run) (*Work, error) {
	w, err := openJournal(run)
	if err != nil {
		return nil, err
	}
	if err := w.findCheckout(); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Read is [Open] for looking only. It takes no lock, so the run may be under way.
func Read(run journal.Run) (*Work, error) {
	w := &Work{Run: run, past: newPast()}
	w.record = func(orchestrator.Event) error { return fmt.Errorf("run %s is open only for reading", run.ID) }
	if _, err := run.Read(0, w.Observe); err != nil {
		return nil, err
	}
	if err := w.findCheckout(); err != nil {
		return nil, err
	}
	return w, nil
}

func openJournal(run journal.Run) (*Work, error) {
	w := &Work{Run: run, past: newPast()}
	writer, err := run.Open(w.Observe)
	if err != nil {
		return nil, err
	}
	w.lock, writer.Fold = writer, w.Observe
	w.record = func(e orchestrator.Event) error {
		writer.Record(e)
		return writer.Err()
	}
	return w, nil
}

func (w *Work) findCheckout() (err error) {
	if w.past.state == nil {
		return cmp.Or(w.past.invalid, fmt.Errorf("run %s never started", w.Run.ID))
	}
	w.Repo, err = git.Find(w.past.info.Dir)
	if err != nil {
		return fmt.Errorf("run %s worked in %s: %w, so there is no snapshot to go by", w.Run.ID, w.past.info.Dir, err)
	}
	w.Repo.Pin(w.Run.GitDir())
	return nil
}

// Close ends what [Open] or [Read] began.
func (w *Work) Close() (err error) {
	if w.Repo != nil {
		err = w.Repo.Close()
	}
	if w.lock != nil {
		err = errors.Join(err, w.lock.Close())
	}
	return err
}

// Branch returns the name of the run's branch.
func (w *Work) Branch() string { return BranchOf(w.Run.ID) }

// BranchOf returns the name of a run's branch.
func BranchOf(run string) string { return "dsr/" + run }

// Info returns how the run was started.
func (w *Work) Info() orchestrator.RunInfo { return w.past.info }

// Base returns where the run's branch starts.
func (w *Work) Base() orchestrator.Point { return w.past.base }

// BaseEvent returns the event that recorded the checkout as the run found it.
func (w *Work) BaseEvent() orchestrator.Event { return w.past.baseEvent }

// Complete reports whether the run is over, and has nothing left for a resume to do.
func (w *Work) Complete() bool {
	status, _ := w.past.state.Result()
	return w.past.finished && status == orchestrator.Passed
}

// Plan returns the run's plan, with its secrets masked.
func (w *Work) Plan() orchestrator.Plan { return w.past.plan }

// Needs returns all the tasks that a task needs, however indirectly, in the plan's order.
func (w *Work) Needs(id string) []string {
	return slices.DeleteFunc(w.past.state.WithNeeds(id), func(other string) bool { return other == id })
}

// Checked returns those of some tasks that have a check which their work must go on passing.
func (w *Work) Checked(ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !w.past.state.HasCheck(id) })
}

// CheckTasks fails unless each id names a task of the run.
func (w *Work) CheckTasks(ids ...string) error {
	for _, id := range ids {
		if w.past.tasks[id] == nil {
			return &UnknownTaskError{Run: w.Run.ID, Task: id, Known: slices.Sorted(maps.Keys(w.past.tasks))}
		}
	}
	return nil
}

// An UnknownTaskError says that the user named a task that a run lacks.
type UnknownTaskError struct {
	Run, Task string
	// Known holds the tasks that the run has.
	Known []string
}

func (e *UnknownTaskError) Error() string { return fmt.Sprintf("run %s has no task %q", e.Run, e.Task) }

// ErrorHint implements [fault.Hinter].
func (e *UnknownTaskError) ErrorHint() string {
	return cmp.Or(yamlfile.DidYouMean(e.Task, e.Known), "dsr show lists its tasks")
}

// keep puts commits out of the reach of git gc, under refs/dsr/RUN/KIND.
func (w *Work) keep(ctx context.Context, kind string, commits ...string) error {
	refs := map[string]string{}
	for _, commit := range commits {
		if commit != "" {
			refs[git.Ref(w.Run.ID, kind, commit)] = commit
		}
	}
	return w.Repo.KeepAll(ctx, refs)
}
