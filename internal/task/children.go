package task

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"dsr/internal/agent"
	"dsr/internal/fault"
	"dsr/internal/profile"
	"dsr/internal/text"
	"dsr/internal/toolname"
	"dsr/internal/tools"
	"dsr/internal/worker"
	"dsr/orchestrator"
	"dsr/scoring"
	"dsr/tiers"
)

// childTools returns the tool by which an agent starts children, if it may have any.
func (r *round) childTools(parent profile.Profile, rung tiers.Rung) []tools.Tool {
	limits := r.settings.Config.Limits
	if orchestrator.DepthOf(parent.Task.ID) >= limits.Depth || limits.Children <= 0 {
		return nil
	}
	delegate := func(ctx context.Context, in profile.Delegation) tools.Result {
		return r.delegate(ctx, parent, r.settings.Config.Table().Under(rung.Routes[0]), in)
	}
	return []tools.Tool{tools.New(toolname.Subagent, r.settings.Project.SubagentDescription(), delegate)}
}

// delegate runs children and waits for them all.
func (r *round) delegate(
	ctx context.Context, parent profile.Profile, table tiers.Table, in profile.Delegation,
) tools.Result {
	defaults := orchestrator.Task{MaxTurns: r.task.MaxTurns}
	if parent.Task.Mode == scoring.None { // modes were turned off
		defaults.Mode = scoring.None
	}
	tasks, err := r.settings.Delegate(in, orchestrator.Task{}, defaults)
	if err != nil {
		return tools.Failf("subagent: %s", fault.Text(err))
	}
	if err := r.nameChildren(parent.Task.ID, agent.CallID(ctx), tasks, table); err != nil {
		return tools.Result{Text: err.Error(), Failed: true, Refusal: err.Error()}
	}
	outcomes := make([]orchestrator.Outcome, len(tasks))
	var children errgroup.Group
	for i, task := range tasks {
		tier := r.runner.History.Of(task.ID).Routing.Ladder[0].Tier
		child := role{
			task: task, rung: table.Rung(tier, task.Pin), settings: r.settings, ceiling: parent.Rights,
			brief: func() (worker.Message, error) { return worker.Message{Words: task.Prompt}, nil },
		}
		children.Go(func() error {
			outcomes[i] = r.runChild(ctx, child, func(session worker.Session) (string, error) { return session.Answer(ctx) })
			return stopsParent(outcomes[i])
		})
	}
	if err := children.Wait(); err != nil {
		return tools.Result{Err: err}
	}
	return gather(outcomes)
}

// nameChildren gives children their ids, and routes those that are new: a call that is
// run again after an interruption takes up the same ones.
func (r *round) nameChildren(parent, call string, tasks []orchestrator.Task, table tiers.Table) error {
	r.naming.Lock()
	defer r.naming.Unlock()
	history := r.runner.History
	known, started := history.ChildrenOf(parent, call), history.Of(parent).Children
	left := r.settings.Config.Limits.Children - r.past().Descendants
	if len(tasks)-len(known) > left {
		return fmt.Errorf("subagent: this task may start %d more children, not %d (limits.children); "+
			"do the rest yourself", max(left, 0), len(tasks))
	}
	for i := range tasks {
		task := &tasks[i]
		if i < len(known) {
			task.ID = known[i]
			continue
		}
		started++
		task.ID = fmt.Sprintf("%s/%d", parent, started)
		routed := r.settings.Classify(*task, table).Event(task.ID)
		routed.Text, routed.CallID, routed.Ladder = task.Prompt, call, routed.Ladder[:1]
		r.recordRouting(routed, task.Prompt)
	}
	return nil
}

// runChild has a child that is routed give its answer, unless it has already.
func (r *round) runChild(
	ctx context.Context, child role, answer func(worker.Session) (string, error),
) orchestrator.Outcome {
	id := child.task.ID
	outcome := r.runner.History.Of(id).Outcome
	if !hasEnded(outcome) {
		outcome = orchestrator.Outcome{Rungs: 1}
		err := r.withSession(ctx, child, func(session worker.Session) (err error) {
			outcome.Answer, err = answer(session)
			return err
		})
		outcome.Files, outcome.Failure = r.site.WrittenBy(id), orchestrator.AsFailure(err)
		r.runner.Journal.Record(orchestrator.Event{Kind: orchestrator.KindOutcome, Task: id, Outcome: new(outcome)})
	}
	done := orchestrator.Event{Kind: orchestrator.KindDone, Task: id, Status: orchestrator.Passed}
	if outcome.Failure != nil {
		done.Status, done.Failure = outcome.Failure.Cause.Status(), outcome.Failure
	}
	r.runner.Journal.Record(done)
	return outcome
}

// hasEnded reports whether the last outcome of an agent is one that it reached, and that stands.
func hasEnded(last orchestrator.Outcome) bool { return last.Rungs > 0 && !last.Suspended() }

// stopsParent returns a child's failure if it is the whole task's, which a
// resumed run then takes up together with the child.
func stopsParent(child orchestrator.Outcome) error {
	if !child.Suspended() {
		return nil
	}
	if cause := child.Failure.Cause; cause == orchestrator.CauseRoute || cause == orchestrator.CauseInternal {
		return nil
	}
	return child.Failure
}

func gather(outcomes []orchestrator.Outcome) (result tools.Result) {
	parts := make([]string, len(outcomes))
	limit := min(2*answerLimit, answersLimit/len(parts))
	for i, outcome := range outcomes {
		parts[i] = fmt.Sprintf("## Task %d\n%s", i+1, text.Clip(outcome.Answer, limit))
		if outcome.Failure != nil {
			parts[i] = fmt.Sprintf("## Task %d FAILED\n%s", i+1, outcome.Failure.Message)
			result.Failed = true
		}
	}
	result.Text = strings.Join(parts, "\n\n")
	return result
}
