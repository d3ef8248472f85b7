package llm

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
)

// relayedRequest is a request that another program wrote, in the format that its path shows.
type relayedRequest struct {
	format
	members map[string]json.RawMessage
}

// CanRelay reports whether a [Relay] can meter the requests to a path.
func CanRelay(path string) bool { return formatAt(path) != nil }

func formatAt(path string) format {
	for _, f := range []format{chatFormat{}, responsesFormat{}, messagesFormat{}} {
		if path == "/v1"+f.path() {
			return f
		}
	}
	if f, ok := geminiAt(path); ok {
		return f
	}
	return nil
}

func readRelayed(path string, body []byte) *relayedRequest {
	r := &relayedRequest{format: formatAt(path)}
	_ = json.Unmarshal(body, &r.members) // Then it names no model.
	return r
}

func (r *relayedRequest) request(*attempt) body { return body{marshal(r.members)} }

func (r *relayedRequest) model() (name string) {
	if gemini, ok := r.format.(geminiFormat); ok && r.members != nil {
		return gemini.model
	}
	_ = json.Unmarshal(r.members["model"], &name) // There may be none.
	return name
}

// limitField returns the member that limits the output, and the one that holds it, if any does.
func (r *relayedRequest) limitField() (parent, field string) {
	switch r.format.(type) {
	case geminiFormat:
		return "generationConfig", "maxOutputTokens"
	case responsesFormat:
		return "", "max_output_tokens"
	}
	if present(r.members["max_completion_tokens"]) {
		return "", "max_completion_tokens"
	}
	return "", "max_tokens"
}

// object returns the members of a member, or the request's own for "".
func (r *relayedRequest) object(name string) map[string]json.RawMessage {
	if name == "" {
		return r.members
	}
	members := map[string]json.RawMessage{}
	if present(r.members[name]) {
		_ = json.Unmarshal(r.members[name], &members) // The provider refuses any other value.
	}
	return members
}

// limit returns the limit on output tokens, or 0.
func (r *relayedRequest) limit() (tokens int) {
	parent, field := r.limitField()
	_ = json.Unmarshal(r.object(parent)[field], &tokens) // There may be none.
	return max(tokens, 0)
}

func (r *relayedRequest) setLimit(tokens int) {
	parent, field := r.limitField()
	members := r.object(parent)
	members[field] = marshal(tokens)
	if parent != "" {
		r.members[parent] = marshal(members)
	}
	r.fitThinking(tokens)
}

// fitThinking keeps a budget for thinking below the limit on output, or Anthropic would refuse the request.
func (r *relayedRequest) fitThinking(limit int) {
	const leastThinking = 1024
	thinking := r.object("thinking")
	var budget int
	_ = json.Unmarshal(thinking["budget_tokens"], &budget) // There may be none.
	switch {
	case budget < limit:
	case limit <= leastThinking:
		delete(r.members, "thinking")
		delete(r.members, "context_management") // An edit that clears thinking is refused without it.
	default:
		thinking["budget_tokens"] = marshal(limit - 1)
		r.members["thinking"] = marshal(thinking)
	}
}

// hostedTool names a tool of the request's that the provider would run, or returns "". Such a tool reaches
// the network for the program, and is billed apart from the tokens that the meter counts.
func (r *relayedRequest) hostedTool() string {
	const (
		switches = "web_search_options mcp_servers enable_search"
		kinds    = `web_search web_fetch file_search code_execution code_interpreter image_generation mcp x_search
			googleSearch google_search googleMaps urlContext url_context codeExecution fileSearch`
	)
	for name := range strings.FieldsSeq(switches) {
		if value := string(r.members[name]); value != "" && value != "null" && value != "false" && value != "[]" {
			return name
		}
	}
	var tools []map[string]json.RawMessage
	_ = json.Unmarshal(r.members["tools"], &tools) // There may be none.
	for _, tool := range tools {
		var kind string
		_ = json.Unmarshal(tool["type"], &kind) // Gemini's have a member of that name instead.
		for name := range strings.FieldsSeq(kinds) {
			if strings.HasPrefix(kind, name) || tool[name] != nil {
				return name
			}
		}
	}
	return ""
}

// relayed returns a copy of t that sends a program's request, with the program's headers and the provider's key.
func (t *target) relayed(in *http.Request, sent *relayedRequest) *target {
	copied, url := *t, *t.url
	copied.url, copied.format, copied.header = &url, sent, in.Header.Clone()
	url.Path = strings.TrimSuffix(url.Path, t.format.path())
	url.RawQuery = strings.Trim(url.RawQuery+"&"+in.URL.RawQuery, "&")

	const notPassed = "Authorization X-Api-Key X-Goog-Api-Key Accept-Encoding Connection Content-Length"
	for name := range strings.FieldsSeq(notPassed) {
		copied.header.Del(name)
	}
	own := t.header.Clone()
	for name := range strings.FieldsSeq("User-Agent Accept Anthropic-Beta") {
		if in.Header.Get(name) != "" {
			own.Del(name)
		}
	}
	maps.Copy(copied.header, own)
	if _, ok := sent.format.(geminiFormat); ok {
		toGemini(&copied)
	}
	url.Path += sent.path()
	return &copied
}
