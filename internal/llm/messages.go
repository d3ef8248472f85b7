package llm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"dsr/internal/catalog"
	"dsr/orchestrator"
)

// messagesFormat is Anthropic's Messages API. The last block of a transcript
// stays open, so that the next can join its message and the request can mark
// it for the cache.
type messagesFormat struct{}

const cacheMark = `"cache_control":{"type":"ephemeral"}`

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type thinkingBlock struct {
	Type      string `json:"type"`
	Thinking  string `json:"thinking"`
	Signature string `json:"signature"`
}

type resultBlock struct {
	Type    string `json:"type"`
	CallID  string `json:"tool_use_id"`
	Content string `json:"content"`
	Failed  bool   `json:"is_error,omitempty"`
}

type messagesTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
}

const bareToolUse = `{"type":"tool_use"}`

func (messagesFormat) path() string { return "/messages" }

func (messagesFormat) options(*attempt) string { return "" }

func (messagesFormat) begin(t *transcript) {
	before := `"tools":[`
	for _, tool := range t.tools {
		t.write(before)
		t.open(messagesTool{tool.Name, tool.Description, tool.schema()})
		before = "},"
	}
	if len(t.tools) > 0 {
		t.write("," + cacheMark + "}],")
	}
	if !isBlank(t.system) {
		t.write(`"system":[`)
		t.open(textBlock{"text", t.system})
		t.write("," + cacheMark + "}],")
	}
	t.write(`"messages":[`)
}

func (messagesFormat) block(t *transcript, role orchestrator.Role, block any) {
	switch t.role {
	case role:
		t.write("},")
	case "":
		t.write(`{"role":"` + string(role) + `","content":[`)
	default:
		t.write(`}]},{"role":"` + string(role) + `","content":[`)
	}
	t.role = role
	t.open(block)
}

func (f messagesFormat) user(t *transcript, text string) {
	f.block(t, orchestrator.User, textBlock{"text", text})
}

func (f messagesFormat) result(t *transcript, callID, text string, failed bool) {
	f.block(t, orchestrator.User, resultBlock{"tool_result", callID, text, failed})
}

func (f messagesFormat) assistant(t *transcript, m turn) {
	for block, call := range m.items(textBlock{"text", m.text}, bareToolUse) {
		f.block(t, orchestrator.Assistant, block)
		if call != nil {
			t.write(`,"id":`)
			t.value(call.ID)
			t.write(`,"name":`)
			t.value(call.Name)
			t.write(`,"input":`)
			t.value(json.RawMessage(strings.ToValidUTF8(call.Arguments, "\uFFFD")))
		}
	}
}

func (messagesFormat) end(t *transcript) string {
	if t.role == "" {
		return "]}"
	}
	return "," + cacheMark + "}]}]}"
}

func (messagesFormat) reader(d *draft) reader { return &messagesReader{draft: d} }

// messagesEvent is an event, the message inside one, or a whole response.
type messagesEvent struct {
	Type    string          `json:"type"`
	Index   int             `json:"index"`
	Message json.RawMessage `json:"message"`
	Block   json.RawMessage `json:"content_block"`
	Delta   blockPiece      `json:"delta"`
	Error   json.RawMessage `json:"error"`

	Content    []json.RawMessage `json:"content"`
	StopReason string            `json:"stop_reason"`
	Usage      messagesUsage     `json:"usage"`
}

type blockPiece struct {
	Type       string          `json:"type"`
	Text       string          `json:"text"`
	Thinking   string          `json:"thinking"`
	Signature  string          `json:"signature"`
	JSON       string          `json:"partial_json"`
	ID         string          `json:"id"`
	Name       string          `json:"name"`
	Input      json.RawMessage `json:"input"`
	StopReason string          `json:"stop_reason"`
}

type messagesUsage struct {
	Fresh   count `json:"input_tokens"`
	Cached  count `json:"cache_read_input_tokens"`
	Written count `json:"cache_creation_input_tokens"`
	Output  count `json:"output_tokens"`
}

type openBlock struct {
	index           int
	raw             json.RawMessage
	start           blockPiece
	body, signature strings.Builder
}

type messagesReader struct {
	*draft
	blocks []*openBlock
	usage  messagesUsage
}

func (r *messagesReader) event(name string, data []byte) *requestError {
	var e messagesEvent
	if err := json.Unmarshal(data, &e); err != nil {
		return unreadable(err)
	}
	kind := cmp.Or(e.Type, name)
	if kind == "error" || present(e.Error) {
		return classify(0, data)
	}
	r.count(e.Usage)
	r.finish = cmp.Or(e.Delta.StopReason, e.StopReason, r.finish)
	switch kind {
	case "message_start":
		if len(r.blocks) > 0 {
			return &requestError{kind: transient, text: "the stream began again halfway"}
		}
		if name != "message" && present(e.Message) {
			return r.event("message", e.Message)
		}
	case "message":
		for i, block := range e.Content {
			if f := r.start(i, block); f != nil {
				return f
			}
		}
	case "content_block_start":
		return r.start(e.Index, e.Block)
	case "content_block_delta":
		for _, b := range slices.Backward(r.blocks) {
			if b.index == e.Index {
				r.extend(b, e.Delta)
				return nil
			}
		}
		return &requestError{kind: transient, text: "the stream continued a block that it never began"}
	case "message_stop":
		r.last = true
	}
	return nil
}

// count keeps the latest of each figure: the last event may give output alone.
func (r *messagesReader) count(u messagesUsage) {
	old := r.usage
	u = messagesUsage{cmp.Or(u.Fresh, old.Fresh), cmp.Or(u.Cached, old.Cached), cmp.Or(u.Written, old.Written), cmp.Or(u.Output, old.Output)}
	r.usage = u
	r.tokens = catalog.Tokens{Input: u.Fresh.int() + u.Cached.int() + u.Written.int(), Cached: u.Cached.int(), CacheWrite: u.Written.int(), Output: u.Output.int()}
}

func (r *messagesReader) start(index int, raw json.RawMessage) *requestError {
	b := &openBlock{index: index, raw: raw}
	if err := json.Unmarshal(raw, &b.start); err != nil {
		return unreadable(err)
	}
	r.blocks = append(r.blocks, b)
	r.produced++
	r.extend(b, b.start)
	return nil
}

func (r *messagesReader) extend(b *openBlock, p blockPiece) {
	n, _ := b.body.WriteString(p.Text + p.Thinking + p.JSON)
	b.signature.WriteString(p.Signature)
	r.produced += n
}

func (r *messagesReader) close() {
	for _, b := range r.blocks {
		switch body := b.body.String(); b.start.Type {
		case "text":
			r.text.WriteString(body)
			if !isBlank(body) {
				r.keep(marshal(textBlock{"text", body}), prose)
			}
		case "thinking":
			r.reasoning.WriteString(body)
			if b.signature.Len() > 0 {
				r.keep(marshal(thinkingBlock{"thinking", body, b.signature.String()}), thought)
			}
		case "redacted_thinking":
			r.keep(b.raw, thought)
		case "tool_use":
			r.calls = append(r.calls, orchestrator.Call{ID: b.start.ID, Name: b.start.Name, Arguments: cmp.Or(body, string(b.start.Input))})
			r.keep(json.RawMessage(bareToolUse), toolCall)
		}
	}
	r.bind(slices.ContainsFunc(r.native.Items, func(it item) bool { return it.Kind == thought }))
}
