package scripted

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// messages is a request to Anthropic's Messages API.
type messages struct {
	System   parts
	Messages []struct {
		Role    string
		Content blocks
	}
	Tools []struct {
		Name, Description string
		InputSchema       json.RawMessage `json:"input_schema"`
	}
	MaxTokens int `json:"max_tokens"`
	Thinking  struct {
		Type    string
		Binding struct {
			OnMismatch string `json:"prefix_mismatch_behavior"`
		} `json:"block_binding"`
	}
	OutputConfig struct{ Effort string } `json:"output_config"`

	// prefix digests all that has been read so far but thinking. A thinking block
	// is valid only after the prefix that produced it.
	prefix string
}

type block struct {
	Type, Text, ID, Name, Signature string
	Thinking                        *string
	Input                           json.RawMessage
	ToolUseID                       string `json:"tool_use_id"`
	Content                         parts
}

type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(asTextBlocks(data), (*[]block)(b))
}

func (q *messages) check(r *Request) error {
	r.System, r.MaxTokens, r.Effort = q.System.String(), q.MaxTokens, cmp.Or(q.OutputConfig.Effort, "default")
	switch {
	case r.Header.Get("Anthropic-Version") != "2023-06-01":
		return invalid("anthropic-version: header is required")
	case q.MaxTokens < 1:
		return invalid("max_tokens: Field required")
	case q.Thinking.Type == "enabled":
		return invalid(`"thinking.type.enabled" is not supported for this model`)
	case q.Thinking.Binding.OnMismatch != "" &&
		!strings.Contains(r.Header.Get("Anthropic-Beta"), "thinking-binding-controls-2026-08-01"):
		return invalid("thinking.block_binding: Extra inputs are not permitted")
	case bytes.Count(r.Body, []byte(`"cache_control":`)) > 4:
		return invalid("A maximum of 4 blocks with cache_control may be provided.")
	case len(q.Messages) == 0 || q.Messages[0].Role != "user":
		return invalid(`messages: first message must use the "user" role`)
	case q.Thinking.Type == "disabled":
		r.Effort = "off"
	}
	for _, tool := range q.Tools {
		if err := r.addTool(tool.Name, tool.InputSchema); err != nil {
			return err
		}
	}
	q.prefix = digest(r.System, q.Tools)
	for i, m := range q.Messages {
		if m.Role == "system" && r.Header.Get("Anthropic-Beta") != "" { // Only a beta allows one here.
			continue
		}
		add := q.addUser
		if m.Role == "assistant" {
			add = q.addAssistant
		}
		if m.Role != "user" && m.Role != "assistant" || len(m.Content) == 0 {
			return invalid("messages.%d: a message needs the role user or assistant, and non-empty content", i)
		}
		if err := add(r, m.Content); err != nil {
			return invalid("messages.%d: %v", i, err)
		}
	}
	return nil
}

func (q *messages) addUser(r *Request, content blocks) error {
	for _, b := range content {
		m := Message{Role: "user", Text: b.Text}
		if b.Type == "tool_result" {
			m = Message{Role: "tool", Text: b.Content.String(), callIDs: []string{b.ToolUseID}}
		} else if err := b.checkText(); err != nil {
			return err
		}
		r.Messages, q.prefix = append(r.Messages, m), digest(q.prefix, m)
	}
	return nil
}

func (q *messages) addAssistant(r *Request, content blocks) error {
	m, reasoning := Message{Role: "assistant"}, ""
	for i, b := range content {
		switch b.Type {
		case "thinking":
			if i > 0 && content[0].Type != "thinking" {
				return invalid("If an assistant message contains any thinking blocks, the first block must be `thinking`.")
			}
			if err := q.checkThinking(r, b); err != nil {
				return err
			}
			reasoning += *b.Thinking
		case "tool_use":
			if !isIdentifier(b.ID) {
				return invalid("tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'")
			}
			if !bytes.HasPrefix(b.Input, []byte("{")) {
				return invalid("tool_use.input: Input should be a valid dictionary")
			}
			m.Calls, m.callIDs = append(m.Calls, Call{b.Name, string(b.Input)}), append(m.callIDs, b.ID)
		default:
			if err := b.checkText(); err != nil {
				return err
			}
			m.Text += b.Text
		}
	}
	q.prefix, m.Reasoning = digest(q.prefix, m), reasoning
	r.Messages = append(r.Messages, m)
	return nil
}

func (b *block) checkText() error {
	if b.Type != "text" {
		return invalid("a block of type %q is not allowed here", b.Type)
	}
	if strings.TrimSpace(b.Text) == "" {
		return invalid("text content blocks must contain non-whitespace text")
	}
	return nil
}

func (q *messages) checkThinking(r *Request, b block) error {
	own, prefix, _ := strings.Cut(b.Signature, ".")
	switch {
	case b.Thinking == nil:
		return invalid("thinking.thinking: Field required")
	case own != digest(r.Model, *b.Thinking):
		return invalid("Invalid `signature` in `thinking` block")
	case prefix != q.prefix && q.Thinking.Binding.OnMismatch != "drop_block":
		return invalid("Invalid `signature` in `thinking` block. The block is bound to a different conversation.")
	}
	return nil
}

func (q *messages) reply(r *Request, turn *Turn, usage Usage) events {
	var out events
	id, index := digest(r.Body), 0
	// block streams one content block: its first form, the text as deltas, and any last delta.
	block := func(first, delta, text, last string) {
		out.named("content_block_start", `,"index":%d,"content_block":%s`, index, first)
		for _, piece := range fragments(text) {
			out.named("content_block_delta", `,"index":%d,"delta":{%s:%s}`, index, delta, piece)
		}
		if last != "" {
			out.named("content_block_delta", `,"index":%d,"delta":%s`, index, last)
		}
		out.named("content_block_stop", `,"index":%d`, index)
		index++
	}
	input := fmt.Sprintf(`"input_tokens":%d,"cache_creation_input_tokens":0,"cache_read_input_tokens":%d`,
		usage.Input-usage.Cached, usage.Cached)
	out.named("message_start", `,"message":{"model":%s,"id":"msg_%s","type":"message","role":"assistant",`+
		`"content":[],"stop_reason":null,"usage":{%s,"output_tokens":1}}`,
		quote(r.Model), id, input)
	out.named("ping", "")
	if r.Effort != "off" {
		block(`{"type":"thinking","thinking":"","signature":""}`, `"type":"thinking_delta","thinking"`, turn.Reasoning,
			fmt.Sprintf(`{"type":"signature_delta","signature":"%s.%s"}`, digest(r.Model, turn.Reasoning), q.prefix))
	}
	if turn.Text != "" {
		block(`{"type":"text","text":""}`, `"type":"text_delta","text"`, turn.Text, "")
	}
	stop := "end_turn"
	for i, call := range turn.Calls {
		stop = "tool_use"
		block(fmt.Sprintf(`{"type":"tool_use","id":"toolu_%02d%s","name":%s,"input":{}}`, i, id, quote(call.Name)),
			`"type":"input_json_delta","partial_json"`, call.Arguments, "")
	}
	if turn.Length {
		stop = "max_tokens"
	}
	out.named("message_delta", `,"delta":{"stop_reason":%q,"stop_sequence":null},"usage":{%s,"output_tokens":%d}`, stop,
		input, usage.Output)
	out.named("message_stop", "")
	return out
}
