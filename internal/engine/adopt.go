package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/orchestrator"
)

// taskTrailer names, in a commit's message, the task that made it.
const taskTrailer = "Dsr-Task"

// Branch is the result of another run: its commits since From.
type Branch struct{ Name, From string }

// Adopt returns each task's commits on the branches, for [Request.Commits]. It has
// a task need the earlier ones of its branch that changed the same files, as it
// may build on their lines.
func (e *Engine) Adopt(ctx context.Context, tasks []orchestrator.Task, branches []Branch) (map[string][]git.Entry, error) {
	if e.repo == nil {
		return nil, fmt.Errorf("%s: %w", e.opts.Dir, git.ErrNoRepo)
	}
	byID := map[string]*orchestrator.Task{}
	for i, task := range tasks {
		byID[task.ID] = &tasks[i]
	}
	commits := map[string][]git.Entry{}
	for _, branch := range branches {
		log, err := e.repo.History(ctx, branch.Name, branch.From, taskTrailer)
		if err != nil {
			return nil, err
		}
		lastToChange := map[string]string{}
		for _, entry := range log {
			task := byID[entry.Trailer]
			if task == nil {
				return nil, fault.Errorf("commit %.12s on %s is not of a task in this file", entry.Commit, branch.Name).
					WithHint("give the task file that the shards ran")
			}
			for _, file := range entry.Files {
				if other := lastToChange[file]; other != "" && commits[task.ID] == nil && !slices.Contains(task.Needs, other) {
					task.Needs = append(slices.Clip(task.Needs), other)
				}
				lastToChange[file] = task.ID
			}
			commits[task.ID] = append(commits[task.ID], entry)
		}
	}
	return commits, nil
}

// adopt does a round with a task's commits in place of an agent's work.
func (j *job) adopt(ctx context.Context, step orchestrator.Step, outcome *orchestrator.Outcome) (err error) {
	if step.Action == orchestrator.Redo {
		return j.past.clash
	}
	work := j.orBase(step.From)
	for _, entry := range j.commits[j.task.ID] {
		work, err = j.repo.Merge(ctx, work, entry.Parent, entry.Commit, j.task.ID)
		if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
			return conflictIn(conflict.Files)
		}
		if err != nil {
			return err
		}
	}
	err = j.keep(ctx, step, work, outcome)
	// The task passes only once its check has, on the merged tree.
	outcome.Verified = outcome.Work != "" && j.task.Verify != ""
	return err
}
