package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// chat is a request for a chat completion.
type chat struct {
	Messages []chatMessage
	Tools    []struct {
		Type     string
		Function struct {
			Name       string
			Parameters json.RawMessage
		}
	}
	ToolChoice          json.RawMessage `json:"tool_choice"`
	MaxTokens           *int            `json:"max_tokens"`
	MaxCompletionTokens int             `json:"max_completion_tokens"`
	StreamOptions       struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`

	ReasoningEffort string `json:"reasoning_effort"`
	Reasoning       struct{ Effort string }
	Thinking        struct{ Type string }
	Template        struct {
		Thinking       *bool
		EnableThinking *bool `json:"enable_thinking"`
	} `json:"chat_template_kwargs"`
}

type chatMessage struct {
	Role             string
	Content          parts
	Reasoning        string
	ReasoningContent *string                            `json:"reasoning_content"`
	ReasoningDetails []struct{ Text, Signature string } `json:"reasoning_details"`
	ToolCallID       string                             `json:"tool_call_id"`
	ToolCalls        []struct {
		ID, Type string
		Function Call
		Extra    struct {
			Google struct {
				Signature string `json:"thought_signature"`
			}
		} `json:"extra_content"`
	} `json:"tool_calls"`
}

func (c *chat) check(r *Request) error {
	if err := r.setEffort(c.effort(r.Provider)); err != nil {
		return err
	}
	for _, tool := range c.Tools {
		if tool.Type != "function" {
			return invalid("tools: unknown type %q, expected `function`", tool.Type)
		}
		if err := r.addTool(tool.Function.Name, tool.Function.Parameters); err != nil {
			return err
		}
	}
	if c.MaxTokens != nil {
		r.MaxTokens = *c.MaxTokens
	}
	openAI := r.Provider == "openai" || r.Provider == "azure"
	thinking := r.Provider == "deepseek" && r.Effort != "off"
	switch {
	case c.Tools != nil && len(c.Tools) == 0:
		return invalid("Invalid 'tools': empty array. Expected an array with minimum length 1.")
	case c.MaxTokens != nil && (r.MaxTokens < 1 || r.MaxTokens > 393216):
		return invalid("Invalid max_tokens value, the valid range of max_tokens is [1, 393216]")
	case thinking && !slices.Contains([]string{"", `"auto"`, `"none"`}, string(c.ToolChoice)):
		return invalid("Thinking mode does not support this tool_choice")
	case openAI && c.MaxTokens != nil:
		return invalid("Unsupported parameter: 'max_tokens' is not supported with this model. Use " +
			"'max_completion_tokens' instead.")
	case openAI && len(c.Tools) > 0 && r.Effort != "off":
		return invalid("Function tools with reasoning_effort are not supported for %s in /v1/chat/completions", r.Model)
	case openAI:
		r.MaxTokens = c.MaxCompletionTokens
	}
	for i, m := range c.Messages {
		if err := m.addTo(r, i); err != nil {
			return err
		}
	}
	return nil
}

func (c *chat) effort(provider string) string {
	switch on := cmp.Or(c.Template.Thinking, c.Template.EnableThinking); {
	case c.Thinking.Type == "disabled", on != nil && !*on:
		return "none"
	case provider == "openrouter":
		return c.Reasoning.Effort
	}
	return c.ReasoningEffort
}

func (m *chatMessage) addTo(r *Request, i int) error {
	if m.Content == nil && len(m.ToolCalls) == 0 {
		return invalid("messages[%d]: content or tool_calls must be set", i)
	}
	message := Message{Role: m.Role, Text: m.Content.String(), Reasoning: m.Reasoning}
	switch m.Role {
	case "system":
		r.System += message.Text
		return nil
	case "user":
	case "tool":
		message.callIDs = []string{m.ToolCallID}
	case "assistant":
		if m.ReasoningContent != nil {
			message.Reasoning = cmp.Or(*m.ReasoningContent, m.Reasoning)
		}
		for _, detail := range m.ReasoningDetails {
			message.Reasoning = detail.Text
		}
		for _, call := range m.ToolCalls {
			if call.Type != "function" {
				return invalid("messages[%d]: missing field `type`", i)
			}
			message.Calls, message.callIDs = append(message.Calls, call.Function), append(message.callIDs, call.ID)
		}
		if err := m.checkReplay(r); err != nil {
			return err
		}
	default:
		return invalid("messages[%d].role: unknown variant `%s`, expected one of `system`, `user`, `assistant`, `tool`", i,
			m.Role)
	}
	r.Messages = append(r.Messages, message)
	return nil
}

// checkReplay refuses an assistant message whose reasoning did not come back as the provider wants it.
func (m *chatMessage) checkReplay(r *Request) error {
	switch {
	case r.Provider == "deepseek" && r.Effort != "off" && len(r.Tools) > 0 && m.ReasoningContent == nil:
		return invalid("The `reasoning_content` in the thinking mode must be passed back to the API.")
	case r.Provider == "gemini" && len(m.ToolCalls) > 0:
		first := m.ToolCalls[0]
		switch first.Extra.Google.Signature {
		case "":
			return invalid("Function call is missing a thought_signature in functionCall parts.")
		case digest(r.Model, first.Function.Name), "skip_thought_signature_validator":
		default:
			return invalid("Corrupted thought signature.")
		}
	case r.Provider == "openrouter":
		for _, detail := range m.ReasoningDetails {
			if detail.Signature != digest(r.Model, detail.Text) {
				return invalid("Invalid `signature` in `thinking` block")
			}
		}
	}
	return nil
}

func (c *chat) reply(r *Request, turn *Turn, usage Usage) events {
	var out events
	id := digest(r.Body)
	chunk := func(choices, usage string) {
		out.data(`{"id":%q,"object":"chat.completion.chunk","created":1764664568,"model":%s,"choices":[%s],"usage":%s}`, id,
			quote(r.Model), choices, usage)
	}
	for _, delta := range chatDeltas(r, turn, id) {
		chunk(`{"index":0,"delta":{`+delta+`},"finish_reason":null}`, "null")
	}
	finish := "stop"
	if turn.Length {
		finish = "length"
	} else if len(turn.Calls) > 0 && r.Provider != "gemini" {
		finish = "tool_calls"
	}
	last := fmt.Sprintf(`{"index":0,"delta":{"content":""},"finish_reason":%q}`, finish)
	counts := fmt.Sprintf(`"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,`+
		`"prompt_tokens_details":{"cached_tokens":%d}`,
		usage.Input, usage.Output, usage.Input+usage.Output, usage.Cached)
	switch {
	case r.Provider == "deepseek":
		chunk(last, fmt.Sprintf(`{%s,"prompt_cache_hit_tokens":%d,"prompt_cache_miss_tokens":%d}`, counts, usage.Cached,
			usage.Input-usage.Cached))
	case c.StreamOptions.IncludeUsage:
		chunk(last, "null")
		chunk("", "{"+counts+"}")
	default:
		chunk(last, "null")
	}
	out.data("[DONE]")
	return out
}

// chatDeltas returns the members of each delta object of a reply.
func chatDeltas(r *Request, turn *Turn, id string) []string {
	deltas := []string{`"role":"assistant","content":null`}
	add := func(format string, args ...any) { deltas = append(deltas, fmt.Sprintf(format, args...)) }
	for _, piece := range fragments(turn.Reasoning) {
		switch r.Provider {
		case "openrouter":
			add(`"reasoning":%s,"reasoning_details":[{"type":"reasoning.text","text":%[1]s,"index":0}]`, piece)
		case "ollama", "vllm":
			add(`"reasoning":%s`, piece)
		case "deepseek", "llamacpp", "compatible":
			add(`"content":null,"reasoning_content":%s`, piece)
		}
	}
	if r.Provider == "openrouter" && turn.Reasoning != "" {
		add(`"reasoning_details":[{"type":"reasoning.text","signature":%q,"index":0}]`, digest(r.Model, turn.Reasoning))
	}
	for _, piece := range fragments(turn.Text) {
		add(`"content":%s`, piece)
	}
	for i, call := range turn.Calls {
		callID := fmt.Sprintf("call_%02d_%s", i, id)
		switch r.Provider {
		case "gemini": // Whole calls with no index, and a signature on the first.
			extra := ""
			if i == 0 {
				extra = fmt.Sprintf(`,"extra_content":{"google":{"thought_signature":%q}}`, digest(r.Model, call.Name))
			}
			add(`"tool_calls":[{"id":%q,"type":"function","function":{"name":%s,"arguments":%s}%s}]`, callID, quote(call.Name),
				quote(call.Arguments), extra)
			continue
		case "compatible": // Ids like Kimi's, which Anthropic would refuse.
			callID = "functions." + strings.Replace(callID, "_", ":", 1)
		}
		add(`"tool_calls":[{"index":%d,"id":%q,"type":"function","function":{"name":%s,"arguments":""}}]`, i, callID,
			quote(call.Name))
		for _, piece := range fragments(call.Arguments) {
			add(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, piece)
		}
	}
	return deltas
}
