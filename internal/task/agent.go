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
	task     orchestrator.Task
	rung     tiers.Rung
	settings profile.Settings
	ceiling  profile.Rights
	// alone keeps the agent from starting children.
	alone bool
	// fresh opens a new conversation even if the agent has one.
	fresh bool
	// brief returns the message that opens the agent's round.
	brief func() (worker.Message, error)
	tools []tools.Tool
}

// converse has the task's own agent work until it has an answer of the right shape.
func (r *round) converse(ctx context.Context) error {
	continues := r.step.Action.Continues()
	resumes := r.past().OpenedIn == r.step.Round
	if resumes && r.step.Action == orchestrator.Escalate && r.site.EarlierWork() != workspace.Lost {
		r.leavePatch(ctx) // The brief named it, and it went with the process that was stopped.
	}
	own := r.ownRole(ctx)
	own.fresh = !continues && !resumes || r.site.EarlierWork() == workspace.Lost
	return r.withSession(ctx, own, func(session worker.Session) error { return r.getAnswer(ctx, session) })
}

// ownRole returns the role of the task's own agent, in the conversation that it has.
func (r *round) ownRole(ctx context.Context) role {
	own := role{
		task: r.task, rung: r.rung, settings: r.settings, ceiling: r.settings.Ceiling,
		brief: func() (worker.Message, error) { return r.brief(ctx) },
	}
	if r.expectsChange() {
		own.tools = []tools.Tool{r.noChangeTool()}
	}
	return own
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
	past := r.runner.History.Of(role.task.ID)
	switch {
	case past.Briefed && past.Restarted:
		// This also keeps calls that look unanswered from running again.
		return session.Tell(worker.Note(r.prompt("restarted")))
	case past.Briefed:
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
	agent, err := role.settings.Profile(role.task, past.Routing.Mode, role.ceiling)
	for _, note := range agent.Notes {
		r.runner.WarnOnce(note)
	}
	assignment := worker.Assignment{
		Profile: agent, Rung: role.rung, Site: r.site, Cell: r.cell, Budgets: r.limits.budgets,
		Tools: role.tools,
		Record: func(e orchestrator.Event) {
			e.Task = id
			r.runner.Journal.Record(e)
		},
	}
	if !role.alone {
		assignment.Tools = append(r.childTools(agent, role.rung), role.tools...)
	}
	if !role.fresh {
		assignment.Past = past.Conversation
	}
	return assignment, err
}
