package llm

import (
	"encoding/json"
	"iter"
	"slices"

	"dsr/orchestrator"
)

// item is an output item of Responses or a content block of Messages, kept to
// go back unchanged. That of a call lacks the id, name and arguments, which the
// message holds.
type item struct {
	Kind itemKind        `json:"kind"`
	Raw  json.RawMessage `json:"raw"`
}

type itemKind string

const (
	thought  itemKind = "thought"
	prose    itemKind = "text"
	toolCall itemKind = "call"
)

func (d *draft) keep(raw json.RawMessage, kind itemKind) {
	d.native.Items = append(d.native.Items, item{kind, raw})
}

// bind settles which items go back. Both APIs refuse reasoning that leads to nothing.
func (d *draft) bind(replayable bool) {
	items := d.native.Items
	for len(items) > 0 && items[len(items)-1].Kind == thought {
		items = items[:len(items)-1]
	}
	if !replayable || len(d.calls) == 0 && isBlank(d.text.String()) {
		items = nil
	}
	d.native.Items, d.bound = items, len(items) > 0
}

// items yields the JSON objects of a turn, each call's with the call that fills
// it in. They are the model's own if they fit; else text, then a bareCall each.
func (m turn) items(text any, bareCall string) iter.Seq2[any, *orchestrator.Call] {
	return func(yield func(any, *orchestrator.Call) bool) {
		items := m.Items
		if !m.itemsFit() {
			if !isBlank(m.text) && !yield(text, nil) {
				return
			}
			items = slices.Repeat([]item{{toolCall, json.RawMessage(bareCall)}}, len(m.calls))
		}
		calls := m.calls
		for _, it := range items {
			var call *orchestrator.Call
			if it.Kind == toolCall {
				call, calls = &calls[0], calls[1:]
			}
			if !yield(it.Raw, call) {
				return
			}
		}
	}
}

func (m turn) itemsFit() bool {
	calls := 0
	for _, it := range m.Items {
		if it.Kind == toolCall {
			calls++
		}
	}
	return len(m.Items) > 0 && calls == len(m.calls)
}
