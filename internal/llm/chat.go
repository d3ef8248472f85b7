package llm

import (
	"encoding/json"
	"fmt"

	"dsr/orchestrator"
)

// chatFormat is OpenAI's chat completions, which most other servers speak too.
type chatFormat struct{}

type chatMessage struct {
	Role             string          `json:"role"`
	CallID           string          `json:"tool_call_id,omitempty"`
	Content          string          `json:"content"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	Details          json.RawMessage `json:"reasoning_details,omitempty"`
	Calls            []chatCall      `json:"tool_calls,omitempty"`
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

type chatTool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}

func (chatFormat) path() string { return "/chat/completions" }

func (chatFormat) options(a *attempt) (members string) {
	if !a.lessons.noStreamOptions {
		members = `"stream_options":{"include_usage":true},`
	}
	if a.matches(a.dialect.CacheMarkFor) {
		members += cacheMark + ","
	}
	if p := a.dearest(); p != nil && a.dialect.PriceCap != "" {
		members += fmt.Sprintf(a.dialect.PriceCap, p.Input, p.Output) + ","
	}
	return members
}

func (chatFormat) begin(t *transcript) {
	if len(t.tools) > 0 {
		tools := make([]chatTool, len(t.tools))
		for i, tool := range t.tools {
			tools[i] = chatTool{"function", function{tool.Name, tool.Description, tool.schema()}}
		}
		t.member("tools", tools)
	}
	t.write(`"messages":[`)
	if t.system != "" {
		t.next("system")
		t.value(chatMessage{Role: "system", Content: t.system})
	}
}

func (chatFormat) user(t *transcript, text string) {
	t.next(orchestrator.User)
	t.value(chatMessage{Role: "user", Content: text})
}

func (chatFormat) result(t *transcript, callID, text string, _ bool) {
	t.next(orchestrator.Tool)
	t.value(chatMessage{Role: "tool", CallID: callID, Content: text})
}

func (chatFormat) assistant(t *transcript, m turn) {
	out := chatMessage{Role: "assistant", Content: m.text, Details: m.Details}
	if m.Tags != [2]string{} {
		out.Content, m.reasoning = m.Tags[0]+m.reasoning+m.Tags[1]+m.text, ""
	}
	switch {
	case t.replay == replayAlways:
		out.ReasoningContent = &m.reasoning
	case t.replay == replayNever:
		out.Details = nil
	case m.Details != nil || m.reasoning == "":
	case m.Bare:
		out.Reasoning = m.reasoning
	default:
		out.ReasoningContent = &m.reasoning
	}
	for i, call := range m.calls {
		c := chatCall{ID: call.ID, Type: "function"}
		c.Function.Name, c.Function.Arguments = call.Name, call.Arguments
		if i < len(m.Extras) && present(m.Extras[i]) {
			c.Extra = m.Extras[i]
		} else if m.Extras == nil {
			c.Extra = json.RawMessage(t.unsignedCall)
		}
		out.Calls = append(out.Calls, c)
	}
	t.next(orchestrator.Assistant)
	t.value(out)
}

func (chatFormat) end(*transcript) string { return "]}" }

func (chatFormat) reader(d *draft) reader { return &chatReader{draft: d} }
