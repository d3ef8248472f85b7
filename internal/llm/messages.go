package llm

import (
	"encoding/json"
	"strings"

	"dsr/orchestrator"
	"dsr/tiers"
)

// messagesFormat is Anthropic's Messages API.
type messagesFormat struct{}

type messagesRequest struct {
	Model     string           `json:"model"`
	Stream    bool             `json:"stream"`
	MaxTokens int              `json:"max_tokens"`
	Thinking  messagesThinking `json:"thinking,omitzero"`
	Output    outputConfig     `json:"output_config,omitzero"`
	Tools     []messagesTool   `json:"tools,omitempty"`
	System    []block          `json:"system,omitempty"`
}

type messagesThinking struct {
	Type    string `json:"type"`
	Display string `json:"display,omitempty"`
}

type outputConfig struct {
	Effort tiers.Effort `json:"effort"`
}

type messagesTool struct {
	Name         string          `json:"name"`
	Description  string          `json:"description,omitempty"`
	Schema       json.RawMessage `json:"input_schema"`
	CacheControl *typed          `json:"cache_control,omitempty"`
}

type messagesMessage struct {
	Role orchestrator.Role `json:"role"`
	// Content holds a *block, or the raw JSON of one that goes back unchanged.
	Content []any `json:"content"`
}

// block is text, a tool call or a tool's result.
type block struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	CallID  string `json:"tool_use_id,omitempty"`
	Content string `json:"content,omitempty"`
	Failed  bool   `json:"is_error,omitempty"`

	CacheControl *typed `json:"cache_control,omitempty"`
}

type thinkingBlock struct {
	Type      string `json:"type"`
	Thinking  string `json:"thinking"`
	Signature string `json:"signature"`
}

func (messagesFormat) path() string { return "/messages" }

func (messagesFormat) reader(acc *accumulator) reader { return &messagesReader{accumulator: acc} }

// request marks three prefixes for the cache: the tools, the system prompt and the whole conversation.
func (f messagesFormat) request(a *attempt) body {
	t := a.transcript
	req := messagesRequest{Model: a.modelID, Stream: true, MaxTokens: a.maxOutput}
	if a.used.Effort == tiers.Off {
		req.Thinking.Type = "disabled"
	} else if a.used.Effort != "" || a.wantsSummary() {
		req.Thinking.Type = "adaptive"
		req.Output.Effort = a.used.Effort
	}
	if a.wantsSummary() {
		req.Thinking.Display = "summarized"
	}
	for _, tool := range t.tools {
		req.Tools = append(req.Tools, messagesTool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
	}
	if len(req.Tools) > 0 {
		req.Tools[len(req.Tools)-1].CacheControl = ephemeral()
	}
	if !isBlank(t.System) {
		req.System = []block{{Type: "text", Text: t.System, CacheControl: ephemeral()}}
	}
	return withList(a, req, "messages", f)
}

func (messagesFormat) list(a *attempt, start, end int) (messages []any) {
	var open *messagesMessage
	// A block joins the last message if it can, since roles must alternate.
	add := func(role orchestrator.Role, content any) {
		if open == nil || open.Role != role {
			open = &messagesMessage{Role: role}
			messages = append(messages, open)
		}
		open.Content = append(open.Content, content)
	}
	var last *block
	for _, e := range a.transcript.entries[start:end] {
		if e.Role == orchestrator.Assistant {
			for _, p := range e.parts() {
				add(e.Role, assistantBlock(p))
			}
			continue
		}
		last = &block{Type: "text", Text: e.Text}
		if e.Role == orchestrator.Tool {
			last = &block{Type: "tool_result", CallID: e.CallID, Content: e.Text, Failed: e.Failed}
		}
		add(orchestrator.User, last)
	}
	if last != nil && end == len(a.transcript.entries) {
		last.CacheControl = ephemeral()
	}
	return messages
}

func assistantBlock(p part) any {
	switch {
	case p.call != nil:
		input := json.RawMessage(strings.ToValidUTF8(p.call.Arguments, "\uFFFD"))
		return &block{Type: "tool_use", ID: p.call.ID, Name: p.call.Name, Input: input}
	case p.raw != nil:
		return p.raw
	}
	return &block{Type: "text", Text: p.text}
}
