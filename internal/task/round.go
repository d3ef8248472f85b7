package task

import (
	"context"
	"slices"
	"sync"

	"dsr/internal/merge"
	"dsr/internal/profile"
	"dsr/internal/sandbox"
	"dsr/internal/workspace"
	"dsr/orchestrator"
	"dsr/tiers"
)

// round is one step of one task, while it is under way.
type round struct {
	runner   *Runner
	task     orchestrator.Task
	step     orchestrator.Step
	limits   *limits
	settings profile.Settings

	rung    tiers.Rung
	site    workspace.Site
	cell    *sandbox.Cell // for its agents, while they work
	outcome orchestrator.Outcome
	mend    merge.Start

	// heardOfChecks says that an agent that plans has been told of checks that can't run.
	heardOfChecks bool

	naming sync.Mutex // held while children are counted and named
}

func (r *Runner) newRound(step orchestrator.Step) *round {
	limits := r.limitsOf(step.Task)
	return &round{runner: r, task: *r.Tasks[step.Task], step: step, limits: limits, settings: limits.settings}
}

// past returns what the task has done up to now.
func (r *round) past() Past { return r.runner.History.Of(r.task.ID) }

func (r *round) run(ctx context.Context) orchestrator.Outcome {
	if r.step.Action == orchestrator.Choose {
		return r.choose(ctx)
	}
	r.outcome.Ref = r.past().Outcome.Ref
	r.rung = r.route()
	r.outcome.Rungs = r.past().Rungs()
	r.outcome.Failure = orchestrator.FailureIn(ctx, r.attempt(ctx))
	r.explainMend()
	r.stopWithoutRegistry()
	return r.outcome
}

// attempt is the way of a task from its text to work that has passed the gates.
func (r *round) attempt(ctx context.Context) (err error) {
	if err := r.startMend(ctx); err != nil {
		return err
	}
	if err := r.startTrial(ctx); err != nil {
		return err
	}
	r.site, err = r.runner.Workspace.Enter(ctx, r.task, r.step)
	if err != nil {
		return err
	}
	stopPreparing := r.prepareGates(ctx)
	defer stopPreparing()

	err = r.workAndJudge(ctx, r.converse)
	if r.deservesReminder(err) {
		err = r.workAndJudge(ctx, r.remind)
	}
	return err
}

// startTrial gives a trial the project's instructions as they were at its base.
func (r *round) startTrial(ctx context.Context) (err error) {
	if r.task.Trial == nil {
		return nil
	}
	r.settings, err = r.runner.SettingsAt(ctx, r.settings, r.task.Trial.Base)
	return err
}

// workAndJudge lets the agent work, collects what has changed, and puts that through the gates.
func (r *round) workAndJudge(ctx context.Context, letWork func(context.Context) error) error {
	agentErr := r.withCell(func() error { return letWork(ctx) })
	// Whatever went wrong, the work so far is saved.
	change, err := r.site.Collect(context.WithoutCancel(ctx))
	r.report(change)
	if err != nil {
		return err
	}
	work := r.newWork(change)
	// An agent that ran out of turns may have done the work all the same.
	if failure := orchestrator.AsFailure(agentErr); failure != nil {
		if failure.Cause != orchestrator.CauseTurns || r.task.Schema != nil || r.task.Splits {
			return agentErr
		}
		work.Unfinished = failure
	}
	if err := r.judgeMend(ctx, change); err != nil {
		return err
	}
	return r.judge(ctx, &work)
}

// withCell calls work with a cell for agents, and then ends all that they left running.
func (r *round) withCell(work func() error) (err error) {
	r.cell, err = r.site.OpenCell()
	if err != nil {
		return err
	}
	err = work()
	if err := r.cell.Close(); err != nil {
		r.runner.Journal.Warn("", "task %q: %v", r.task.ID, err)
	}
	return err
}

// report puts a change in the outcome.
func (r *round) report(change workspace.Change) {
	r.outcome.Work, r.outcome.Files = change.Work, change.Files
	if len(change.Ignored) > 0 {
		r.outcome.Files = slices.Sorted(slices.Values(slices.Concat(change.Files, change.Ignored)))
	}
	if change.Ref != "" && !r.past().Redone { // the work to point people to is that which passed
		r.outcome.Ref = change.Ref
	}
}
