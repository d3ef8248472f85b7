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

// Providers refuse empty content, and a call without a result.
const (
	emptyText   = "(empty)"
	emptyResult = "(no output)"
	notRun      = "This call was not run."
)

// prefix is what comes before a request's messages, with who reads them.
type prefix struct {
	Format catalog.Format
	Origin string // provider/model
	System string
	Tools  []Tool
}

func (p prefix) equal(other prefix) bool {
	sameTool := func(a, b Tool) bool {
		return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Schema, b.Schema)
	}
	return p.Format == other.Format && p.Origin == other.Origin && p.System == other.System &&
		slices.EqualFunc(p.Tools, other.Tools, sameTool)
}

// entry is a message, reduced to what the model that reads it will accept.
type entry struct {
	Role      orchestrator.Role
	Text      string              `json:",omitempty"`
	Reasoning string              `json:",omitempty"`
	Calls     []orchestrator.Call `json:",omitempty"`
	CallID    string              `json:",omitempty"`
	Failed    bool                `json:",omitempty"`
	native
}

// pendingCall is a call that has no result yet.
type pendingCall struct{ id, sentID string }

// transcript is a history as one model is sent it, in no particular wire format.
type transcript struct {
	prefix
	// tools is prefix.Tools, each with a valid schema.
	tools   []Tool
	entries []entry
	encoded encodedList
	// messages is how many of the history's messages have been added.
	messages int
	pending  []pendingCall
	// signed says that some entry holds signed reasoning.
	signed bool

	// digest and size cover the JSON of the prefix and the entries.
	digest hash.Hash
	size   int
	// The provider counted the first countedSize bytes as countedTokens, and then
	// wrote lastOutput tokens.
	countedSize, countedTokens, lastOutput int
}

func newTranscript(p prefix) *transcript {
	p.Tools = slices.Clone(p.Tools)
	t := &transcript{prefix: p, tools: slices.Clone(p.Tools), digest: sha256.New()}
	for i, tool := range t.tools {
		if !isObject(string(tool.Schema)) {
			t.tools[i].Schema = json.RawMessage(`{"type":"object","properties":{}}`)
		}
	}
	t.measure(prefix{p.Format, p.Origin, p.System, t.tools})
	return t
}

func (t *transcript) measure(v any) {
	data := marshal(v)
	t.digest.Write(data)
	t.size += len(data)
}

func (t *transcript) append(e entry) {
	t.entries = append(t.entries, e)
	t.measure(e)
}

// add appends a message. Its signed reasoning is kept only if keepSigned is set.
func (t *transcript) add(m orchestrator.Message, keepSigned bool) {
	answered := slices.IndexFunc(t.pending, func(p pendingCall) bool { return p.id == m.CallID })
	if m.Role == orchestrator.Tool && answered >= 0 {
		t.append(entry{Role: m.Role, CallID: t.pending[answered].sentID, Text: orElse(m.Text, emptyResult), Failed: m.Failed})
		t.pending = slices.Delete(t.pending, answered, answered+1)
		return
	}
	t.answerPending()
	if m.Role == orchestrator.Assistant {
		t.addAssistant(m, keepSigned)
		return
	}
	// A result without its call goes as the user's text.
	t.append(entry{Role: orchestrator.User, Text: orElse(m.Text, emptyText)})
}

func (t *transcript) answerPending() {
	for _, p := range t.pending {
		t.append(entry{Role: orchestrator.Tool, CallID: p.sentID, Text: notRun, Failed: true})
	}
	t.pending = nil
}

func (t *transcript) addAssistant(m orchestrator.Message, keepSigned bool) {
	e := entry{Role: m.Role, Text: m.Text}
	if len(m.Calls) == 0 {
		e.Text = orElse(m.Text, emptyText)
	}
	own := m.Origin == t.Origin
	stored := parseNative(m.Native)
	signed := stored.PrefixHash != ""
	if own && (!signed || keepSigned && stored.PrefixHash == t.hashBefore(m)) {
		e.Reasoning, e.native = m.Reasoning, stored
		t.signed = t.signed || signed
	}
	for _, call := range m.Calls {
		sent := orchestrator.Call{ID: call.ID, Name: legalName(call.Name), Arguments: call.Arguments}
		if !own {
			sent.ID = portableID(call.ID)
		}
		if !isObject(call.Arguments) {
			sent.Arguments = "{}"
		}
		e.Calls = append(e.Calls, sent)
		t.pending = append(t.pending, pendingCall{call.ID, sent.ID})
	}
	if e.itemsMatchCalls() {
		e.Text, e.Reasoning = "", "" // The items hold them.
	} else {
		e.Items = nil
	}
	t.append(e)
}

// hashBefore digests the transcript so far, with the shape of the reply m that follows it.
func (t *transcript) hashBefore(m orchestrator.Message) string {
	sum := sha256.Sum256(fmt.Appendf(t.digest.Sum(nil), "%d %s", len(m.Calls), m.Text))
	return hex.EncodeToString(sum[:12])
}

// tokens estimates the request's input tokens, at bytesEach for those that the
// provider has not yet counted.
func (t *transcript) tokens(bytesEach int) int {
	return t.countedTokens + (t.size-t.countedSize)/bytesEach
}

// maxTokens bounds the request's input tokens: no token is shorter than a byte.
func (t *transcript) maxTokens() int {
	const template = 512 // what a provider may add, such as its instructions for tools
	return t.tokens(1) + t.lastOutput + template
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

// legalName makes a tool name that a model made up acceptable to any provider.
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
