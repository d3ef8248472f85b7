package llm

import (
	"cmp"
	"encoding/json"
	"strings"
)

// detail is an entry of reasoning_details, which OpenRouter streams in pieces
// and wants back whole. Members that dsr does not know go back too.
type detail struct {
	detailHead
	members map[string]json.RawMessage
	text    strings.Builder
}

type detailHead struct {
	Type      string    `json:"type"`
	Index     anyString `json:"index"`
	Format    string    `json:"format"`
	Signature string    `json:"signature"`
	Text      string    `json:"text"`
	Summary   string    `json:"summary"`
}

// textMember names the member that grows, or "" for an entry that comes whole.
func (h detailHead) textMember() string {
	if member := strings.TrimPrefix(h.Type, "reasoning."); member == "text" || member == "summary" {
		return member
	}
	return ""
}

// addDetail takes a piece, and returns how many bytes of output it held.
func (r *chatReader) addDetail(raw json.RawMessage) int {
	var head detailHead
	var members map[string]json.RawMessage
	if json.Unmarshal(raw, &head) != nil || json.Unmarshal(raw, &members) != nil || members == nil {
		return 0
	}
	piece := head.Text + head.Summary
	var d *detail
	if n := len(r.details); n > 0 {
		d = r.details[n-1]
	}
	// A signature ends the text that it signs.
	continues := d != nil && d.Type == head.Type && d.Index == head.Index && (d.Signature == "" || piece == "")
	if !continues || head.textMember() == "" {
		d = &detail{detailHead: head, members: members}
		r.details = append(r.details, d)
	}
	for name, value := range members {
		if present(value) && string(value) != `""` {
			d.members[name] = value
		}
	}
	d.Signature, d.Format = cmp.Or(head.Signature, d.Signature), cmp.Or(head.Format, d.Format)
	d.text.WriteString(piece)
	if head.textMember() == "" {
		return len(raw)
	}
	return len(piece)
}

func (r *chatReader) closeDetails() {
	var entries []map[string]json.RawMessage
	needText := r.reasoning.Len() == 0
	for _, d := range r.details {
		if member := d.textMember(); member != "" {
			d.members[member] = marshal(d.text.String())
		}
		if needText {
			r.reasoning.WriteString(d.text.String())
		}
		r.signed = r.signed || strings.HasPrefix(d.Format, "anthropic") || d.Format == "" && d.Signature != ""
		entries = append(entries, d.members)
	}
	if entries != nil {
		r.native.Details = marshal(entries)
	}
}
