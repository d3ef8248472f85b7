package llm

import (
	"crypto/rand"
	"slices"

	"dsr/orchestrator"
	"dsr/tiers"
)

// History is a conversation that only grows. It keeps the bytes that were last
// sent, so that a turn costs no more time as it gets long. The zero History is
// empty. One goroutine uses it at a time.
type History struct {
	messages []orchestrator.Message
	size     int
	callIDs  map[string]bool

	sent *transcript
	// unsigned counts the leading messages whose signed reasoning a provider refused.
	unsigned int
	// used is the route that the conversation's owner last heard of.
	used tiers.Route
}

// Append adds messages, which must not change afterwards.
func (h *History) Append(messages ...orchestrator.Message) {
	if h.callIDs == nil {
		h.callIDs = map[string]bool{}
	}
	for _, m := range messages {
		h.size += len(m.Text) + len(m.Reasoning)
		for _, call := range m.Calls {
			h.size += len(call.Name) + len(call.Arguments)
			h.callIDs[call.ID] = true
		}
	}
	h.messages = append(h.messages, messages...)
}

// Messages returns the conversation. The caller must not change it.
func (h *History) Messages() []orchestrator.Message { return slices.Clip(h.messages) }

// Size returns the bytes of text, reasoning and calls in the conversation.
func (h *History) Size() int { return h.size }

// transcript returns the conversation in wire form, encoding only what is new
// unless the style, system prompt or tools have changed.
func (h *History) transcript(s style, system string, tools []Tool) *transcript {
	if h.sent == nil || !h.sent.continues(s, system, tools) {
		h.sent = newTranscript(s, system, tools)
	}
	for t := h.sent; t.messages < len(h.messages); t.messages++ {
		t.add(h.messages[t.messages], t.messages >= h.unsigned)
	}
	h.sent.answerPending()
	return h.sent
}

// dropSigned leaves the signed reasoning so far out of later requests, and
// reports whether the last request had any.
func (h *History) dropSigned() bool {
	if h.sent == nil || !h.sent.signed {
		return false
	}
	h.sent, h.unsigned = nil, len(h.messages)
	return true
}

// nameCalls gives a new id to each call that has none or repeats one.
func (h *History) nameCalls(calls []orchestrator.Call) {
	fresh := make(map[string]bool, len(calls))
	for i := range calls {
		id := &calls[i].ID
		for *id == "" || h.callIDs[*id] || fresh[*id] {
			*id = rand.Text()[:idLength]
		}
		fresh[*id] = true
	}
}
