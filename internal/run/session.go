package run

import (
	"context"
	"errors"

	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/internal/merge"
	"dsr/internal/reuse"
	"dsr/internal/task"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// session is one process's stretch of work on a run. It implements [orchestrator.Executor].
type session struct {
	request  Request
	services *services
	journal  *journal.Writer
	observer Observer
	state    *orchestrator.State

	parts  *parts
	layout layout
	rounds *task.Runner
	cache  *reuse.Cache
	merger *merge.Merger
}

// layout is all that differs between a run in place, one in trees and an evaluation.
type layout interface {
	workspace() workspace.Workspace
	// apply takes in an event of the run.
	apply(orchestrator.Event)
	// rebuild brings the merged result of a run that is resumed up to date with what the user did and asks.
	rebuild(ctx context.Context, how Resumption, record func(orchestrator.Event)) error
	// reopen readies a run that is resumed, and lists the files that were edited after a kill.
	reopen(context.Context) ([]string, error)
	// begin readies the base. It need not wait for it, unless the run reuses results.
	begin(context.Context) error
	// conclude delivers the run's work, and fills in the event that closes it. When ctx has
	// ended it still delivers, and only skips its last checks.
	conclude(ctx context.Context, state *orchestrator.State, finished *orchestrator.Event) error
}

func newSession(services *services, writer *journal.Writer, request Request, observer Observer) *session {
	plan := services.plan
	s := &session{
		request: request, services: services, journal: writer, observer: observer, state: orchestrator.NewState(plan),
		parts: services.newParts(writer, tasksByID(plan)),
	}
	switch {
	case plan.Evaluation != nil:
		s.layout = newInTrials(s.parts)
	case plan.Workspace == orchestrator.Shared:
		s.layout = newInPlace(s.parts, &s.request)
	default:
		s.layout = newInTrees(s.parts, &s.request)
	}
	s.rounds = s.parts.newRounds(s.layout.workspace(), unwrapped)
	s.merger = s.parts.newMerger()
	s.cache = &reuse.Cache{
		Run: services.run, Rounds: s.rounds, Changes: s.parts.changes, Checker: s.parts.checker,
		Workspace: plan.Workspace, Reusable: request.Info.Reusable,
	}
	writer.Fold, writer.Show = s.fold, observer.Observe
	return s
}

// fold gives an event to each part that goes by the run's past.
func (s *session) fold(e orchestrator.Event) {
	s.parts.apply(e)
	s.layout.apply(e)
	s.cache.Apply(e)
}

// replay takes in an event that the journal already holds.
func (s *session) replay(e orchestrator.Event) {
	s.fold(e)
	s.state.Apply(e)
	s.observer.Replay(e)
}

// drive records the opening events, and runs until nothing is left to do.
func (s *session) drive(ctx context.Context, opening ...orchestrator.Event) {
	work, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s.journal.Broken = stop // a run that can't record what it does must stop doing it
	for _, e := range opening {
		s.decide(e)
	}
	for _, spent := range s.parts.history.CutOff() {
		s.journal.Record(spent)
	}
	s.recordWarnings()
	if err := s.prepare(work); err != nil {
		stop(orchestrator.AsFailure(err))
	}
	orchestrator.Run(work, s.state, s, s.services.runner.opts.Concurrency, s.record)
	s.finish(ctx)
}

// decide records an event that the user's command brings about, and gives it to the state.
func (s *session) decide(e orchestrator.Event) {
	s.journal.Record(e)
	s.state.Apply(e)
}

func (s *session) recordWarnings() {
	s.services.warnings.sendTo(func(text string) { s.journal.Warn("", "%s", text) })
}

func (s *session) prepare(ctx context.Context) error {
	s.rounds.Budget = s.request.Budget
	if s.rounds.Budget == nil {
		s.rounds.Budget = orchestrator.NewBudget(s.request.Info.Budget, s.parts.history.Spent())
	}
	if err := s.layout.begin(ctx); err != nil || !s.request.Reuse {
		return err
	}
	opts := s.services.runner.opts
	return s.cache.Find(ctx, journal.Store{Dir: opts.StateDir}, opts.Dir, s.request.TaskFile)
}

// record records a decision of the state's, or what came of one.
func (s *session) record(e orchestrator.Event) {
	s.journal.Record(e)
	if e.Kind == orchestrator.KindDone {
		s.rounds.Release(e.Task)
	}
}

// Work implements [orchestrator.Executor].
func (s *session) Work(ctx context.Context, step orchestrator.Step) orchestrator.Outcome {
	if s.request.Adoption != nil {
		return s.request.Adoption.work(ctx, s.parts, step)
	}
	if s.request.noAgents {
		return s.parts.withoutAgent(step)
	}
	outcome := s.cache.Work(ctx, step)
	s.parts.grade(ctx, *s.parts.tasks[step.Task], &outcome)
	return outcome
}

// Merge implements [orchestrator.Executor].
func (s *session) Merge(ctx context.Context, merge orchestrator.Merge) orchestrator.Merged {
	return s.merger.Merge(ctx, merge)
}

// finish delivers the work, stops the services, and records the event that closes the run.
func (s *session) finish(ctx context.Context) {
	status, code := s.state.Result()
	finished := orchestrator.Event{
		Kind: orchestrator.KindFinished, Status: status, ExitCode: &code, Snapshot: s.state.Tip(),
	}
	err := s.layout.conclude(ctx, s.state, &finished)
	if stop := s.state.Stopped(); err == nil && stop != nil && stop.Cause == orchestrator.CauseInternal {
		err = stop
	}
	if err := s.layout.workspace().Close(context.WithoutCancel(ctx)); err != nil {
		s.journal.Warn("", "some worktrees are left; dsr clean removes them: %v", err)
	}
	if err := s.services.close(); err != nil {
		s.journal.Warn("", "%s", fault.Text(err))
	}
	if s.request.Adoption != nil {
		s.request.Adoption.recordLeftOut(s.journal, &finished)
	}
	if err == nil {
		err = s.journal.Err()
	}
	if err != nil {
		finished.Failure = orchestrator.AsFailure(err)
		fail(&finished, orchestrator.ExitFailed)
	}
	var signal interface{ ExitCode() int }
	if finished.Status == orchestrator.Cancelled && errors.As(context.Cause(ctx), &signal) {
		*finished.ExitCode = signal.ExitCode()
	}
	s.services.warnings.hold() // this event is the last
	s.journal.Record(finished)
}

// fail makes sure that a run does not count as passed, and exits with at least a code.
func fail(finished *orchestrator.Event, code int) {
	*finished.ExitCode = max(*finished.ExitCode, code)
	if finished.Status == orchestrator.Passed {
		finished.Status = orchestrator.Failed
	}
}
