package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"dsr/internal/agent"
	"dsr/orchestrator"
	"dsr/tiers"
)

// idleAfter is how long a request takes before the machine counts as waiting for it.
const idleAfter = 30 * time.Millisecond

// job is a task while it is under way in this process.
type job struct {
	*Executor
	task     orchestrator.Task
	past     *memory
	settings settings // as they were when it started
	budgets  []agent.Budget
	timeLeft time.Duration
	site     *site // nil between rounds, unless a repair may follow

	enrolling sync.Mutex // held while children are counted and named
}

func (x *Executor) job(id string) *job {
	settings := x.current()
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.jobs[id] != nil {
		return x.jobs[id]
	}
	j := &job{Executor: x, task: *x.tasks[id], past: x.memories.of(id), settings: settings}
	j.task.Timeout = cmp.Or(j.task.Timeout, settings.Limits.Timeout)
	j.timeLeft = j.task.Timeout
	if j.task.Budget > 0 {
		j.budgets = append(j.budgets, agent.Budget{Budget: orchestrator.NewBudget(j.task.Budget, j.past.spent), Cause: orchestrator.CauseTaskBudget})
	}
	if x.budget != nil {
		j.budgets = append(j.budgets, agent.Budget{Budget: x.budget, Cause: orchestrator.CauseBudget})
	}
	x.jobs[id] = j
	return j
}

func (j *job) emit(e orchestrator.Event) {
	e.Task = j.task.ID
	j.Record(e)
}

// Work implements [orchestrator.Executor].
func (x *Executor) Work(ctx context.Context, step orchestrator.Step) orchestrator.Outcome {
	j := x.job(step.Task)
	limit := orchestrator.Failf(orchestrator.CauseTimeout, "not done within the limit of %v (--timeout)", j.task.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, j.timeLeft, limit)
	defer cancel()
	began := time.Now()
	defer func() { j.timeLeft -= time.Since(began) }()

	outcome := orchestrator.Outcome{Ref: j.past.ref}
	err := j.round(ctx, step, &outcome)
	if err != nil && ctx.Err() != nil {
		err = orchestrator.Interruption(ctx)
	}
	outcome.Failure, outcome.Rungs = orchestrator.AsFailure(err), j.past.foot+len(j.past.routed.Ladder)
	j.explainRedo(&outcome)
	if j.shared && outcome.Work == "" && outcome.Files == nil {
		outcome.Work, outcome.Files = j.past.outcome.Work, j.past.outcome.Files
	}
	if err == nil || suspended(outcome.Failure) {
		j.leave()
	}
	return outcome
}

// explainRedo ties the end of a redo to the clash that called for it.
func (j *job) explainRedo(outcome *orchestrator.Outcome) {
	switch clash := j.past.clash; {
	case !j.past.redone || clash == nil || clash == outcome.Failure:
	case outcome.Failure == nil && outcome.Work == "" && outcome.Ref != "":
		j.emit(orchestrator.Event{Kind: orchestrator.KindWarning, Text: fmt.Sprintf(
			"redone on the merged result, it changed nothing; its first work is kept at %s", outcome.Ref)})
	case outcome.Failure != nil && !suspended(outcome.Failure):
		failure := *outcome.Failure // others may hold the same one
		failure.Message += "\nit had passed alone, and was redone because " + clash.Message
		outcome.Failure = &failure
	}
}

// round is the way of a task: route it, find it a place, let its agent work,
// collect what changed, and check that.
func (j *job) round(ctx context.Context, step orchestrator.Step, outcome *orchestrator.Outcome) error {
	if j.commits != nil {
		return j.adopt(ctx, step, outcome)
	}
	rung := j.route(step)
	if j.reuse(ctx, step, outcome) {
		return nil
	}
	if err := j.enter(ctx, step); err != nil {
		return err
	}
	err := j.converse(ctx, step, rung, outcome)
	// Whatever went wrong, the work so far is saved.
	if err := j.collect(context.WithoutCancel(ctx), step, outcome); err != nil {
		return err
	}
	if err != nil {
		return err
	}
	if err := j.checkProtected(outcome.Files); err != nil {
		return err
	}
	if err := j.verify(ctx, j.task, j.site.cell); err != nil {
		return err
	}
	err = j.export(ctx, step, outcome.Work)
	outcome.Verified = err == nil && j.task.Verify != ""
	return err
}

// route returns the rung for a step, classifying the task first if that is due.
func (j *job) route(step orchestrator.Step) tiers.Rung {
	past, table := j.past, j.settings.Table()
	if past.routed.Kind == "" {
		j.classified(j.settings.route(j.task, j.task.Prompt, table), j.task.ID, j.task.Prompt)
	} else if step.Action == orchestrator.FollowUp && j.settings.Reclassify == "every" && !past.opened() {
		routed := j.settings.route(orchestrator.Task{Pin: j.task.Pin}, past.followUp(), table)
		routed.Mode = past.routed.Mode
		j.classified(routed, j.task.ID, past.followUp())
	}
	rest := past.routed.Ladder[min(step.Rung-past.foot, len(past.routed.Ladder)-1):]
	// A task that is taken up again keeps its tier, on the routes that now serve it.
	if ladder := table.Ladder(rest[0].Tier, j.task.Pin); !slices.EqualFunc(ladder, rest, sameRung) {
		routed := past.routed
		routed.Tier, routed.Ladder, rest = ladder[0].Tier, ladder, ladder
		j.emit(routed)
	}
	return rest[0]
}

func sameRung(a, b tiers.Rung) bool { return a.Tier == b.Tier && slices.Equal(a.Routes, b.Routes) }

func (m *memory) opened() bool { return m.conversation != nil && m.conversation.Opened }

// converse has the task's agent work until it has an answer of the right shape.
func (j *job) converse(ctx context.Context, step orchestrator.Step, rung tiers.Rung, outcome *orchestrator.Outcome) (err error) {
	if j.site.agentCell, err = j.openCell(j.site.tree); err != nil {
		return err
	}
	defer j.closeCell(j.task.ID, j.site.agentCell)
	continues := step.Action == orchestrator.Repair || step.Action == orchestrator.FollowUp
	fresh := j.past.conversation == nil || j.site.lost || !continues && j.past.begunIn != step.Round
	j.site.lost = false
	m, err := j.hire(j.task, j.ceiling(), rung, fresh)
	if err != nil {
		return err
	}
	if !j.past.opened() {
		if step.Action == orchestrator.FollowUp && j.followUpMode != "" {
			m.override(j.followUpMode)
		}
		brief, err := j.brief(ctx, step, m)
		if err != nil {
			return err
		}
		m.Tell(brief)
	}
	// A run's first tasks move in step, and would all set up their cells at once.
	if m.rights.allows("bash") && !m.rights.readOnly && j.begun.Add(1) <= int64(j.opts.Concurrency) {
		defer time.AfterFunc(idleAfter, j.site.agentCell.Warm).Stop()
	}
	if outcome.Answer, err = m.Run(ctx); err != nil {
		return err
	}
	return j.fitAnswer(ctx, m, outcome)
}
