package task

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"dsr/internal/gate"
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

	site    workspace.Site
	cell    *sandbox.Cell // for its agents, while they work
	outcome orchestrator.Outcome
	mend    merge.Start

	naming sync.Mutex // held while children are counted and named
}

func (r *Runner) newRound(step orchestrator.Step) *round {
	limits := r.limitsOf(step.Task)
	return &round{runner: r, task: *r.Tasks[step.Task], step: step, limits: limits, settings: limits.settings}
}

// past returns what the task has done up to now.
func (r *round) past() Past { return r.runner.History.Of(r.task.ID) }

func (r *round) run(ctx context.Context) orchestrator.Outcome {
	r.outcome.Ref = r.past().Outcome.Ref
	rung := r.route()
	r.outcome.Rungs = r.past().Rungs()
	r.outcome.Failure = orchestrator.FailureIn(ctx, r.attempt(ctx, rung))
	r.explainMend()
	return r.outcome
}

// attempt is the way of a task from its text to checked work.
func (r *round) attempt(ctx context.Context, rung tiers.Rung) (err error) {
	if err := r.startMend(ctx); err != nil {
		return err
	}
	r.site, err = r.runner.Workspace.Enter(ctx, r.task, r.step)
	if err != nil {
		return err
	}
	agentErr := r.withCell(func() error { return r.converse(ctx, rung) })
	// Whatever went wrong, the work so far is saved.
	change, err := r.site.Collect(context.WithoutCancel(ctx))
	r.report(change)
	if err := cmp.Or(err, agentErr); err != nil {
		return err
	}
	if err := r.judgeMend(ctx, change); err != nil {
		return err
	}
	work := &gate.Work{Task: r.task, Site: r.site, Change: change}
	for _, gate := range r.runner.Gates {
		if err := gate.Judge(ctx, work); err != nil {
			return err
		}
	}
	r.outcome.Verified = work.Verified
	return nil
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
