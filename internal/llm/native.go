package llm

import (
	"encoding/json"

	"dsr/orchestrator"
)

const nativeVersion = 1

// native is the content of [orchestrator.Message.Native]: the parts of a reply
// that go back only to the model that wrote it.
type native struct {
	Version int `json:"v,omitempty"`
	// PrefixHash is set when Items or Details are signed, and so are valid only
	// after the very conversation that preceded them. It is that one's digest.
	PrefixHash string `json:"seal,omitempty"`
	Items      []item `json:"items,omitempty"`

	// The rest is from chat completions. Bare says that the reasoning came as
	// "reasoning", not "reasoning_content"; Extras has each call's extra_content.
	Bare    bool              `json:"bare,omitempty"`
	Details json.RawMessage   `json:"details,omitempty"`
	Extras  []json.RawMessage `json:"extras,omitempty"`
	// Tags stood before and after reasoning that came at the head of the text.
	Tags [2]string `json:"tags,omitzero"`
}

func parseNative(data json.RawMessage) native {
	if len(data) == 0 {
		return native{}
	}
	var n native
	err := json.Unmarshal(data, &n)
	if err != nil || n.Version != nativeVersion {
		return native{}
	}
	return n
}

// item is an output item of Responses or a content block of Messages, kept to
// go back unchanged. That of a call lacks the id, name and arguments, which the
// message holds.
type item struct {
	Kind itemKind        `json:"kind"`
	Raw  json.RawMessage `json:"raw"`
}

type itemKind string

const (
	reasoningItem itemKind = "thought"
	textItem      itemKind = "text"
	callItem      itemKind = "call"
)

func (e entry) itemsMatchCalls() bool {
	calls := 0
	for _, it := range e.Items {
		if it.Kind == callItem {
			calls++
		}
	}
	return len(e.Items) > 0 && calls == len(e.Calls)
}

// part is a piece of an assistant's entry: a call, an item to send back, or text.
// A call may have its item too.
type part struct {
	call *orchestrator.Call
	raw  json.RawMessage
	text string
}

// parts returns an assistant's entry in the order in which the model wrote it.
func (e entry) parts() []part {
	var parts []part
	if !isBlank(e.Text) {
		parts = append(parts, part{text: e.Text})
	}
	calls := e.Calls
	for _, it := range e.Items {
		p := part{raw: it.Raw}
		if it.Kind == callItem {
			p.call, calls = &calls[0], calls[1:]
		}
		parts = append(parts, p)
	}
	for i := range calls {
		parts = append(parts, part{call: &calls[i]})
	}
	return parts
}
