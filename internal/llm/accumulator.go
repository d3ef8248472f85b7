package llm

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"dsr/internal/catalog"
	"dsr/orchestrator"
)

// accumulator gathers a reply as it streams in.
type accumulator struct {
	text, reasoning strings.Builder
	calls           []orchestrator.Call
	native          native
	// signed says that native is valid only after the prefix that produced it.
	signed bool

	// produced counts the bytes of output, so that silence shows.
	produced int
	// finish is the finish reason, in the provider's word.
	finish string
	// last says that no event follows.
	last bool
	// limit is the limit on output tokens that was sent; 0 for none.
	limit int
	// fingerprint is how the server names itself.
	fingerprint string

	tokens catalog.Tokens
	// cost is the bill in US dollars, if the provider gave one.
	cost *float64
}

// ending is what a finish reason means.
type ending int

const (
	unknownEnding ending = iota
	complete
	calledTools
	hitOutputLimit
	hitContextWindow
	blocked
	brokenOff
	malformedCall
)

// endingOf reads the finish reasons of every provider.
func endingOf(finish string) ending {
	// Gemini adds the particulars after a colon.
	word, _, _ := strings.Cut(strings.ToLower(finish), ":")
	switch word {
	case "stop", "end_turn", "stop_sequence", "completed", "complete", "eos", "eos_token":
		return complete
	case "tool_calls", "tool_call", "tool_use", "function_call":
		return calledTools
	case "length", "max_tokens", "max_output_tokens", "model_length":
		return hitOutputLimit
	case "model_context_window_exceeded":
		return hitContextWindow
	case "content_filter", "sensitive", "refusal", "safety", "prohibited_content", "recitation", "blocklist", "spii",
		"guardrail_intervened", "content_filtered":
		return blocked
	case "insufficient_system_resource", "aborted", "abort", "network_error", "error", "failed", "cancelled",
		"incomplete", "pause_turn", "repetition":
		return brokenOff
	case "function_call_filter", "malformed_function_call", "unexpected_tool_call", "too_many_tool_calls":
		return malformedCall
	}
	return unknownEnding
}

// outcome says whether the output limit ended the reply, or why it is no reply.
// Only an ending that is known to be good makes an answer.
func (acc *accumulator) outcome(allowEmpty bool) (cut bool, f *requestError) {
	if acc.finish == "" {
		return false, errorf(transient, "the stream ended before the reply did")
	}
	end := endingOf(acc.finish)
	switch end {
	case hitOutputLimit:
		return true, nil
	case hitContextWindow:
		return false, errorf(overflow, "the reply filled the context window")
	case blocked:
		return false, errorf(filtered, "the provider would not answer (%s)", acc.finish)
	case brokenOff:
		return false, errorf(transient, "the provider broke off the reply (%s)", acc.finish)
	case malformedCall:
		return false, errorf(badReply, "the provider could not read the model's tool call (%s)", acc.finish)
	case unknownEnding:
		return false, errorf(badReply, "the reply may be incomplete: its finish reason, %q, is unknown", acc.finish)
	}
	switch {
	case len(acc.calls) > 0:
		// Some servers report "tool_calls" even when the limit cut the arguments.
		return endsEarly(acc.calls[len(acc.calls)-1].Arguments), nil
	case end == calledTools:
		return false, errorf(badReply, "the reply lacked the tool call that it announced")
	case allowEmpty || !isBlank(acc.text.String()):
		return false, nil
	case !isBlank(acc.reasoning.String()):
		return false, errorf(badReply, "the reply was empty but for its reasoning")
	}
	return false, errorf(badReply, "the reply was empty")
}

// endsEarly reports whether s is the beginning of a JSON value, but not all of one.
func endsEarly(s string) bool {
	err := json.NewDecoder(strings.NewReader(s)).Decode(new(json.RawMessage))
	return errors.Is(err, io.ErrUnexpectedEOF)
}

func (acc *accumulator) keep(raw json.RawMessage, kind itemKind) {
	acc.native.Items = append(acc.native.Items, item{kind, raw})
}

// trimItems leaves the items that can go back. Both APIs that have items refuse
// reasoning that leads to nothing.
func (acc *accumulator) trimItems(replayable bool) {
	items := acc.native.Items
	for len(items) > 0 && items[len(items)-1].Kind == reasoningItem {
		items = items[:len(items)-1]
	}
	if !replayable || len(acc.calls) == 0 && isBlank(acc.text.String()) {
		items = nil
	}
	acc.native.Items, acc.signed = items, len(items) > 0
}

// dropRepeatedCalls keeps one of the calls that have the same id, name and
// arguments. Some servers stream a call in pieces, and then again whole.
func (acc *accumulator) dropRepeatedCalls() {
	for i, call := range slices.Backward(acc.calls) {
		if call.ID != "" && slices.Contains(acc.calls[:i], call) {
			acc.dropCall(i)
		}
	}
}

func (acc *accumulator) dropCall(n int) {
	acc.calls = slices.Delete(acc.calls, n, n+1)
	if n < len(acc.native.Extras) {
		acc.native.Extras = slices.Delete(acc.native.Extras, n, n+1)
	}
	seen := 0
	acc.native.Items = slices.DeleteFunc(acc.native.Items, func(it item) bool {
		if it.Kind != callItem {
			return false
		}
		seen++
		return seen == n+1
	})
}

// message returns the reply as the message that follows t in h.
func (acc *accumulator) message(h *History, t *transcript, cut bool) orchestrator.Message {
	m := orchestrator.Message{
		Role: orchestrator.Assistant, Origin: t.Origin,
		Text: acc.text.String(), Reasoning: acc.reasoning.String(), Calls: acc.calls,
	}
	h.nameCalls(m.Calls)
	for i, call := range m.Calls {
		if isBlank(call.Arguments) && !cut {
			m.Calls[i].Arguments = "{}"
		}
	}
	n := acc.native
	if acc.signed {
		n.PrefixHash = t.hashBefore(m)
	}
	if acc.signed || n.Bare || n.Tags != [2]string{} || n.Details != nil || n.Extras != nil {
		n.Version = nativeVersion
		m.Native = marshal(n)
	}
	return m
}
