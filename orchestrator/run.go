// Package orchestrator runs a plan of tasks: it schedules them, and decides
// what to repair, escalate and merge.
//
// Start with a [Plan], make its [State], and hand that to [Run] with an
// [Executor] that does the work. The rules live in State alone and are pure, so
// a local run, a resumed run and a workflow on many machines all follow them.
// Everything that happens is an [Event].
package orchestrator

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Run drives state until the run is over, with at most limit tasks working at
// once. It gives each event to record before it acts on it.
//
// When ctx ends, Run stops the work and records how each task was left, so that
// the run can be resumed. A [*Failure] as the context's cause says why.
func Run(ctx context.Context, state *State, executor Executor, limit int, record func(Event)) {
	work, stopWork := context.WithCancelCause(ctx)
	defer stopWork(nil)
	apply := func(e Event) {
		record(e)
		state.Apply(e)
	}
	var steps errgroup.Group
	results, underWay := make(chan Event), 0
	start := func(do func() Event) {
		underWay++
		steps.Go(func() error {
			results <- do()
			return nil
		})
	}
	for {
		if ctx.Err() != nil && !abandons(state.Stopped()) {
			apply(Event{Kind: KindStopped, Failure: Interruption(ctx)})
		}
		e, ok := state.Next(limit)
		if !ok && underWay == 0 {
			_ = steps.Wait() // steps report through results, never by error
			return
		}
		if !ok {
			e = <-results
			underWay--
		}
		apply(e)
		switch stop := state.Stopped(); {
		case e.Kind == KindStep:
			start(func() Event {
				return Event{Kind: KindOutcome, Task: e.Task, Outcome: new(executor.Work(work, *e.Step))}
			})
		case e.Kind == KindMerge:
			start(func() Event { return Event{Kind: KindMerged, Merged: new(executor.Merge(ctx, *e.Merge))} })
		case stop != nil && stop.Cause != CauseBudget:
			stopWork(stop)
		}
	}
}

// Interruption returns why ctx ended: its cause if that is a [*Failure], and
// otherwise one of [CauseInterrupted].
func Interruption(ctx context.Context) *Failure {
	if failure, ok := context.Cause(ctx).(*Failure); ok { //nolint:errorlint // causes are never wrapped
		return failure
	}
	return Failf(CauseInterrupted, "%v", context.Cause(ctx))
}
