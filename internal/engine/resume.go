package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/orchestrator"
	"dsr/scoring"
)

// FollowUp is a further message to a finished task.
type FollowUp struct {
	// Task may be empty in a plan of one.
	Task, Message string
	// Mode, if set, overrides the conversation's.
	Mode scoring.Mode
}

// Resume goes on with a run, after giving a finished task a follow-up if there is
// one. Request.Info.Budget, if set, replaces the run's. amend may change the limits
// of each task. Errors are as for [Engine.Run].
func (e *Engine) Resume(ctx context.Context, run journal.Run, request Request, followUp FollowUp, amend func(*orchestrator.Task), observer Observer) error {
	if err := checkHome(run); err != nil {
		return err
	}
	s := &session{Request: request, observer: observer}
	var failed error
	var budget float64
	var last time.Time
	followedUp := map[string]bool{}
	writer, err := run.Open(func(event orchestrator.Event) {
		if event.Kind == orchestrator.KindStarted {
			s.Info.Budget = cmp.Or(s.Info.Budget, event.Run.Budget)
			failed = s.reopen(ctx, e, run, *event.Plan, amend)
		}
		if s.Executor == nil {
			return
		}
		if event.Run != nil {
			budget = event.Run.Budget
		}
		if event.Kind == orchestrator.KindFollowUp {
			followedUp[event.Task] = true
		}
		last = event.Time
		s.Replay(event)
		s.state.Apply(event)
		observer.Replay(event)
	})
	if err != nil {
		return err
	}
	s.journal = writer
	defer writer.Close()
	if s.Executor == nil {
		return cmp.Or(failed, fmt.Errorf("run %s never started, so there is nothing to resume", run.ID))
	}
	s.Info.Budget, s.killed = cmp.Or(request.Info.Budget, budget), s.deadBy(last)

	edited, err := s.editedSinceKill(ctx, last)
	if err != nil {
		return err
	}
	opening := []orchestrator.Event{{Kind: orchestrator.KindResumed, Run: &s.Info, Files: edited}}
	if followUp.Message != "" {
		id, err := s.followUpTask(followUp)
		if err != nil {
			return err
		}
		followedUp[id], s.followUpMode = true, followUp.Mode
		opening = append([]orchestrator.Event{{Kind: orchestrator.KindFollowUp, Task: id, Text: followUp.Message}}, opening...)
	}
	if err := s.recall(run, followedUp); err != nil {
		return err
	}
	s.drive(ctx, opening...)
	return nil
}

func (s *session) reopen(ctx context.Context, e *Engine, run journal.Run, recorded orchestrator.Plan, amend func(*orchestrator.Task)) error {
	if err := s.start(ctx, e, run, recorded); err != nil {
		return err
	}
	plan, err := e.unsealPlan(run, recorded)
	if err != nil {
		return err
	}
	for i := range plan.Tasks {
		amend(&plan.Tasks[i])
	}
	s.take(e, run, plan)
	return nil
}

func (s *session) followUpTask(followUp FollowUp) (string, error) {
	id := followUp.Task
	if id == "" && len(s.tasks) > 1 {
		return "", fault.Errorf("this run has several tasks").WithHint("name the one that the message is for with --task ID")
	}
	if id == "" {
		for id = range s.tasks {
			break
		}
	}
	switch {
	case s.tasks[id] == nil:
		return "", fault.Errorf("run %s has no task %q", s.run, id).WithHint("dsr show lists its tasks")
	case !s.state.Finished(id):
		return "", fault.Errorf("task %q has not finished", id).WithHint("run dsr resume without --message first")
	}
	return id, s.router.CheckPrompt(followUp.Message)
}

// recall reads back the conversations of tasks that are followed up. They were
// dropped when the tasks first ended, as most are never needed again.
func (s *session) recall(run journal.Run, ids map[string]bool) error {
	if len(ids) == 0 {
		return nil
	}
	recalled := memories{}
	_, err := run.Read(0, func(e orchestrator.Event) {
		if ids[e.Task] && e.Kind != orchestrator.KindDone {
			recalled.of(e.Task).apply(e)
		}
	})
	for id, m := range recalled {
		s.memories[id].conversation, s.memories[id].toolStates = m.conversation, m.toolStates
	}
	return err
}
