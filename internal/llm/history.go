package llm

import (
	"crypto/rand"
	"slices"

	"dsr/orchestrator"
	"dsr/tiers"
)

// History is a conversation that only grows. The zero History is empty.
// One goroutine uses it at a time.
type History struct {
	messages []orchestrator.Message
	size     int
	callIDs  map[string]bool
	hasReply bool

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
		h.hasReply = h.hasReply || m.Role == orchestrator.Assistant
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

// Bound reports whether some message holds signed reasoning, which an edit of the
// messages before it would make invalid.
func (h *History) Bound() bool {
	isReasoning := func(it item) bool { return it.Kind == reasoningItem }
	return slices.ContainsFunc(h.messages, func(m orchestrator.Message) bool {
		n := parseNative(m.Native)
		return n.PrefixHash != "" && (n.Details != nil || slices.ContainsFunc(n.Items, isReasoning))
	})
}

// transcript returns the conversation as it is sent after p. It goes over only
// the new messages, unless p has changed.
func (h *History) transcript(p prefix) *transcript {
	if h.sent == nil || !h.sent.equal(p) {
		h.sent = newTranscript(p)
	}
	for t := h.sent; t.messages < len(h.messages); t.messages++ {
		t.add(h.messages[t.messages], t.messages >= h.unsigned)
	}
	h.sent.answerPending()
	return h.sent
}

// hasSigned reports whether the last request held signed reasoning.
func (h *History) hasSigned() bool { return h.sent != nil && h.sent.signed }

// dropSigned leaves the signed reasoning so far out of later requests.
func (h *History) dropSigned() { h.sent, h.unsigned = nil, len(h.messages) }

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
