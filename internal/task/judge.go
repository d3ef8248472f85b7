package task

import (
	"context"
	"slices"
	"sync"
	"time"

	"dsr/internal/gate"
	"dsr/internal/workspace"
	"dsr/orchestrator"
	"dsr/tiers"
)

// prepareAfter gives the agent's first request a head start on the gates.
const prepareAfter = 20 * time.Millisecond

// newWork returns the round's work, as the gates see it.
func (r *round) newWork(change workspace.Change) gate.Work {
	past := r.past()
	scored := r.settings.Config.Table().Tier(past.Routing.Score)
	lowered := r.task.Start == orchestrator.Cheapest && r.task.Tier == "" &&
		slices.Index(tiers.All, r.rung.Tier) < slices.Index(tiers.All, scored)
	return gate.Work{
		Task: r.task, Site: r.site, Change: change, Round: r,
		ExpectsChange: r.expectsChange(), Before: r.workBeforeFollowUp(), NoChange: past.NoChange,
		Lowered: lowered, Vetoed: past.Vetoed, Meant: past.Meant,
	}
}

// prepareGates has gates do what they can while the agent works. The caller must stop them.
func (r *round) prepareGates(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	work := r.newWork(workspace.Change{})
	var preparing sync.WaitGroup
	preparing.Add(1)
	timer := time.AfterFunc(prepareAfter, func() {
		defer preparing.Done()
		for _, g := range r.runner.Gates {
			if preparer, ok := g.(gate.Preparer); ok {
				preparer.Prepare(ctx, work)
			}
		}
	})
	return func() {
		cancel()
		if !timer.Stop() {
			preparing.Wait()
		}
	}
}

// judge puts work through each gate until one refuses it, and puts what they found in the outcome.
func (r *round) judge(ctx context.Context, work *gate.Work) (err error) {
	for _, g := range r.runner.Gates {
		err = g.Judge(ctx, work)
		if err != nil {
			break
		}
	}
	r.report(work.Change)
	r.outcome.Findings, r.outcome.Verified = work.Findings, err == nil && work.Verified()
	if earlier := r.beforeFollowUp(); err == nil && earlier != nil && work.Idle() {
		r.outcome.Findings, r.outcome.Verified = earlier.Findings, earlier.Verified // the work is still that one
	}
	return err
}

// beforeFollowUp returns the outcome with which the task last passed, if this round serves a follow-up to it.
func (r *round) beforeFollowUp() *orchestrator.Outcome {
	past := r.past()
	if len(past.FollowUps) == 0 || r.step.Mends != nil {
		return nil
	}
	return past.Passed
}

func (r *round) workBeforeFollowUp() string {
	if earlier := r.beforeFollowUp(); earlier != nil {
		return earlier.Work
	}
	return ""
}
