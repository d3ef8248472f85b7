package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Request is what a client sent, in the same terms for every API.
type Request struct {
	// Number counts requests from 1, in their order of arrival.
	Number int
	// API is "chat", "responses" or "messages".
	Provider, API, Model string
	// Effort is "off" however the API spells that, and "default" if none was sent.
	Effort    string
	MaxTokens int
	Tools     []string
	System    string
	Messages  []Message

	Header http.Header
	Body   []byte

	// Match is that of the conversation that answered.
	Match  string
	Status int
	// Refusal says what was wrong with the request. A scripted fault is no refusal.
	Refusal string
}

// Message is one entry of a conversation. Its role is "user", "assistant" or "tool".
type Message struct {
	Role, Text, Reasoning string
	Calls                 []Call

	callIDs []string // of Calls, or of the one call that a tool message answers
}

// Turn returns which reply the request asks for, counting from 1.
func (r *Request) Turn() int {
	n := 1
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			n++
		}
	}
	return n
}

// Summary describes the request in one line.
func (r *Request) Summary() string {
	line := fmt.Sprintf("%d provider=%s model=%s effort=%s turn=%d match=%q tools=%s status=%d",
		r.Number, r.Provider, r.Model, r.Effort, r.Turn(), r.Match, strings.Join(r.Tools, ","), r.Status)
	if r.Refusal != "" {
		line += fmt.Sprintf(" refused=%q", r.Refusal)
	}
	return line
}

// Transcript returns the summary, then each part of the request after a label:
// tools, system, user, reasoning, assistant, call or tool.
func (r *Request) Transcript() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\ntools: %s\nsystem: %s\n", r.Summary(), strings.Join(r.Tools, " "), r.System)
	for _, m := range r.Messages {
		if m.Reasoning != "" {
			fmt.Fprintf(&b, "reasoning: %s\n", m.Reasoning)
		}
		fmt.Fprintf(&b, "%s: %s\n", m.Role, m.Text)
		for _, call := range m.Calls {
			fmt.Fprintf(&b, "call: %s %s\n", call.Name, call.Arguments)
		}
	}
	return b.String()
}

// latest returns what has been said since the model's last turn.
func (r *Request) latest() string {
	var texts []string
	for _, m := range r.Messages {
		texts = append(texts, m.Text)
		if m.Role == "assistant" {
			texts = texts[:0]
		}
	}
	return strings.Join(texts, "\n")
}

func (r *Request) tokens() int { return len(r.Body) / 4 }

func (r *Request) setEffort(effort string) error {
	if effort == "off" {
		return invalid("reasoning_effort: unknown variant `off`, expected one of `none`, `minimal`, `low`, `medium`, " +
			"`high`, `xhigh`, `max`")
	}
	r.Effort = cmp.Or(effort, "default")
	if effort == "none" {
		r.Effort = "off"
	}
	return nil
}

func (r *Request) addTool(name string, schema json.RawMessage) error {
	var root struct{ Type string }
	switch {
	case !isIdentifier(name) || len(name) > 64:
		return invalid("Invalid tool name %q: expected a string that matches '^[a-zA-Z0-9_-]{1,64}$'.", name)
	case slices.Contains(r.Tools, name):
		return invalid("Tool names must be unique: %s.", name)
	case json.Unmarshal(schema, &root) != nil || root.Type != "object":
		return invalid("Invalid schema for function '%s': schema must be a JSON Schema of 'type: \"object\"'.", name)
	}
	r.Tools = append(r.Tools, name)
	return nil
}

// checkHistory refuses what every API does: a call that isn't answered at once
// and exactly once, a result of no call, and a call that can't be read.
func (r *Request) checkHistory() error {
	var open []string
	for i, m := range r.Messages {
		if m.Role == "tool" {
			at := slices.Index(open, m.callIDs[0])
			if at < 0 {
				return invalid("messages[%d]: a tool result must answer a preceding tool call; found id %q", i, m.callIDs[0])
			}
			if m.Text == "" {
				return invalid("messages[%d]: a tool result must not be empty", i)
			}
			open = slices.Delete(open, at, at+1)
			continue
		}
		if len(open) > 0 {
			break
		}
		for j, call := range m.Calls {
			id := m.callIDs[j]
			if id == "" || slices.Contains(open, id) || !isIdentifier(call.Name) || !json.Valid([]byte(call.Arguments)) {
				return invalid("messages[%d]: a tool call needs its own id, a valid name and JSON arguments; found %q %q %q", i, id,
					call.Name, call.Arguments)
			}
			open = append(open, id)
		}
	}
	switch {
	case len(open) > 0:
		return invalid("Each tool call must be followed by its result; none was found for %s.", strings.Join(open, ", "))
	case len(r.Messages) == 0 || r.Messages[len(r.Messages)-1].Role == "assistant":
		return invalid("The conversation must end with a user message or a tool result.")
	}
	return nil
}

func isIdentifier(s string) bool {
	return s != "" && strings.Trim(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == ""
}

// parts is content that an API takes either as a string or as a list of text parts.
type parts []struct{ Type, Text string }

func (p *parts) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(asTextBlocks(data), (*[]struct{ Type, Text string })(p))
}

func (p parts) String() string {
	texts := make([]string, len(p))
	for i, part := range p {
		texts[i] = part.Text
	}
	return strings.Join(texts, "\n")
}

// asTextBlocks turns a JSON string into a list of one text block.
func asTextBlocks(data []byte) []byte {
	if data[0] != '"' {
		return data
	}
	return fmt.Appendf(nil, `[{"type":"text","text":%s}]`, data)
}

// refusal is an error as an API reports it.
type refusal struct {
	status        int
	code, message string
}

func (r *refusal) Error() string { return r.message }

func invalid(format string, args ...any) error {
	return &refusal{http.StatusBadRequest, "invalid_request_error", fmt.Sprintf(format, args...)}
}
