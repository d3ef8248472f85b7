package engine

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/orchestrator"
)

// Observer is given a run's events, one at a time.
type Observer interface {
	// Replay takes an event from before the run was resumed.
	Replay(orchestrator.Event)
	Observe(orchestrator.Event)
}

// Request says how to run a plan on this machine.
type Request struct {
	Info orchestrator.RunInfo
	// Reuse takes over what passed in earlier batches on the same files.
	Reuse bool
	// Apply brings the merged result into the checkout.
	Apply bool
	// Commits, if set, holds each task's work from [Engine.Adopt], and no agent runs.
	Commits map[string][]git.Entry
	// LeftOut holds the ends of tasks that did not pass elsewhere and are not in the plan.
	// They count against the run, so that a part is never taken for the whole.
	LeftOut []orchestrator.Event
	// Budget, if set, is a cap that the run shares with others, in place of its own.
	Budget *orchestrator.Budget
}

// session is one process's stretch of work on a run.
type session struct {
	*Executor
	Request
	state      *orchestrator.State
	journal    *journal.Writer
	observer   Observer
	stop       context.CancelCauseFunc
	background errgroup.Group // takes the base
	broken     error          // why the journal could not be written
}

// Run runs a valid plan as the new run Info.ID. An error means that nothing was
// started; once it has been, the last event says how it ended.
func (e *Engine) Run(ctx context.Context, plan orchestrator.Plan, request Request, observer Observer) error {
	request.Info.Dir = e.opts.Dir
	store := journal.Store{Dir: e.opts.StateDir}
	run, err := store.Create(request.Info.ID)
	if err != nil {
		return err
	}
	s := &session{Request: request, observer: observer}
	if err = s.start(ctx, e, run, plan); err == nil {
		s.take(e, run, plan)
		err = e.sealPlan(run, plan)
	}
	if err == nil {
		s.journal, err = run.Open(nil)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(run.Dir))
	}
	defer s.journal.Close()
	s.drive(ctx, orchestrator.Event{Kind: orchestrator.KindStarted, Run: &s.Info, Plan: &plan})
	return nil
}

func (s *session) start(ctx context.Context, e *Engine, run journal.Run, plan orchestrator.Plan) error {
	if err := e.Check(plan, s.Info.Budget); err != nil && s.Commits == nil {
		return err
	}
	if err := e.Start(ctx, plan, run); err != nil || plan.Workspace == orchestrator.Shared {
		return err
	}
	return e.checkBranchName(ctx)
}

func (s *session) take(e *Engine, run journal.Run, plan orchestrator.Plan) {
	s.state = orchestrator.NewState(plan)
	s.Executor = e.NewExecutor(run, plan, s.sink)
	s.commits = s.Commits
}

// sink writes an event to the journal, and only then shows it. A run that can't
// record what it does must stop doing it.
func (s *session) sink(e orchestrator.Event) {
	if err := s.journal.Append(e); err != nil && s.broken == nil {
		s.broken = orchestrator.Failf(orchestrator.CauseInternal, "can't write the run's journal: %v", err)
		s.stop(s.broken)
	}
	s.observer.Observe(e)
}

// drive records the opening events, and runs until nothing is left to do.
func (s *session) drive(ctx context.Context, opening ...orchestrator.Event) {
	work, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s.stop = stop
	if s.shared {
		go s.pulse(work)
	}
	for _, e := range opening {
		s.Record(e)
		s.state.Apply(e)
	}
	s.OnWarning(func(text string) { s.Record(orchestrator.Event{Kind: orchestrator.KindWarning, Text: text}) })
	if s.budget = s.Budget; s.budget == nil {
		s.SetBudget(s.Info.Budget)
	}
	if err := s.prepare(work); err != nil {
		stop(orchestrator.AsFailure(err))
	}
	orchestrator.Run(work, s.state, s.Executor, s.opts.Concurrency, s.Record)
	if err := s.background.Wait(); err != nil && work.Err() == nil {
		s.warn(fmt.Sprintf("the checkout has no snapshot, so --resume can't reuse this run: %v", err))
	}
	s.finish(ctx)
}

// finish records the event that closes the run.
func (s *session) finish(ctx context.Context) {
	finished := s.Conclude(ctx, s.state, s.Apply)
	for _, done := range s.LeftOut {
		s.Record(done)
		*finished.ExitCode = max(*finished.ExitCode, done.Failure.Cause.ExitCode())
		if finished.Status == orchestrator.Passed {
			finished.Status = orchestrator.Failed
		}
	}
	if finished.Status == orchestrator.Cancelled {
		var signal interface{ ExitCode() int }
		if errors.As(context.Cause(ctx), &signal) {
			*finished.ExitCode = signal.ExitCode()
		}
	}
	if finished.Failure == nil && s.broken != nil {
		fail(&finished, s.broken)
	}
	s.OnWarning(nil) // this event is the last
	s.Record(finished)
}

func (s *session) prepare(ctx context.Context) error {
	if s.repo != nil && (!s.shared || s.Info.Command == "batch") {
		s.touched.Store(true) // by the time a task starts, the base may be old
		// In place, no request need wait for it: a task's first change does.
		if s.background.Go(func() error { return s.TakeBase(ctx) }); s.shared && !s.Reuse {
			return nil
		}
	}
	if err := s.background.Wait(); err != nil || !s.Reuse {
		return err
	}
	return s.findReusable(journal.Store{Dir: s.opts.StateDir})
}
