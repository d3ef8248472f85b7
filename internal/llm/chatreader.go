package llm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"dsr/internal/catalog"
	"dsr/orchestrator"
)

const maxCalls = 1000

type chatChunk struct {
	Choices []struct {
		Delta   *chatDelta `json:"delta"`
		Message *chatDelta `json:"message"` // from a server that does not stream
		Finish  string     `json:"finish_reason"`
		// Upstream is the finish reason that a broker was given.
		Upstream anyString       `json:"native_finish_reason"`
		Usage    *chatUsage      `json:"usage"`
		Error    json.RawMessage `json:"error"`
	} `json:"choices"`
	Usage *chatUsage `json:"usage"`
	Groq  struct {
		Usage *chatUsage `json:"usage"`
	} `json:"x_groq"`
	Fingerprint anyString       `json:"system_fingerprint"`
	Object      string          `json:"object"`
	Error       json.RawMessage `json:"error"`
}

type chatDelta struct {
	Content          chatContent       `json:"content"`
	Refusal          string            `json:"refusal"`
	ReasoningContent string            `json:"reasoning_content"`
	Reasoning        string            `json:"reasoning"`
	Details          []json.RawMessage `json:"reasoning_details"`
	Calls            []callFragment    `json:"tool_calls"`
}

type callFragment struct {
	Index    *int      `json:"index"`
	ID       anyString `json:"id"`
	Function struct {
		Name      string    `json:"name"`
		Arguments anyString `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

// chatContent is a string, or a list of parts that are text or thinking.
type chatContent struct{ text, thinking string }

func (c *chatContent) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return (*anyString)(&c.text).UnmarshalJSON(data)
	}
	var parts []struct {
		Text     string `json:"text"`
		Thinking []struct {
			Text string `json:"text"`
		} `json:"thinking"`
	}
	err := json.Unmarshal(data, &parts)
	var text, thinking strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
		for _, inner := range part.Thinking {
			thinking.WriteString(inner.Text)
		}
	}
	*c = chatContent{text.String(), thinking.String()}
	return err
}

type chatUsage struct {
	Prompt     count        `json:"prompt_tokens"`
	Completion count        `json:"completion_tokens"`
	Total      count        `json:"total_tokens"`
	Details    cacheDetails `json:"prompt_tokens_details"`
	CacheHit   count        `json:"prompt_cache_hit_tokens"`
	Cached     count        `json:"cached_tokens"`

	Cost        json.RawMessage `json:"cost"`
	OwnKey      bool            `json:"is_byok"`
	CostDetails struct {
		Upstream float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

type cacheDetails struct {
	Cached  count `json:"cached_tokens"`
	Written count `json:"cache_write_tokens"`
}

type chatReader struct {
	*accumulator
	open    []*openCall
	details []*detail
	refused bool
	// billed says that the latest chunk held the final count and nothing else.
	billed bool
}

type openCall struct {
	index     *int
	id, name  string
	arguments []byte
	extra     json.RawMessage
}

func (r *chatReader) event(name string, data []byte) *requestError {
	var chunk chatChunk
	if err := json.Unmarshal(data, &chunk); err != nil {
		return unreadable(err)
	}
	r.count(cmp.Or(chunk.Usage, chunk.Groq.Usage))
	if present(chunk.Error) || name == "error" || chunk.Object == "error" {
		return streamError(data)
	}
	r.fingerprint = cmp.Or(r.fingerprint, string(chunk.Fingerprint))
	r.billed = len(chunk.Choices) == 0 && r.tokens.Output > 0
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := chunk.Choices[0]
	if chunk.Usage == nil {
		r.count(choice.Usage)
	}
	if present(choice.Error) {
		return streamError(choice.Error)
	}
	if choice.Delta != nil {
		r.delta(choice.Delta)
	} else if choice.Message != nil && r.produced == 0 {
		r.delta(choice.Message)
	}
	if len(r.open) > maxCalls {
		return errorf(rejected, "the reply is past the limit of %d tool calls", maxCalls)
	}
	// A closing "stop" must not hide an earlier "length".
	r.finish = cmp.Or(r.finish, choice.Finish)
	if choice.Finish != "" && choice.Finish != "stop" {
		r.finish = choice.Finish
	}
	// A broker may round an ending that it does not know to "stop".
	if end := endingOf(string(choice.Upstream)); end == blocked || end == malformedCall {
		r.finish = string(choice.Upstream)
	}
	return nil
}

// count keeps the latest usage: servers that repeat it give running totals.
func (r *chatReader) count(u *chatUsage) {
	if u == nil || u.Prompt+u.Completion == 0 {
		return
	}
	r.tokens = catalog.Tokens{
		Input:      u.Prompt.int(),
		Cached:     max(u.Details.Cached, u.CacheHit, u.Cached).int(),
		CacheWrite: u.Details.Written.int(),
		// Some servers count reasoning in the total alone.
		Output: max(u.Completion, u.Total-u.Prompt).int(),
	}
	var cost float64
	if present(u.Cost) && json.Unmarshal(u.Cost, &cost) == nil {
		if u.OwnKey {
			cost += u.CostDetails.Upstream
		}
		r.cost = new(max(cost, 0))
	}
}

func (r *chatReader) delta(d *chatDelta) {
	reasoning := cmp.Or(d.ReasoningContent, d.Reasoning, d.Content.thinking)
	r.native.Bare = r.native.Bare || d.ReasoningContent == "" && d.Reasoning != ""
	r.refused = r.refused || d.Refusal != ""
	r.text.WriteString(d.Content.text)
	r.reasoning.WriteString(reasoning)
	r.produced += len(d.Content.text) + len(reasoning) + len(d.Refusal)
	for _, raw := range d.Details {
		size := r.addDetail(raw)
		if reasoning == "" {
			r.produced += size
		}
	}
	for _, f := range d.Calls {
		if len(r.open) <= maxCalls {
			r.addFragment(f)
		}
	}
}

func (r *chatReader) addFragment(f callFragment) {
	size := len(f.ID) + len(f.Function.Name) + len(f.Function.Arguments)
	call := r.continued(f)
	if call == nil {
		if size == 0 {
			return
		}
		call = &openCall{index: f.Index}
		r.open = append(r.open, call)
	}
	call.id, call.name = cmp.Or(call.id, string(f.ID)), cmp.Or(call.name, f.Function.Name)
	if string(call.arguments) == "{}" && f.Function.Arguments != "" {
		call.arguments = nil // a placeholder in the first fragment
	}
	call.arguments = append(call.arguments, f.Function.Arguments...)
	if present(f.Extra) {
		call.extra = f.Extra
	}
	r.produced += size
}

// continued returns the call that a fragment belongs to, or nil if it starts
// one. Servers omit or repeat indexes, ids and names in every combination.
func (r *chatReader) continued(f callFragment) *openCall {
	id, name, arguments := string(f.ID), f.Function.Name, f.Function.Arguments
	at := func(c *openCall) bool { return f.Index == nil || c.index == nil || *c.index == *f.Index }
	named := func(c *openCall) bool { return id != "" && c.id == id }
	call := cmp.Or(r.latest(func(c *openCall) bool { return named(c) && at(c) }), r.latest(at))
	if call == nil && name == "" {
		return r.latest(func(c *openCall) bool { return id == "" || named(c) })
	}
	switch {
	case call == nil:
		return nil
	case name == "" && (id == "" || id == call.id):
		return call
	case name == "":
		// A new id on nameless arguments starts nothing while the last are unfinished.
		if arguments != "" && !whole(call.arguments) {
			return call
		}
		return nil
	case id != "" && call.id != "" && id != call.id, call.name != "" && name != call.name:
		return nil
	case arguments != "" && whole(call.arguments):
		return nil
	}
	return call
}

func (r *chatReader) latest(match func(*openCall) bool) *openCall {
	for _, call := range slices.Backward(r.open) {
		if match(call) {
			return call
		}
	}
	return nil
}

func whole(arguments []byte) bool {
	return bytes.HasSuffix(bytes.TrimSpace(arguments), []byte("}")) && json.Valid(arguments)
}

func (r *chatReader) close() {
	var extras []json.RawMessage
	for _, call := range r.open {
		r.calls = append(r.calls, orchestrator.Call{ID: call.id, Name: call.name, Arguments: string(call.arguments)})
		extras = append(extras, call.extra)
	}
	if slices.ContainsFunc(extras, present) {
		r.native.Extras = extras
	}
	r.closeDetails()
	r.untagReasoning()
	// Some servers never give a finish reason. A closing count and then [DONE]
	// are not what a broken stream leaves.
	if r.finish == "" && r.billed && r.last {
		r.finish = "stop"
		if r.limit > 0 && r.tokens.Output >= r.limit {
			r.finish = "length"
		}
	}
	if r.refused && r.finish != "" {
		r.finish = "refusal"
	}
}

// untagReasoning takes out of the text the reasoning that a server with no
// parser for it leaves at its head, between tags.
func (r *chatReader) untagReasoning() {
	all := r.text.String()
	for _, tag := range [...]string{"think>", "thought>"} {
		rest, tagged := strings.CutPrefix(strings.TrimLeftFunc(all, unicode.IsSpace), "<"+tag)
		if !tagged || r.reasoning.Len() > 0 {
			continue
		}
		reasoning, answer, _ := strings.Cut(rest, "</"+tag)
		answer = strings.TrimLeftFunc(answer, unicode.IsSpace)
		r.native.Tags = [2]string{all[:len(all)-len(rest)], rest[len(reasoning) : len(rest)-len(answer)]}
		r.reasoning.WriteString(reasoning)
		r.text.Reset()
		r.text.WriteString(answer)
	}
}
