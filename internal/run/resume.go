package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"dsr/internal/deliver"
	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/internal/task"
	"dsr/orchestrator"
	"dsr/scoring"
)

// Resumption says how to go on with a run.
type Resumption struct {
	// Info holds the settings from now on. A zero Budget keeps the run's.
	Info orchestrator.RunInfo
	// FollowUps are given to their tasks first.
	FollowUps []FollowUp
	// Mode, if set, overrides that of the conversations that are followed up.
	Mode scoring.Mode
	// Amend, if set, may change the limits of each task.
	Amend func(*orchestrator.Task)

	// Drop names tasks to reject, and Onto a revision to move the branch to. Give at most one, and no
	// follow-up. Nothing else then runs, but for the agents of tasks that conflict or break in a rebase.
	Drop []string
	Onto string
}

// FollowUp is a further message to a finished task.
type FollowUp struct {
	// Task may be empty in a plan of one.
	Task, Message string
	// Feedback names the comments and jobs of a pull request that Message passes on.
	Feedback []orchestrator.Feedback
}

// Resume goes on with a run. Errors are as for [Runner.Run].
func (r *Runner) Resume(ctx context.Context, run journal.Run, how Resumption, observer Observer) error {
	if err := checkNotOnFleet(run); err != nil {
		return err
	}
	var last lastSession
	writer, err := run.Open(last.apply)
	if err != nil {
		return err
	}
	defer writer.Close()
	if last.plan == nil {
		return fmt.Errorf("run %s never started, so there is nothing to resume", run.ID)
	}
	request := Request{Info: how.Info, noAgents: len(how.Drop) > 0, routesUnchecked: how.rebuilds()}
	request.Info.PendingOnly = how.Info.PendingOnly || how.rebuilds()
	request.Info.Imported, request.Info.Boot = last.info.Imported, bootID()
	request.Info.Budget = cmp.Or(how.Info.Budget, last.info.Budget)
	// A resume finishes what was asked. A follow-up asks for something new.
	request.Info.Apply = how.Info.Apply || last.info.Apply && len(how.FollowUps) == 0 && !how.rebuilds()
	services, err := r.startServices(ctx, run, *last.plan, request)
	if err != nil {
		return err
	}
	if err := services.restorePlan(how.Amend); err != nil {
		return errors.Join(err, services.close())
	}
	s := newSession(services, writer, request, observer)
	s.rounds.FollowUpMode = how.Mode
	opening, err := s.reopen(ctx, how, &last)
	if err != nil {
		return errors.Join(err, s.abandon(ctx))
	}
	s.drive(ctx, opening...)
	return nil
}

// abandon frees what a session that never opened holds, such as the trees in which a rebuild was checked.
func (s *session) abandon(ctx context.Context) error {
	return errors.Join(s.layout.workspace().Close(context.WithoutCancel(ctx)), s.services.close())
}

// lastSession is what must be known of a run before its parts can be made.
type lastSession struct {
	plan *orchestrator.Plan
	info orchestrator.RunInfo
	// reopened names the tasks that went on after they were done: with a follow-up, or to merge again.
	reopened []string
	finished bool
}

func (l *lastSession) apply(e orchestrator.Event) {
	l.plan = cmp.Or(l.plan, e.Plan)
	if e.Run != nil {
		l.info, l.finished = *e.Run, false
	}
	l.finished = l.finished || e.Kind == orchestrator.KindFinished
	if e.Kind == orchestrator.KindFollowUp {
		l.reopened = append(l.reopened, e.Task)
	}
	if e.Kind == orchestrator.KindRebuilt {
		for _, change := range e.Rebuild.Pending {
			l.reopened = append(l.reopened, change.Task)
		}
	}
}

// restorePlan puts the secrets back into the plan that the journal holds, and amends its tasks.
func (s *services) restorePlan(amend func(*orchestrator.Task)) error {
	if err := s.unsealPlan(); err != nil || amend == nil {
		return err
	}
	for i := range s.plan.Tasks {
		amend(&s.plan.Tasks[i])
	}
	return s.plan.Validate()
}

// reopen replays the journal, and returns the events that open the new session.
func (s *session) reopen(ctx context.Context, how Resumption, last *lastSession) ([]orchestrator.Event, error) {
	if _, err := s.services.run.Read(0, s.replay); err != nil {
		return nil, err
	}
	err := s.layout.rebuild(ctx, how, func(rebuilt orchestrator.Event) {
		s.decide(rebuilt)
		last.apply(rebuilt)
	})
	if err != nil {
		return nil, err
	}
	var opening []orchestrator.Event
	for _, followUp := range how.FollowUps {
		if followUp.Task == "" && len(s.services.plan.Tasks) == 1 {
			followUp.Task = s.services.plan.Tasks[0].ID
		}
		if err := s.checkFollowUp(followUp.Task, followUp.Message); err != nil {
			return nil, err
		}
		e := orchestrator.Event{
			Kind: orchestrator.KindFollowUp, Task: followUp.Task, Text: followUp.Message, Feedback: followUp.Feedback,
		}
		opening = append(opening, e)
		last.apply(e)
	}
	if err := s.recall(last.reopened); err != nil {
		return nil, err
	}
	edited, err := s.layout.reopen(ctx)
	resumed := orchestrator.Event{Kind: orchestrator.KindResumed, Run: &s.request.Info, Files: edited}
	resumed.Restarted = !last.finished && last.info.Boot != "" && last.info.Boot != s.request.Info.Boot
	return append(opening, resumed), err
}

// recall reads back the conversations of some tasks, which the history dropped when they were done.
func (s *session) recall(ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	keep := map[string]bool{}
	for _, id := range ids {
		keep[id] = true
	}
	var kept task.History
	_, err := s.services.run.Read(0, func(e orchestrator.Event) {
		isCandidate := orchestrator.CandidateNumber(e.Task) > 0 // The winner's conversation becomes its task's.
		if (keep[e.Task] || isCandidate && keep[orchestrator.RootOf(e.Task)]) && e.Kind != orchestrator.KindDone {
			kept.Apply(e)
		}
	})
	for id := range keep {
		s.parts.history.Recall(id, &kept)
	}
	return err
}

func (s *session) checkFollowUp(id, message string) error {
	switch {
	case id == "":
		return fault.Errorf("this run has several tasks").WithHint("name the one that the message is for with --task ID")
	case s.parts.tasks[id] == nil:
		return &deliver.UnknownTaskError{Run: s.services.run.ID, Task: id, Known: slices.Sorted(maps.Keys(s.parts.tasks))}
	case s.state.Dropped(id):
		return fault.Errorf("task %q was dropped", id).WithHint("to have it done another way, start a new run")
	case !s.state.Finished(id):
		return fault.Errorf("task %q has not finished", id).WithHint("run dsr resume without --message first")
	}
	return s.services.router.CheckPrompt(message)
}
