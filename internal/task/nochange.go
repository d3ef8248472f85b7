package task

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"dsr/internal/profile"
	"dsr/internal/text"
	"dsr/internal/toolchain"
	"dsr/internal/toolname"
	"dsr/internal/tools"
	"dsr/internal/worker"
	"dsr/orchestrator"
)

// expectsChange reports whether the round is there to change files. Once a task has
// passed, that is up to the words of its follow-up.
func (r *round) expectsChange() bool {
	switch {
	case r.step.Mends != nil:
		return r.step.Mends.Work != ""
	case r.beforeFollowUp() == nil:
		return r.task.Expect == orchestrator.ExpectChange
	}
	mayChange := r.task.Expect == orchestrator.ExpectChange || r.task.ExpectGuessed && r.task.Schema == nil
	return mayChange && profile.OrdersChange(r.past().lastFollowUp())
}

// deservesReminder reports whether the agent's work was refused only because it made no change
// and gave no reason, and it has not been told so before.
func (r *round) deservesReminder(verdict error) bool {
	failure, past := orchestrator.AsFailure(verdict), r.past()
	return failure != nil && failure.Cause == orchestrator.CauseNoChange && past.NoChange == "" && !past.Reminded
}

// remind tells the agent that it has changed nothing, and lets it go on.
func (r *round) remind(ctx context.Context) error {
	return r.withSession(ctx, r.ownRole(ctx), func(session worker.Session) error {
		if err := session.Tell(worker.Note(r.prompt("unchanged"))); err != nil {
			return err
		}
		r.runner.Journal.Record(orchestrator.Event{Kind: orchestrator.KindReminded, Task: r.task.ID})
		return r.getAnswer(ctx, session)
	})
}

// noChangeTool returns the tool by which an agent says that the files are already as the task asks.
func (r *round) noChangeTool() tools.Tool {
	type input struct {
		Reason string `json:"reason"`
	}
	declare := func(ctx context.Context, in input) tools.Result {
		change, err := r.site.Collect(ctx)
		if err != nil {
			return tools.Result{Err: err}
		}
		changed := slices.DeleteFunc(slices.Clone(change.Files), func(file string) bool {
			return toolchain.ByProduct(file) != ""
		})
		asBefore := change.Work != "" && change.Work == r.workBeforeFollowUp()
		if len(changed) > 0 && !asBefore {
			return tools.Failf("%s: these files have changed: %s. Finish the work, or put them back first.",
				toolname.NoChange, text.List(changed))
		}
		reason := cmp.Or(strings.TrimSpace(in.Reason), "no reason given")
		r.runner.Journal.Record(orchestrator.Event{Kind: orchestrator.KindNoChange, Task: r.task.ID, Text: reason})
		return tools.Result{Text: "Recorded.", Final: true, Answer: cmp.Or(r.past().lastAnswer(), reason)}
	}
	tool := tools.New(toolname.NoChange, "End the task, if the files are already as it asks. Say how you know.", declare)
	tool.ReadOnly = true
	return tool
}

// lastAnswer returns what the agent last gave as its answer in the round under way or, failing that, last said.
func (p Past) lastAnswer() (said string) {
	for _, e := range slices.Backward(p.Conversation) {
		if e.Kind == orchestrator.KindStep {
			break
		}
		if e.Message == nil || e.Message.Role != orchestrator.Assistant {
			continue
		}
		if len(e.Message.Calls) == 0 && e.Message.Text != "" {
			return e.Message.Text
		}
		said = cmp.Or(said, e.Message.Text)
	}
	return said
}
