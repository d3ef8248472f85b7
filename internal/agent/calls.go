package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"

	"golang.org/x/sync/errgroup"

	"dsr/internal/text"
	"dsr/internal/toolname"
	"dsr/internal/tools"
	"dsr/orchestrator"
)

// The tools that the loop itself knows.
const (
	GiveUp   = toolname.GiveUp
	Subagent = toolname.Subagent
)

type giveUpInput struct {
	Reason string `json:"reason"`
}

// GiveUpTool returns the tool by which an agent fails its attempt.
var GiveUpTool = sync.OnceValue(func() tools.Tool {
	tool := tools.New(GiveUp, "End the task as failed, when you can't do it. Say what stopped you.",
		func(context.Context, giveUpInput) tools.Result { return tools.Result{Text: "Recorded."} })
	tool.ReadOnly = true
	return tool
})

type callKey struct{}

// CallID returns the id of the call that a tool is running for.
func CallID(ctx context.Context) string {
	id, _ := ctx.Value(callKey{}).(string)
	return id
}

// runCalls answers the next call, and with it those after it that are
// independent: a run of read-only calls, or of calls for children.
func (a *Agent) runCalls(ctx context.Context) error {
	c := a.Conversation
	first := c.unanswered[0]
	group := []tools.Tool{a.Tools.Find(ctx, first.Name)}
	delegates := first.Name == Subagent
	switch {
	case c.progress.lastReply == replyCut:
		a.fail(first, "cut")
		return nil
	case c.endedBy != "":
		a.answer(first, tools.Failf("Not run: %s had ended the work.", c.endedBy))
		return nil
	case c.begun[first.ID] && !group[0].ReadOnly && !delegates:
		a.fail(first, "cut-off")
		return nil
	}
	calls := []orchestrator.Call{first}
	for _, call := range c.unanswered[1:] {
		tool := a.Tools.Find(ctx, call.Name)
		if delegates != (call.Name == Subagent) || !delegates && (!group[0].ReadOnly || !tool.ReadOnly) {
			break
		}
		calls, group = append(calls, call), append(group, tool)
	}
	if !delegates {
		if err := a.Slots.Acquire(ctx, 1); err != nil {
			return err
		}
		defer a.Slots.Release(1)
	}
	return a.runTogether(ctx, calls, group)
}

func (a *Agent) runTogether(ctx context.Context, calls []orchestrator.Call, group []tools.Tool) error {
	results, finished := make([]tools.Result, len(calls)), make([]bool, len(calls))
	var running errgroup.Group
	running.SetLimit(16)
	for i, call := range calls {
		a.Emit(orchestrator.Event{Kind: orchestrator.KindCall, CallID: call.ID, Name: call.Name, Text: summarise(call)})
		running.Go(func() error {
			if ctx.Err() != nil { // as when the call could not be recorded
				return nil
			}
			results[i] = group[i].Run(context.WithValue(ctx, callKey{}, call.ID), json.RawMessage(call.Arguments))
			finished[i] = !results[i].Failed || ctx.Err() == nil
			return results[i].Err
		})
	}
	err := running.Wait()
	for i, call := range calls {
		if !finished[i] || results[i].Err != nil {
			return cmp.Or(err, ctx.Err())
		}
		a.answer(call, results[i])
	}
	return nil
}

func (a *Agent) answer(call orchestrator.Call, result tools.Result) {
	if result.Refusal != "" {
		a.Emit(orchestrator.Event{Kind: orchestrator.KindRefused, Text: result.Refusal})
	}
	event := orchestrator.Event{Kind: orchestrator.KindMessage, Message: &orchestrator.Message{
		Role: orchestrator.Tool, CallID: call.ID, Text: cmp.Or(result.Text, "(no output)"), Failed: result.Failed,
	}}
	if result.Final {
		event.Name, event.Text = call.Name, result.Answer
	}
	a.Emit(event)
}

// fail answers a call with the prompt that says why it was not run.
func (a *Agent) fail(call orchestrator.Call, prompt string) {
	a.answer(call, tools.Failf("%s", a.Prompts.Text(prompt)))
}

// summarise picks the argument that tells a person most about a call.
func summarise(call orchestrator.Call) string {
	var in struct{ Command, Pattern, Path, Query, ID, Mode, Reason string }
	_ = json.Unmarshal([]byte(call.Arguments), &in) // the tool reports bad arguments
	line := cmp.Or(in.Command, in.Pattern, in.Path, in.Query, in.ID, in.Mode, in.Reason)
	return text.Line(line[:min(len(line), 4096)], 400)
}
