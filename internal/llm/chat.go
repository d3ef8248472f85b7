package llm

import (
	"encoding/json"

	"dsr/internal/catalog"
	"dsr/orchestrator"
	"dsr/tiers"
)

// chatFormat is OpenAI's chat completions, which most other servers speak too.
type chatFormat struct{}

type chatRequest struct {
	Model               string           `json:"model"`
	Stream              bool             `json:"stream"`
	StreamOptions       streamOptions    `json:"stream_options,omitzero"`
	ToolStream          bool             `json:"tool_stream,omitempty"`
	MaxTokens           int              `json:"max_tokens,omitempty"`
	MaxCompletionTokens int              `json:"max_completion_tokens,omitempty"`
	CacheControl        *typed           `json:"cache_control,omitempty"`
	Upstream            *upstreamOptions `json:"provider,omitempty"`
	chatEffort
	Tools []chatTool `json:"tools,omitempty"`
}

type streamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

// upstreamOptions tells a broker which of its upstreams may serve a request.
type upstreamOptions struct {
	MaxPrice maxPrice `json:"max_price"`
}

// maxPrice is in US dollars for a million tokens.
type maxPrice struct {
	Prompt     float64 `json:"prompt"`
	Completion float64 `json:"completion"`
}

// chatEffort holds every member by which some server takes an effort.
type chatEffort struct {
	ReasoningEffort string           `json:"reasoning_effort,omitempty"`
	Reasoning       reasoningOptions `json:"reasoning,omitzero"`
	Thinking        chatThinking     `json:"thinking,omitzero"`
	EnableThinking  *bool            `json:"enable_thinking,omitempty"`
	TemplateOptions *templateOptions `json:"chat_template_kwargs,omitempty"`
}

type chatThinking struct {
	Type  string `json:"type"`
	Clear *bool  `json:"clear_thinking,omitempty"`
}

// templateOptions has the switch of Qwen's chat templates, and that of DeepSeek's.
type templateOptions struct {
	EnableThinking bool `json:"enable_thinking"`
	Thinking       bool `json:"thinking"`
}

type chatTool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type chatMessage struct {
	Role             orchestrator.Role `json:"role"`
	CallID           string            `json:"tool_call_id,omitempty"`
	Content          string            `json:"content"`
	ReasoningContent *string           `json:"reasoning_content,omitempty"`
	Reasoning        string            `json:"reasoning,omitempty"`
	Details          json.RawMessage   `json:"reasoning_details,omitempty"`
	Calls            []chatCall        `json:"tool_calls,omitempty"`
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// replay says when reasoning goes back to the model.
type replay int

const (
	replayAsReceived replay = iota
	replayAlways
	replayNever
)

func (chatFormat) path() string { return "/chat/completions" }

func (chatFormat) reader(acc *accumulator) reader { return &chatReader{accumulator: acc} }

func (f chatFormat) request(a *attempt) body {
	t := a.transcript
	req := chatRequest{
		Model:         a.modelID,
		Stream:        true,
		StreamOptions: streamOptions{IncludeUsage: !a.adjusted.noStreamOptions},
		ToolStream:    a.dialect.ToolStream && len(t.tools) > 0 && !a.adjusted.noToolStream,
		chatEffort:    spellEffort(a.dialect.EffortStyle, a.used.Effort),
	}
	if a.adjusted.maxCompletionTokens {
		req.MaxCompletionTokens = a.maxOutput
	} else {
		req.MaxTokens = a.maxOutput
	}
	if a.matches(a.dialect.CacheMarkFor) {
		req.CacheControl = ephemeral()
	}
	if p := a.highestPrice(); p != nil && a.dialect.Broker {
		req.Upstream = &upstreamOptions{maxPrice{p.Input, p.Output}}
	}
	for _, tool := range t.tools {
		req.Tools = append(req.Tools, chatTool{"function", function(tool)})
	}
	return withList(a, req, "messages", f)
}

func (chatFormat) list(a *attempt, start, end int) (messages []any) {
	t := a.transcript
	if start == 0 && t.System != "" {
		messages = append(messages, chatMessage{Role: "system", Content: t.System})
	}
	replay := a.replay()
	for _, e := range t.entries[start:end] {
		m := chatMessage{Role: e.Role, CallID: e.CallID, Content: e.Text}
		if e.Role == orchestrator.Assistant {
			m = chatAssistant(e, replay)
			m.Calls = chatCalls(e, a.dialect.UnsignedCall)
		}
		messages = append(messages, m)
	}
	return messages
}

func spellEffort(style catalog.EffortStyle, effort tiers.Effort) chatEffort {
	switch {
	case effort == "":
		return chatEffort{}
	case style == catalog.OpenRouterEffort:
		return chatEffort{Reasoning: reasoningOptions{Effort: effortName(effort)}}
	case effort == tiers.Off:
		return spellOff(style)
	}
	spelled := chatEffort{ReasoningEffort: string(effort)}
	switch style {
	case catalog.DeepSeekEffort:
		spelled.Thinking = chatThinking{Type: "enabled"}
	case catalog.ZaiEffort:
		spelled.Thinking = chatThinking{Type: "enabled", Clear: new(false)}
	case catalog.QwenEffort:
		spelled.EnableThinking = new(true)
	}
	return spelled
}

func spellOff(style catalog.EffortStyle) chatEffort {
	switch style {
	case catalog.DeepSeekEffort, catalog.ZaiEffort, catalog.KimiEffort:
		return chatEffort{Thinking: chatThinking{Type: "disabled"}}
	case catalog.QwenEffort:
		return chatEffort{EnableThinking: new(false)}
	case catalog.VLLMEffort:
		return chatEffort{TemplateOptions: &templateOptions{}}
	}
	return chatEffort{ReasoningEffort: effortName(tiers.Off)}
}

// chatAssistant returns an assistant's text, with its reasoning where the server wants it.
func chatAssistant(e entry, replay replay) chatMessage {
	m := chatMessage{Role: e.Role, Content: e.Text, Details: e.Details}
	reasoning := e.Reasoning
	if e.Tags != [2]string{} {
		m.Content = e.Tags[0] + reasoning + e.Tags[1] + e.Text
		reasoning = ""
	}
	switch {
	case replay == replayAlways:
		m.ReasoningContent = &reasoning
	case replay == replayNever:
		m.Details = nil
	case e.Details != nil || reasoning == "":
	case e.Bare:
		m.Reasoning = reasoning
	default:
		m.ReasoningContent = &reasoning
	}
	return m
}

func chatCalls(e entry, unsignedCall string) []chatCall {
	calls := make([]chatCall, len(e.Calls))
	for i, call := range e.Calls {
		c := chatCall{ID: call.ID, Type: "function"}
		c.Function.Name, c.Function.Arguments = call.Name, call.Arguments
		if i < len(e.Extras) && present(e.Extras[i]) {
			c.Extra = e.Extras[i]
		} else if e.Extras == nil {
			c.Extra = json.RawMessage(unsignedCall)
		}
		calls[i] = c
	}
	return calls
}
