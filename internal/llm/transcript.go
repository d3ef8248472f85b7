package llm

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"slices"
	"strings"

	"dsr/internal/catalog"
	"dsr/orchestrator"
)

// format is a wire format. Its writers only ever append to a transcript.
type format interface {
	path() string
	// options returns the members that the format adds to a request, each
	// followed by a comma.
	options(*attempt) string
	// begin writes the system prompt and the tools, and opens the message list.
	begin(*transcript)
	user(t *transcript, text string)
	assistant(*transcript, turn)
	result(t *transcript, callID, text string, failed bool)
	// end returns what closes the request.
	end(*transcript) string
	reader(*draft) reader
}

func formatOf(f catalog.Format) format {
	switch f {
	case catalog.Responses:
		return responsesFormat{}
	case catalog.Messages:
		return messagesFormat{}
	}
	return chatFormat{}
}

// style is all that decides how a message is written.
type style struct {
	format       format
	origin       string
	replay       replay
	unsignedCall string
}

// replay says when reasoning goes back in chat completions.
type replay int

const (
	replayAsReceived replay = iota
	replayAlways
	replayNever
)

const nativeVersion = 1

// native is the content of [orchestrator.Message.Native].
type native struct {
	Version int `json:"v"`
	// Seal is set when Items or Details are valid only after the very bytes that
	// preceded them. It is the digest of those bytes.
	Seal  string `json:"seal,omitempty"`
	Items []item `json:"items,omitempty"`

	// The rest is from chat completions. Bare says that the reasoning came as
	// "reasoning", not "reasoning_content"; Extras has each call's extra_content.
	Bare    bool              `json:"bare,omitempty"`
	Details json.RawMessage   `json:"details,omitempty"`
	Extras  []json.RawMessage `json:"extras,omitempty"`
	// Tags stood before and after reasoning that came at the head of the text.
	Tags [2]string `json:"tags,omitzero"`
}

// turn is an assistant message, cut down to what its reader will accept.
type turn struct {
	text, reasoning string
	calls           []orchestrator.Call
	native
}

// Providers refuse empty content, and a call without a result.
const (
	emptyText   = "(empty)"
	emptyResult = "(no output)"
	notRun      = "This call was not run."
)

// transcript is the part of a request that grows from turn to turn. Bytes once
// written never change, so a request in flight can read them without a copy.
type transcript struct {
	style
	system string
	tools  []Tool

	buf      bytes.Buffer
	enc      *json.Encoder
	messages int               // how many of the history's are in buf
	role     orchestrator.Role // of the last entry written
	pending  [][2]string       // unanswered calls: the history's id and the wire's
	signed   bool              // some sealed reasoning is in buf

	digest hash.Hash
	hashed int

	// The provider counted the first countedBytes of buf as countedTokens, and
	// then wrote lastOutput tokens.
	countedBytes, countedTokens, lastOutput int
}

func newTranscript(s style, system string, tools []Tool) *transcript {
	t := &transcript{style: s, system: system, tools: slices.Clone(tools), digest: sha256.New()}
	t.enc = json.NewEncoder(&t.buf)
	t.enc.SetEscapeHTML(false)
	s.format.begin(t)
	return t
}

func (t *transcript) continues(s style, system string, tools []Tool) bool {
	return t.style == s && t.system == system && slices.EqualFunc(t.tools, tools, func(a, b Tool) bool {
		return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Schema, b.Schema)
	})
}

func (t *transcript) add(m orchestrator.Message, trustSeal bool) {
	if m.Role == orchestrator.Tool {
		if i := slices.IndexFunc(t.pending, func(p [2]string) bool { return p[0] == m.CallID }); i >= 0 {
			t.format.result(t, t.pending[i][1], orElse(m.Text, emptyResult), m.Failed)
			t.pending = slices.Delete(t.pending, i, i+1)
			return
		}
	}
	t.answerPending()
	if m.Role == orchestrator.Assistant {
		t.format.assistant(t, t.turn(m, trustSeal))
	} else {
		// A result without its call is plain text too.
		t.format.user(t, orElse(m.Text, emptyText))
	}
}

func (t *transcript) answerPending() {
	for _, p := range t.pending {
		t.format.result(t, p[1], notRun, true)
	}
	t.pending = nil
}

func (t *transcript) turn(m orchestrator.Message, trustSeal bool) turn {
	out, own := turn{text: m.Text}, m.Origin == t.origin
	if own {
		out.reasoning = m.Reasoning
		if json.Unmarshal(m.Native, &out.native) != nil || out.Version != nativeVersion {
			out.native = native{}
		}
	}
	if out.Seal != "" {
		if trustSeal && out.Seal == t.seal(m) {
			t.signed = true
		} else {
			out.reasoning, out.native = "", native{}
		}
	}
	if len(m.Calls) == 0 {
		out.text = orElse(m.Text, emptyText)
	}
	for _, call := range m.Calls {
		wire := orchestrator.Call{ID: call.ID, Name: legalName(call.Name), Arguments: call.Arguments}
		if !own {
			wire.ID = portableID(call.ID)
		}
		if !isObject(call.Arguments) {
			wire.Arguments = "{}"
		}
		out.calls = append(out.calls, wire)
		t.pending = append(t.pending, [2]string{call.ID, wire.ID})
	}
	return out
}

// seal digests the system prompt, the tools and the messages so far, with the
// shape of the reply m that follows them.
func (t *transcript) seal(m orchestrator.Message) string {
	t.digest.Write(t.buf.Bytes()[t.hashed:])
	t.hashed = t.buf.Len()
	sum := sha256.Sum256(fmt.Appendf(t.digest.Sum(nil), "%d %s", len(m.Calls), m.Text))
	return hex.EncodeToString(sum[:12])
}

// tokens estimates the input tokens of the request, at so many bytes for each
// that the provider has not yet counted.
func (t *transcript) tokens(bytesEach int) int {
	return t.countedTokens + (t.buf.Len()-t.countedBytes)/bytesEach
}

// mostTokens bounds the input tokens of the request: none is shorter than a byte.
func (t *transcript) mostTokens() int {
	const template = 512 // what a provider may add, such as its instructions for tools
	return t.tokens(1) + t.lastOutput + template
}

// write appends JSON syntax.
func (t *transcript) write(syntax string) { t.buf.WriteString(syntax) }

// value appends v, in which any raw JSON is known to be valid.
func (t *transcript) value(v any) {
	if err := t.enc.Encode(v); err != nil {
		panic(err)
	}
	t.buf.Truncate(t.buf.Len() - len("\n"))
}

// member appends a member of the request, and the comma after it.
func (t *transcript) member(name string, v any) {
	t.write(`"` + name + `":`)
	t.value(v)
	t.write(",")
}

// open appends the object v without its closing brace.
func (t *transcript) open(v any) {
	t.value(v)
	t.buf.Truncate(t.buf.Len() - len("}"))
}

// next begins an entry of a flat message list.
func (t *transcript) next(role orchestrator.Role) {
	if t.role != "" {
		t.write(",")
	}
	t.role = role
}

func (tool Tool) schema() json.RawMessage {
	if !isObject(string(tool.Schema)) {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return tool.Schema
}

func isObject(s string) bool {
	return strings.HasPrefix(strings.TrimSpace(s), "{") && json.Valid([]byte(s))
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }

func orElse(s, ifBlank string) string {
	if isBlank(s) {
		return ifBlank
	}
	return s
}

func illegal(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
}

// legalName mends a tool name that a model made up.
func legalName(name string) string {
	name = strings.Join(strings.FieldsFunc(name, illegal), "_")
	return cmp.Or(name[:min(len(name), 64)], "unnamed")
}

// idLength is the one length of call id that every provider takes.
const idLength = 9

// portableID returns an id that any provider takes in place of another's.
func portableID(id string) string {
	if id != "" && len(id) <= 40 && !strings.ContainsFunc(id, illegal) {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:])[:idLength]
}
