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

// Pace bounds what [State.Feed] may start.
type Pace struct {
	// Tasks is how many tasks may work at once.
	Tasks int
	// HoldMerge keeps back a merge that is due, until a later call.
	HoldMerge bool
}

// Feed gives the state some news, and act each decision that follows, once it is applied.
// Every driver of a run goes through Feed, so equal news gives equal decisions everywhere.
// It reports whether it held back a merge.
func (s *State) Feed(pace Pace, act func(Event), news ...Event) (held bool) {
	for _, e := range news {
		s.Apply(e)
	}
	for {
		decision, ok := s.Next(pace.Tasks)
		if !ok {
			return false
		}
		if decision.Kind == KindMerge && pace.HoldMerge {
			return true
		}
		s.Apply(decision)
		act(decision)
	}
}

// Run drives state until the run is over, with at most limit tasks working at
// once. It gives each event to record before it acts on it.
//
// When ctx ends, Run stops the work and records how each task was left, so that
// the run can be resumed. A [*Failure] as the context's cause says why.
func Run(ctx context.Context, state *State, executor Executor, limit int, record func(Event)) {
	work, stopWork := context.WithCancelCause(ctx)
	defer stopWork(nil)
	var steps errgroup.Group
	results, underWay := make(chan Event), 0
	act := func(decision Event) {
		record(decision)
		if decision.Kind == KindDone {
			return
		}
		underWay++
		steps.Go(func() error {
			if decision.Kind == KindMerge {
				results <- Event{Kind: KindMerged, Merged: new(executor.Merge(ctx, *decision.Merge))}
			} else {
				results <- Event{Kind: KindOutcome, Task: decision.Task, Outcome: new(executor.Work(work, *decision.Step))}
			}
			return nil
		})
	}
	var news []Event
	for {
		if ctx.Err() != nil && !abandons(state.Stopped()) {
			news = append(news, Event{Kind: KindStopped, Failure: Interruption(ctx)})
		}
		for _, e := range news {
			record(e)
		}
		state.Feed(Pace{Tasks: limit}, act, news...)
		if stop := state.Stopped(); stop != nil && stop.Cause != CauseBudget {
			stopWork(stop)
		}
		if underWay == 0 {
			_ = steps.Wait() // steps report through results, never by error
			return
		}
		news = []Event{<-results}
		underWay--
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

// FailureIn returns err as a failure. If ctx has ended, that is why the work failed, whatever err says.
func FailureIn(ctx context.Context, err error) *Failure {
	if err != nil && ctx.Err() != nil {
		return Interruption(ctx)
	}
	return AsFailure(err)
}
