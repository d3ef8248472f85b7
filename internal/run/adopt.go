package run

import (
	"context"
	"errors"
	"slices"

	"dsr/internal/deliver"
	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/internal/merge"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// Branch is the result of another run: its commits since From.
type Branch struct{ Name, From string }

// Adoption is the work of other runs, for a run that only merges it.
type Adoption struct {
	// Commits holds each task's commits, oldest first.
	Commits map[string][]git.Entry
	// Verdicts holds, by task, what the gates made of its work there: Verified and the findings.
	Verdicts map[string]orchestrator.Outcome
	// LeftOut holds the ends of tasks that did not pass there and are not in the plan.
	// They count against the run, so that a part is never taken for the whole.
	LeftOut []orchestrator.Event
}

// Adopt finds each task's commits on the branches. It changes the tasks' needs to the order of
// those commits: a task may build on the lines of an earlier one, and can't on a later one.
func (r *Runner) Adopt(ctx context.Context, tasks []orchestrator.Task, branches []Branch) (*Adoption, error) {
	repo, err := git.Find(r.opts.Dir)
	if err != nil {
		return nil, fault.Errorf("%s: %w", r.opts.Dir, err)
	}
	defer repo.Close()
	byID := tasksByID(orchestrator.Plan{Tasks: tasks})
	adoption, order := &Adoption{Commits: map[string][]git.Entry{}}, map[string]int{}
	for _, branch := range branches {
		log, err := repo.History(ctx, branch.Name, branch.From, deliver.TaskTrailer)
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
			if order[task.ID] == 0 {
				order[task.ID] = len(order) + 1
				needEarlier(task, entry.Files, lastToChange)
			}
			for _, file := range entry.Files {
				lastToChange[file] = task.ID
			}
			adoption.Commits[task.ID] = append(adoption.Commits[task.ID], entry)
		}
	}
	dropLaterNeeds(byID, order)
	return adoption, nil
}

// needEarlier has a task need those that last changed its files.
func needEarlier(task *orchestrator.Task, files []string, lastToChange map[string]string) {
	for _, file := range files {
		other := lastToChange[file]
		if other != "" && !slices.Contains(task.Needs, other) {
			task.Needs = append(slices.Clip(task.Needs), other)
		}
	}
}

// dropLaterNeeds frees each task of needs whose first commit came after its own, as a follow-up's can.
// order numbers the tasks that have commits by their first.
func dropLaterNeeds(tasks map[string]*orchestrator.Task, order map[string]int) {
	inherited := map[string]int{}
	// A task without commits stands where the last of its needs does.
	var place func(id string) int
	place = func(id string) int {
		if at, known := inherited[id]; known || order[id] > 0 {
			return max(at, order[id])
		}
		inherited[id] = 0
		for _, need := range tasks[id].Needs {
			inherited[id] = max(inherited[id], place(need))
		}
		return inherited[id]
	}
	for id, at := range order {
		tasks[id].Needs = slices.DeleteFunc(slices.Clone(tasks[id].Needs), func(need string) bool {
			return place(need) > at
		})
	}
}

// work does a round with a task's commits in place of an agent's work.
func (a *Adoption) work(ctx context.Context, p *parts, step orchestrator.Step) orchestrator.Outcome {
	if step.Mends != nil || step.Action == orchestrator.Redo {
		past := p.history.Of(step.Task)
		return orchestrator.Outcome{Failure: past.Clash, Ref: past.Outcome.Ref}
	}
	change, err := a.replay(ctx, p, step)
	// The task passes only once its check has, on the merged tree.
	outcome := a.Verdicts[step.Task]
	outcome.Failure = orchestrator.FailureIn(ctx, err)
	outcome.Work, outcome.Files, outcome.Ref = change.Work, change.Files, change.Ref
	return outcome
}

// replay puts a task's commits on the start of its step.
func (a *Adoption) replay(ctx context.Context, p *parts, step orchestrator.Step) (workspace.Change, error) {
	work := p.base.Resolve(step.From)
	for _, entry := range a.Commits[step.Task] {
		next, err := p.changes.Repo.Merge(ctx, work, entry.Parent, entry.Commit, step.Task)
		if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
			return workspace.Change{}, merge.Conflict(conflict.Files)
		}
		if err != nil {
			return workspace.Change{}, err
		}
		work = next
	}
	return p.changes.Keep(ctx, step, work)
}

func (a *Adoption) recordLeftOut(journal *journal.Writer, finished *orchestrator.Event) {
	for _, done := range a.LeftOut {
		journal.Record(done)
		fail(finished, done.Failure.Cause.ExitCode())
	}
}
