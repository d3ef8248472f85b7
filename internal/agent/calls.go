package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"dsr/internal/text"
	"dsr/internal/toolname"
	"dsr/internal/tools"
	"dsr/internal/tools/correct"
	"dsr/internal/tools/edit"
	"dsr/orchestrator"
)

// maxParallelCalls bounds the calls of one reply that run at once.
const maxParallelCalls = 16

type giveUpInput struct {
	Reason string `json:"reason"`
}

// GiveUpTool returns the tool by which an agent fails its attempt.
var GiveUpTool = sync.OnceValue(func() tools.Tool {
	tool := tools.New(toolname.GiveUp, "End the task as failed, when you can't do it. Say what stopped you.",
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

// toolCall is a model's call, as it was meant.
type toolCall struct {
	id string
	correct.Meant
}

// delegates reports whether the call only waits for other agents. Such a call takes
// no slot, and after an interruption it is run again to take up the same children.
func (c toolCall) delegates() bool { return c.Tool.Name == toolname.Subagent }

func (c toolCall) runsWith(other toolCall) bool {
	return c.delegates() == other.delegates() && (c.delegates() || c.Tool.ReadOnly && other.Tool.ReadOnly)
}

// mendJSON makes a reply's arguments JSON objects where it can, before the reply is recorded.
// Providers take back nothing else, and the model must see the calls that it made.
func (a *Agent) mendJSON(calls []orchestrator.Call) {
	a.notJSON = nil
	for i, call := range calls {
		calls[i].Arguments = correct.JSON(call.Arguments)
		if calls[i].Arguments != call.Arguments {
			a.notJSON = append(a.notJSON, call.ID)
		}
	}
}

func (a *Agent) understand(ctx context.Context, call orchestrator.Call) toolCall {
	meant := correct.Call(call.Name, call.Arguments, correct.Toolbox{
		Find:    func(name string) tools.Tool { return a.Tools.Find(ctx, name) },
		Offered: func() []tools.Tool { return a.Tools.Offer(ctx, false) },
	})
	if slices.Contains(a.notJSON, call.ID) && !slices.Contains(meant.Slips, correct.SlipJSON) {
		meant.Slips = append(meant.Slips, correct.SlipJSON)
	}
	return toolCall{call.ID, meant}
}

// runCalls answers the next call, and with it those after it that are
// independent: a run of read-only calls, or of calls for children.
func (a *Agent) runCalls(ctx context.Context) error {
	c := a.Conversation
	next := c.unanswered[0]
	switch {
	case c.progress.lastReply == replyCut:
		a.fail(next.ID, "cut")
		return nil
	case c.endedBy != "":
		a.answer(toolCall{id: next.ID}, tools.Failf("Not run: %s had ended the work.", c.endedBy))
		return nil
	}
	first := a.understand(ctx, next)
	if c.call(first.id) != nil && !first.Tool.ReadOnly && !first.delegates() {
		a.fail(first.id, "cut-off")
		return nil
	}
	group := []toolCall{first}
	for _, later := range c.unanswered[1:] {
		call := a.understand(ctx, later)
		if !first.runsWith(call) {
			break
		}
		group = append(group, call)
	}
	if !first.delegates() {
		if err := a.Slots.Acquire(ctx, 1); err != nil {
			return err
		}
		defer a.Slots.Release(1)
	}
	return a.runTogether(ctx, group)
}

func (a *Agent) runTogether(ctx context.Context, calls []toolCall) error {
	results, finished := make([]tools.Result, len(calls)), make([]bool, len(calls))
	var running errgroup.Group
	running.SetLimit(maxParallelCalls)
	for i, call := range calls {
		a.Emit(orchestrator.Event{
			Kind: orchestrator.KindCall, CallID: call.id, Name: call.Tool.Name, Text: call.summary(), Corrected: call.Slips,
		})
		running.Go(func() error {
			if ctx.Err() != nil { // as when the call could not be recorded
				return nil
			}
			results[i] = call.Tool.Run(context.WithValue(ctx, callKey{}, call.id), json.RawMessage(call.Arguments))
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

func (a *Agent) answer(call toolCall, result tools.Result) {
	if result.Refusal != "" {
		a.Emit(orchestrator.Event{Kind: orchestrator.KindRefused, Name: result.Refused, Text: result.Refusal})
	}
	if result.Whole != "" {
		if path, ok := a.save(result.Whole); ok {
			result.Text += "\n" + a.Prompts.Text("kept", "file", path)
		}
	}
	event := orchestrator.Event{Kind: orchestrator.KindMessage, Message: &orchestrator.Message{
		Role: orchestrator.Tool, CallID: call.id, Text: cmp.Or(result.Text, "(no output)"), Failed: result.Failed,
	}}
	if result.Final {
		event.Name, event.Text = call.Tool.Name, result.Answer
	}
	a.Emit(event)
}

// fail answers a call with the prompt that says why it was not run.
func (a *Agent) fail(callID, prompt string) {
	a.answer(toolCall{id: callID}, tools.Failf("%s", a.Prompts.Text(prompt)))
}

// summary picks the argument that tells a person most about a call.
func (c toolCall) summary() string {
	var in struct{ Command, Pattern, Path, Query, ID, Mode, Reason, Title, Input string }
	_ = json.Unmarshal([]byte(c.Arguments), &in) // The tool reports bad arguments.
	line := cmp.Or(in.Command, in.Pattern, in.Path, in.Query, in.ID, in.Mode, in.Reason, in.Title)
	if c.Tool.Name == toolname.ApplyPatch {
		line = strings.Join(patchedFiles(in.Input), ", ")
	}
	return text.Line(line[:min(len(line), 4096)], 400)
}

func patchedFiles(patch string) (files []string) {
	sections, _ := edit.ParsePatch(patch) // The tool reports a bad patch.
	for _, section := range sections {
		files = append(files, cmp.Or(section.MoveTo, section.Path))
	}
	return files
}
