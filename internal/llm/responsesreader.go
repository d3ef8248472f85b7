package llm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"dsr/internal/catalog"
	"dsr/orchestrator"
)

type responsesEvent struct {
	Type     string          `json:"type"`
	Delta    anyString       `json:"delta"`
	Item     json.RawMessage `json:"item"`
	Response *response       `json:"response"`
	Error    json.RawMessage `json:"error"`
	Object   string          `json:"object"`
}

type response struct {
	Status     string            `json:"status"`
	Output     []json.RawMessage `json:"output"`
	Error      json.RawMessage   `json:"error"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input   count        `json:"input_tokens"`
		Output  count        `json:"output_tokens"`
		Details cacheDetails `json:"input_tokens_details"`
	} `json:"usage"`
}

type outputItem struct {
	raw       json.RawMessage
	Type      string       `json:"type"`
	ID        string       `json:"id"`
	CallID    string       `json:"call_id"`
	Name      string       `json:"name"`
	Arguments anyString    `json:"arguments"`
	Encrypted string       `json:"encrypted_content"`
	Content   []outputPart `json:"content"`
	Summary   []outputPart `json:"summary"`
}

type outputPart struct {
	Text    string `json:"text"`
	Refusal string `json:"refusal"`
}

type responsesReader struct {
	*accumulator
	items []outputItem
	// streamed is the text of the deltas, for a server that sends no whole items.
	streamed strings.Builder
}

func (r *responsesReader) event(name string, data []byte) *requestError {
	var e responsesEvent
	if err := json.Unmarshal(data, &e); err != nil {
		return unreadable(err)
	}
	r.produced += len(e.Delta)
	if e.Object == "response" {
		if err := json.Unmarshal(data, &e.Response); err != nil {
			return unreadable(err)
		}
		e.Type = "response." + e.Response.Status
	}
	switch kind := strings.TrimPrefix(cmp.Or(e.Type, name), "response."); {
	case kind == "error" || present(e.Error):
		return streamError(data)
	case kind == "output_text.delta":
		r.streamed.WriteString(string(e.Delta))
	case kind == "output_item.added":
		r.produced++
	case kind == "output_item.done":
		r.produced++
		return r.add(e.Item)
	case kind == "completed" || kind == "incomplete" || kind == "failed" || kind == "cancelled":
		return r.conclude(kind, cmp.Or(e.Response, &response{}))
	}
	return nil
}

func (r *responsesReader) add(raw json.RawMessage) *requestError {
	it := outputItem{raw: raw}
	if err := json.Unmarshal(raw, &it); err != nil {
		return unreadable(err)
	}
	if it.Type != "" {
		r.items = append(r.items, it)
	}
	return nil
}

func (r *responsesReader) conclude(status string, resp *response) *requestError {
	u := resp.Usage
	r.tokens = catalog.Tokens{
		Input:      u.Input.int(),
		Cached:     u.Details.Cached.int(),
		CacheWrite: u.Details.Written.int(),
		Output:     u.Output.int(),
	}
	if present(resp.Error) {
		return streamError(resp.Error)
	}
	// The final list fills the gaps of the stream: items that were never
	// announced as done, and encrypted reasoning that Azure gives only here.
	if streamed := r.items; len(resp.Output) >= len(streamed) {
		r.items = nil
		for _, raw := range resp.Output {
			if f := r.add(raw); f != nil {
				return f
			}
		}
		for i, final := range r.items {
			j := slices.IndexFunc(streamed, func(it outputItem) bool { return it.ID == final.ID && it.Type == final.Type })
			if j >= 0 && final.ID != "" && (streamed[j].Encrypted != "" || final.Encrypted == "") {
				r.items[i] = streamed[j]
			}
		}
	}
	r.finish, r.last = resp.finish(status), true
	return nil
}

// finish returns the finish reason of a response that came in an event of this status.
func (resp *response) finish(status string) string {
	if status == "completed" {
		status = cmp.Or(resp.Status, status)
	}
	reason := resp.Incomplete.Reason
	switch endingOf(reason) {
	case hitOutputLimit, hitContextWindow, blocked:
		return reason
	}
	if reason != "" {
		return "incomplete: " + reason
	}
	return status
}

func (r *responsesReader) close() {
	var thoughts []string
	replayable := true
	for _, it := range r.items {
		switch it.Type {
		case "reasoning":
			for _, part := range slices.Concat(it.Summary, it.Content) {
				thoughts = append(thoughts, part.Text)
			}
			// With nothing stored, an id alone names an item that the server can't find.
			replayable = replayable && (it.Encrypted != "" || len(it.Content) > 0)
			r.keep(it.raw, reasoningItem)
		case "message":
			for _, part := range it.Content {
				r.text.WriteString(part.Text)
				if part.Refusal != "" && r.finish != "" {
					r.finish = "refusal"
				}
			}
			r.keep(it.raw, textItem)
		case "function_call":
			r.calls = append(r.calls, orchestrator.Call{ID: it.CallID, Name: it.Name, Arguments: string(it.Arguments)})
			rest := members(it.raw)
			for _, name := range [...]string{"call_id", "name", "arguments"} {
				delete(rest, name)
			}
			r.keep(marshal(rest), callItem)
		}
	}
	r.reasoning.WriteString(strings.Join(thoughts, "\n\n"))
	if r.text.Len() == 0 && r.streamed.Len() > 0 {
		r.text.WriteString(r.streamed.String())
		replayable = false
	}
	r.trimItems(replayable)
}
