package workspace

import (
	"context"
	"strconv"

	"dsr/internal/git"
	"dsr/orchestrator"
)

// Keeper keeps commits under refs. [*git.Repo] is one.
type Keeper interface {
	Keep(ctx context.Context, ref, commit string) error
}

// WorkRef names the ref that keeps the work of a step.
func WorkRef(run string, step orchestrator.Step) string {
	return git.Ref(run, "tasks", step.Task, strconv.Itoa(step.Round))
}

// Changes turns commits into the changes of a run's steps.
type Changes struct {
	Run    string
	Repo   *git.Repo
	Base   *Base
	Keeper Keeper
}

// Keep returns what a commit changes since the start of a step, and keeps it under the step's ref.
func (c Changes) Keep(ctx context.Context, step orchestrator.Step, work string) (Change, error) {
	from := c.Base.Resolve(step.From)
	files, err := c.Repo.Changed(ctx, from, work)
	if err != nil || len(files) == 0 {
		return Change{From: from}, err
	}
	ref := WorkRef(c.Run, step)
	if err := c.Keeper.Keep(ctx, ref, work); err != nil {
		return Change{From: from}, err
	}
	return Change{From: from, Work: work, Files: files, Ref: ref}, nil
}
