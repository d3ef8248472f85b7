package llm

import (
	"encoding/json"
	"errors"
	"io"
	"strings"

	"dsr/internal/catalog"
	"dsr/orchestrator"
)

const bytesPerToken = 4

// reader folds the events of one response into a draft.
type reader interface {
	// event takes the JSON of one event, or of a response that is no stream.
	event(name string, data []byte) *requestError
	// close is called once, after the last event.
	close()
}

// draft is a reply as it streams in.
type draft struct {
	text, reasoning strings.Builder
	calls           []orchestrator.Call
	native          native
	// bound says that native is valid only after the prefix that produced it.
	bound bool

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

// verdict says whether the output limit ended the reply, or why it is no reply.
func (d *draft) verdict() (cut bool, f *requestError) {
	// Gemini adds the particulars after a colon.
	finish, _, _ := strings.Cut(strings.ToLower(d.finish), ":")
	switch finish {
	case "":
		return false, &requestError{kind: transient, text: "the stream ended before the reply did"}
	case "length", "max_tokens", "max_output_tokens", "model_length":
		return true, nil
	case "content_filter", "sensitive", "refusal", "safety", "prohibited_content", "recitation":
		return false, &requestError{kind: filtered, text: "the provider would not answer (" + d.finish + ")"}
	case "model_context_window_exceeded":
		return false, &requestError{kind: overflow, text: "the reply filled the context window"}
	case "insufficient_system_resource", "aborted", "abort", "network_error", "error", "failed", "cancelled", "incomplete", "pause_turn":
		return false, &requestError{kind: transient, text: "the provider broke off the reply (" + d.finish + ")"}
	case "function_call_filter", "malformed_function_call", "unexpected_tool_call":
		return false, &requestError{kind: transient, text: "the provider could not read the model's tool call (" + d.finish + ")"}
	}
	switch {
	case len(d.calls) > 0:
		// Some servers report "tool_calls" even when the limit cut the arguments.
		return endsEarly(d.calls[len(d.calls)-1].Arguments), nil
	case finish == "tool_calls" || finish == "tool_use":
		return false, &requestError{kind: transient, text: "the reply lacked the tool call that it announced"}
	case !isBlank(d.text.String()):
		return false, nil
	case !isBlank(d.reasoning.String()):
		return false, &requestError{kind: transient, text: "the reply was empty but for its reasoning"}
	}
	return false, &requestError{kind: transient, text: "the reply was empty"}
}

// endsEarly reports whether s is the beginning of a JSON value, but not all of one.
func endsEarly(s string) bool {
	return errors.Is(json.NewDecoder(strings.NewReader(s)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

// message turns the draft into the message that follows t in h.
func (d *draft) message(h *History, t *transcript, cut bool) orchestrator.Message {
	m := orchestrator.Message{
		Role: orchestrator.Assistant, Origin: t.origin,
		Text: d.text.String(), Reasoning: d.reasoning.String(), Calls: d.calls,
	}
	h.nameCalls(m.Calls)
	for i, call := range m.Calls {
		if isBlank(call.Arguments) && !cut {
			m.Calls[i].Arguments = "{}"
		}
	}
	n := d.native
	if d.bound {
		n.Seal = t.seal(m)
	}
	if n.Seal != "" || n.Bare || n.Tags != [2]string{} || n.Details != nil || n.Extras != nil {
		n.Version = nativeVersion
		m.Native = marshal(n)
	}
	return m
}

// marshal encodes v, in which any raw JSON is known to be valid.
func marshal(v any) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// present reports whether a member was there, and not null.
func present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

// count is a number of tokens, as any server may write one.
type count float64

func (c count) int() int { return int(min(max(c, 0), 1e9)) }

// loose is a string that a server may send as another JSON value, which then
// stands as its own text.
type loose string

func (l *loose) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(l))
	}
	*l = loose(data)
	return nil
}

func unreadable(err error) *requestError {
	return &requestError{kind: transient, text: "unreadable event in the stream: " + err.Error()}
}
