package eval

import (
	"context"
	"fmt"

	"dsr/internal/git"
	"dsr/orchestrator"
	"dsr/tiers"
)

// Route is one to measure.
type Route struct {
	// Name is the route as the user wrote it.
	Name string
	// Pin is the route in full, so that it is the same on every tier.
	Pin tiers.Route
}

// Design says how the tasks of a benchmark are run.
type Design struct {
	Routes []Route
	// Task holds what every trial has in common, such as its check and its limits.
	Task orchestrator.Task
	// Score returns the tier that a prompt scores.
	Score func(prompt string) tiers.Tier
}

// Plan returns a trial of each task on each route. The trials of one task are
// together, so a run that stops early has still compared the routes on some tasks.
func (b *Benchmark) Plan(ctx context.Context, repo *git.Repo, design Design) (orchestrator.Plan, error) {
	origin, err := b.origin(ctx, repo)
	if err != nil {
		return orchestrator.Plan{}, err
	}
	plan := orchestrator.Plan{Workspace: orchestrator.Worktree, Evaluation: &orchestrator.Evaluation{Origin: origin}}
	for _, task := range b.Tasks {
		scored := design.Score(task.Text)
		for i, route := range design.Routes {
			trial := design.Task
			trial.ID, trial.Prompt = fmt.Sprintf("%s-%d", task.ID, i+1), task.Text
			trial.Pin, trial.Escalate = route.Pin, false
			trial.Trial = &orchestrator.Trial{
				Base:   task.Parent,
				Commit: task.Commit,
				Grader: task.Grader,
				Scored: scored,
				Task:   task.ID,
				Route:  route.Name,
			}
			plan.Tasks = append(plan.Tasks, trial)
		}
	}
	return plan, nil
}

// origin returns the latest commit that is in the past of every task, or "" if there is none.
func (b *Benchmark) origin(ctx context.Context, repo *git.Repo) (string, error) {
	origin := b.Tasks[0].Parent
	for _, task := range b.Tasks[1:] {
		var err error
		origin, err = repo.MergeBase(ctx, origin, task.Parent)
		if err != nil {
			return "", err
		}
	}
	return origin, nil
}
