package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"dsr/internal/git"
	"dsr/orchestrator"
)

// collect puts what the task has changed so far in the outcome.
func (j *job) collect(ctx context.Context, step orchestrator.Step, outcome *orchestrator.Outcome) error {
	if j.shared {
		return j.collectShared(ctx, outcome)
	}
	from, place := j.orBase(step.From), j.site.place
	all, err := j.site.tree.Snapshot(ctx, from)
	if err != nil {
		return err
	}
	work := all
	if start := cmp.Or(place.Step.Work, from); place.Commit != start {
		if work, err = j.withoutSetup(ctx, start, place.Commit, work); err != nil {
			return err
		}
	}
	if err := j.keep(ctx, step, work, outcome); err != nil {
		return err
	}
	if err := j.keepIgnored(ctx, step, all, outcome.Files); err != nil {
		return err
	}
	j.warnOfPrograms(outcome.Files)
	j.site.unsaved = false
	return nil
}

// warnOfPrograms names the compiled programs among a task's files, such as
// "go build" leaves. They are seldom meant to be committed.
func (j *job) warnOfPrograms(files []string) {
	for _, file := range files {
		if j.site.tree.IsProgram(file) {
			j.warnOnce(fmt.Sprintf("the changes hold the compiled program %s; if it is a leftover, add it to .gitignore", file))
		}
	}
}

// withoutSetup takes what setup made out of some work. A file in which the agent
// went on to edit that stays whole.
func (j *job) withoutSetup(ctx context.Context, start, setUp, work string) (string, error) {
	own, err := j.repo.Merge(ctx, start, setUp, work, j.task.ID)
	edited, ok := errors.AsType[*git.ConflictError](err)
	if !ok {
		return own, err
	}
	rest, err := j.repo.Overlay(ctx, work, work, setUp, edited.Files...)
	if err == nil {
		own, err = j.repo.Merge(ctx, start, setUp, rest, j.task.ID)
	}
	if err != nil { // as when a file has taken a folder's place
		return j.repo.Overlay(ctx, start, setUp, work)
	}
	return j.repo.Overlay(ctx, own, setUp, work, edited.Files...)
}

// keepIgnored saves the files that the file tools wrote and git ignores. They
// can't be merged, and would be lost with the tree.
func (j *job) keepIgnored(ctx context.Context, step orchestrator.Step, work string, files []string) error {
	written := slices.DeleteFunc(j.site.writtenBy(j.task.ID), func(path string) bool { return slices.Contains(files, path) })
	all, err := j.site.tree.Force(ctx, work, written)
	if err != nil || all == work {
		return err
	}
	ignored, err := j.repo.Changed(ctx, work, all)
	if err != nil {
		return err
	}
	ref := git.Ref(j.run, "ignored", j.task.ID, strconv.Itoa(step.Round))
	text := fmt.Sprintf("git ignores %s, so it is not merged; it is kept at %s", list(ignored), ref)
	if j.contracted {
		text = fmt.Sprintf("git ignores %s, so it is not merged; only the transcript has it", list(ignored))
	}
	j.emit(orchestrator.Event{Kind: orchestrator.KindWarning, Text: text})
	return j.keepRef(ctx, ref, all)
}

// keep puts a round's work in the outcome and under a ref of its own.
func (j *job) keep(ctx context.Context, step orchestrator.Step, work string, outcome *orchestrator.Outcome) error {
	files, err := j.repo.Changed(ctx, j.orBase(step.From), work)
	if err != nil || len(files) == 0 {
		return err
	}
	ref := j.workRef(step)
	if err := j.keepRef(ctx, ref, work); err != nil {
		return err
	}
	outcome.Work, outcome.Files = work, files
	if !j.past.redone { // the work to point people to is that which passed
		outcome.Ref = ref
	}
	return nil
}

func (x *Executor) workRef(step orchestrator.Step) string {
	return git.Ref(x.run, "tasks", step.Task, strconv.Itoa(step.Round))
}

func (x *Executor) keepRef(ctx context.Context, ref, commit string) error {
	if x.contracted {
		return nil
	}
	return x.repo.Keep(ctx, ref, commit)
}
