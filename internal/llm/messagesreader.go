package llm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"dsr/internal/catalog"
	"dsr/orchestrator"
)

// messagesEvent is an event, the message inside one, or a whole response.
type messagesEvent struct {
	Type    string          `json:"type"`
	Index   int             `json:"index"`
	Message json.RawMessage `json:"message"`
	Block   json.RawMessage `json:"content_block"`
	Delta   blockPiece      `json:"delta"`
	Error   json.RawMessage `json:"error"`

	Content    []json.RawMessage `json:"content"`
	StopReason string            `json:"stop_reason"`
	Usage      messagesUsage     `json:"usage"`
}

type blockPiece struct {
	Type       string          `json:"type"`
	Text       string          `json:"text"`
	Thinking   string          `json:"thinking"`
	Signature  string          `json:"signature"`
	JSON       string          `json:"partial_json"`
	ID         string          `json:"id"`
	Name       string          `json:"name"`
	Input      json.RawMessage `json:"input"`
	StopReason string          `json:"stop_reason"`
}

type messagesUsage struct {
	Fresh   count `json:"input_tokens"`
	Cached  count `json:"cache_read_input_tokens"`
	Written count `json:"cache_creation_input_tokens"`
	Output  count `json:"output_tokens"`
}

type openBlock struct {
	index           int
	raw             json.RawMessage
	start           blockPiece
	body, signature strings.Builder
}

type messagesReader struct {
	*accumulator
	blocks []*openBlock
	usage  messagesUsage
}

func (r *messagesReader) event(name string, data []byte) *requestError {
	var e messagesEvent
	if err := json.Unmarshal(data, &e); err != nil {
		return unreadable(err)
	}
	kind := cmp.Or(e.Type, name)
	if kind == "error" || present(e.Error) {
		return streamError(data)
	}
	r.count(e.Usage)
	r.finish = cmp.Or(e.Delta.StopReason, e.StopReason, r.finish)
	switch kind {
	case "message_start":
		if len(r.blocks) > 0 {
			return errorf(transient, "the stream began again halfway")
		}
		if name != "message" && present(e.Message) {
			return r.event("message", e.Message)
		}
	case "message":
		for i, raw := range e.Content {
			if f := r.start(i, raw); f != nil {
				return f
			}
		}
	case "content_block_start":
		return r.start(e.Index, e.Block)
	case "content_block_delta":
		for _, b := range slices.Backward(r.blocks) {
			if b.index == e.Index {
				r.extend(b, e.Delta)
				return nil
			}
		}
		return errorf(transient, "the stream continued a block that it never began")
	case "message_stop":
		r.last = true
	}
	return nil
}

// count keeps the latest of each figure: the last event may give output alone.
func (r *messagesReader) count(u messagesUsage) {
	r.usage = messagesUsage{
		Fresh:   cmp.Or(u.Fresh, r.usage.Fresh),
		Cached:  cmp.Or(u.Cached, r.usage.Cached),
		Written: cmp.Or(u.Written, r.usage.Written),
		Output:  cmp.Or(u.Output, r.usage.Output),
	}
	r.tokens = catalog.Tokens{
		Input:      r.usage.Fresh.int() + r.usage.Cached.int() + r.usage.Written.int(),
		Cached:     r.usage.Cached.int(),
		CacheWrite: r.usage.Written.int(),
		Output:     r.usage.Output.int(),
	}
}

func (r *messagesReader) start(index int, raw json.RawMessage) *requestError {
	b := &openBlock{index: index, raw: raw}
	if err := json.Unmarshal(raw, &b.start); err != nil {
		return unreadable(err)
	}
	r.blocks = append(r.blocks, b)
	r.produced++
	r.extend(b, b.start)
	return nil
}

func (r *messagesReader) extend(b *openBlock, p blockPiece) {
	n, _ := b.body.WriteString(p.Text + p.Thinking + p.JSON)
	b.signature.WriteString(p.Signature)
	r.produced += n
}

func (r *messagesReader) close() {
	for _, b := range r.blocks {
		switch body := b.body.String(); b.start.Type {
		case "text":
			r.text.WriteString(body)
			if !isBlank(body) {
				r.keep(marshal(block{Type: "text", Text: body}), textItem)
			}
		case "thinking":
			r.reasoning.WriteString(body)
			if b.signature.Len() > 0 {
				r.keep(marshal(thinkingBlock{"thinking", body, b.signature.String()}), reasoningItem)
			}
		case "redacted_thinking":
			r.keep(b.raw, reasoningItem)
		case "tool_use":
			arguments := cmp.Or(body, string(b.start.Input))
			r.calls = append(r.calls, orchestrator.Call{ID: b.start.ID, Name: b.start.Name, Arguments: arguments})
			r.keep(marshal(typed{"tool_use"}), callItem)
		}
	}
	r.trimItems(slices.ContainsFunc(r.native.Items, func(it item) bool { return it.Kind == reasoningItem }))
}
