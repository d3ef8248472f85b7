package task

import (
	"context"
	"errors"

	"dsr/internal/profile"
	"dsr/internal/tools"
	"dsr/internal/worker"
	"dsr/internal/workspace"
	"dsr/orchestrator"
	"dsr/tiers"
)

// role is an agent's part in a round. The task's own agent and its children all start from one.
type role struct {
	task    orchestrator.Task
	rung    tiers.Rung
	ceiling profile.Rights
	// fresh opens a new conversation even if the agent has one.
	fresh bool
	// brief returns the message that opens the agent's round.
	brief func() (worker.Message, error)
	tools []tools.Tool
}

// converse has the task's own agent work until it has an answer of the right shape.
func (r *round) converse(ctx context.Context, rung tiers.Rung) error {
	continues := r.step.Action.Continues()
	resumes := r.past().OpenedIn == r.step.Round
	if resumes && r.step.Action == orchestrator.Escalate && r.site.EarlierWork() != workspace.Lost {
		r.leavePatch(ctx) // The brief named it, and it went with the process that was stopped.
	}
	own := role{
		task: r.task, rung: rung, ceiling: r.settings.Ceiling,
		fresh: !continues && !resumes || r.site.EarlierWork() == workspace.Lost,
		brief: func() (worker.Message, error) { return r.brief(ctx) },
	}
	return r.withSession(ctx, own, func(session worker.Session) error { return r.getAnswer(ctx, session) })
}

// withSession opens an agent's conversation, briefs it unless that is done, and calls use with it.
func (r *round) withSession(ctx context.Context, role role, use func(worker.Session) error) error {
	assignment, err := r.assign(role)
	if err != nil {
		return err
	}
	session, err := r.runner.Worker.Open(ctx, assignment)
	if err != nil {
		return err
	}
	err = r.briefOnce(session, role)
	if err == nil {
		err = use(session)
	}
	return errors.Join(err, session.Close())
}

func (r *round) briefOnce(session worker.Session, role role) error {
	if r.runner.History.Of(role.task.ID).Briefed {
		return nil
	}
	message, err := role.brief()
	if err != nil {
		return err
	}
	return session.Tell(message)
}

func (r *round) assign(role role) (worker.Assignment, error) {
	id := role.task.ID
	past := r.runner.History.Of(id)
	agent, err := r.settings.Profile(role.task, past.Routing.Mode, role.ceiling)
	for _, note := range agent.Notes {
		r.runner.WarnOnce(note)
	}
	assignment := worker.Assignment{
		Profile: agent, Rung: role.rung, Site: r.site, Cell: r.cell, Budgets: r.limits.budgets,
		Tools: append(r.childTools(agent, role.rung), role.tools...),
		Record: func(e orchestrator.Event) {
			e.Task = id
			r.runner.Journal.Record(e)
		},
	}
	if !role.fresh {
		assignment.Past = past.Conversation
	}
	return assignment, err
}
