package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"dsr/internal/toolname"
	"dsr/internal/worker/outside/driver"
)

// client answers an agent's requests, and turns its updates into steps.
type client struct {
	job    driver.Job
	report func(driver.Step)

	mu sync.Mutex
	// live is false while a loaded session replays its past.
	live          bool
	text, thought strings.Builder
	calls         map[sdk.ToolCallId]*call
}

// call is what is known so far of a tool call.
type call struct {
	kind    sdk.ToolKind
	title   string
	input   json.RawMessage
	content []sdk.ToolCallContent
}

func (c *client) handle(_ context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch method {
	case sdk.ClientMethodSessionUpdate:
		var news sdk.SessionNotification
		if json.Unmarshal(params, &news) == nil && c.live {
			c.update(news.Update)
		}
		return nil, nil
	case sdk.ClientMethodSessionRequestPermission:
		var request sdk.RequestPermissionRequest
		if err := json.Unmarshal(params, &request); err != nil {
			return nil, sdk.NewInvalidParams(err.Error())
		}
		return sdk.RequestPermissionResponse{Outcome: c.decide(request)}, nil
	}
	return nil, sdk.NewMethodNotFound(method)
}

func (c *client) begin() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.live = true
}

// flush reports what the agent has said since its last call, and returns the text.
func (c *client) flush() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.flushLocked()
}

func (c *client) flushLocked() string {
	step := driver.Step{Text: c.text.String(), Reasoning: c.thought.String()}
	c.text.Reset()
	c.thought.Reset()
	c.report(step)
	return step.Text
}

func (c *client) update(u sdk.SessionUpdate) {
	switch {
	case u.AgentMessageChunk != nil:
		c.text.WriteString(textOf(u.AgentMessageChunk.Content))
	case u.AgentThoughtChunk != nil:
		c.thought.WriteString(textOf(u.AgentThoughtChunk.Content))
	case u.ToolCall != nil:
		c.flushLocked()
		start := u.ToolCall
		c.calls[start.ToolCallId] = &call{start.Kind, start.Title, start.RawInput, start.Content}
		c.settle(start.ToolCallId, start.Status)
	case u.ToolCallUpdate != nil:
		change := u.ToolCallUpdate
		known := c.call(change.ToolCallId)
		patch(&known.kind, change.Kind)
		patch(&known.title, change.Title)
		patch(&known.input, change.RawInput)
		patch(&known.content, change.Content)
		status, _ := change.Status.Value()
		c.settle(change.ToolCallId, status)
	}
}

func (c *client) call(id sdk.ToolCallId) *call {
	if c.calls[id] == nil {
		c.calls[id] = &call{}
	}
	return c.calls[id]
}

func patch[T any](field *T, change sdk.Patch[T]) {
	if value, ok := change.Value(); ok {
		*field = value
	}
}

// settle reports a call that has ended.
func (c *client) settle(id sdk.ToolCallId, status sdk.ToolCallStatus) {
	if status != sdk.ToolCallStatusCompleted && status != sdk.ToolCallStatusFailed {
		return
	}
	ended := c.calls[id]
	delete(c.calls, id)
	c.report(driver.Step{Own: &driver.OwnCall{
		Name: cmp.Or(toolFor(ended.kind), driver.OtherTool), Arguments: ended.arguments(), Result: ended.result(),
		Failed: status == sdk.ToolCallStatusFailed,
	}})
}

// arguments returns the call's input as an object, with the agent's title for it.
func (c *call) arguments() string {
	var members map[string]json.RawMessage
	if json.Unmarshal(c.input, &members) != nil || members == nil {
		members = map[string]json.RawMessage{}
	}
	members["title"], _ = json.Marshal(c.title) // neither can fail
	object, _ := json.Marshal(members)
	return string(object)
}

func (c *call) result() string {
	var lines []string
	for _, part := range c.content {
		switch {
		case part.Content != nil:
			lines = append(lines, textOf(part.Content.Content))
		case part.Diff != nil:
			lines = append(lines, "changed "+part.Diff.Path)
		}
	}
	return strings.Join(lines, "\n")
}

func textOf(block sdk.ContentBlock) string {
	if block.Text == nil {
		return ""
	}
	return block.Text.Text
}

// toolFor returns the tool of dsr's that does what a kind of call does, or "".
func toolFor(kind sdk.ToolKind) string {
	switch kind {
	case sdk.ToolKindRead:
		return toolname.Read
	case sdk.ToolKindSearch:
		return toolname.Grep
	case sdk.ToolKindEdit, sdk.ToolKindDelete, sdk.ToolKindMove:
		return toolname.Edit
	case sdk.ToolKindExecute:
		return toolname.Bash
	}
	return ""
}

// decide allows a call once, or refuses it, by the tools that the task has.
func (c *client) decide(request sdk.RequestPermissionRequest) sdk.RequestPermissionOutcome {
	asked := c.call(request.ToolCall.ToolCallId)
	patch(&asked.kind, request.ToolCall.Kind)
	patch(&asked.title, request.ToolCall.Title)
	patch(&asked.input, request.ToolCall.RawInput)
	want := sdk.PermissionOptionKindAllowOnce
	if !c.allows(asked.kind) {
		want = sdk.PermissionOptionKindRejectOnce
		c.report(driver.Step{Refusal: fmt.Sprintf("%s is refused: this agent may not %s", asked.title, asked.kind)})
	}
	for _, option := range request.Options {
		if option.Kind == want {
			return sdk.NewRequestPermissionOutcomeSelected(option.OptionId)
		}
	}
	return sdk.NewRequestPermissionOutcomeCancelled()
}

func (c *client) allows(kind sdk.ToolKind) bool {
	has := func(tool string) bool { return slices.Contains(c.job.Tools, tool) }
	switch tool := toolFor(kind); tool {
	case toolname.Edit:
		return c.job.MayWrite()
	case toolname.Grep:
		return has(toolname.Grep) || has(toolname.Glob)
	case "":
		return kind != sdk.ToolKindFetch
	default:
		return has(tool)
	}
}
