package llm

import (
	"dsr/orchestrator"
)

// responsesFormat is OpenAI's Responses API, with nothing stored on its side.
type responsesFormat struct{}

type responsesRequest struct {
	Model     string           `json:"model"`
	Stream    bool             `json:"stream"`
	Store     bool             `json:"store"`
	Include   []string         `json:"include,omitempty"`
	Reasoning reasoningOptions `json:"reasoning,omitzero"`
	MaxOutput int              `json:"max_output_tokens,omitempty"`
	CacheKey  string           `json:"prompt_cache_key,omitempty"`
	Tools     []responsesTool  `json:"tools,omitempty"`
}

type responsesTool struct {
	Type string `json:"type"`
	function
	Strict bool `json:"strict"`
}

type responsesText struct {
	Role    orchestrator.Role `json:"role"`
	Content string            `json:"content"`
}

type responsesCall struct {
	Type      string `json:"type"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type responsesResult struct {
	Type   string `json:"type"`
	CallID string `json:"call_id"`
	Output string `json:"output"`
}

func (responsesFormat) path() string { return "/responses" }

func (responsesFormat) reader(acc *accumulator) reader { return &responsesReader{accumulator: acc} }

func (f responsesFormat) request(a *attempt) body {
	t := a.transcript
	req := responsesRequest{Model: a.modelID, Stream: true, MaxOutput: a.maxOutput}
	req.Reasoning.Effort = effortName(a.used.Effort)
	takesNoEffort := a.model.Efforts != nil && len(a.model.Efforts) == 0
	if !a.adjusted.noReasoning && !takesNoEffort {
		req.Include = []string{"reasoning.encrypted_content"}
	}
	if a.wantsSummary() {
		req.Reasoning.Summary = "auto"
	}
	if a.call.CacheKey != "" {
		req.CacheKey = portableID(a.call.CacheKey)
	}
	for _, tool := range t.tools {
		req.Tools = append(req.Tools, responsesTool{Type: "function", function: function(tool)})
	}
	return withList(a, req, "input", f)
}

func (responsesFormat) list(a *attempt, start, end int) (input []any) {
	t := a.transcript
	if start == 0 && t.System != "" {
		input = append(input, responsesText{"system", t.System})
	}
	for _, e := range t.entries[start:end] {
		switch e.Role {
		case orchestrator.Tool:
			input = append(input, responsesResult{"function_call_output", e.CallID, e.Text})
		case orchestrator.Assistant:
			for _, p := range e.parts() {
				input = append(input, responsesItem(p))
			}
		default:
			input = append(input, responsesText{e.Role, e.Text})
		}
	}
	return input
}

func responsesItem(p part) any {
	switch {
	case p.call == nil && p.raw == nil:
		return responsesText{orchestrator.Assistant, p.text}
	case p.call == nil:
		return p.raw
	case p.raw == nil:
		return responsesCall{"function_call", p.call.ID, p.call.Name, p.call.Arguments}
	}
	// The model's own item goes back with any members that dsr does not know.
	item := members(p.raw)
	item["call_id"] = marshal(p.call.ID)
	item["name"] = marshal(p.call.Name)
	item["arguments"] = marshal(p.call.Arguments)
	return item
}
