package llm

import (
	"bytes"
	"encoding/json"
)

// marshal encodes v, in which any raw JSON is known to be valid.
func marshal(v any) json.RawMessage {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
}

// present reports whether a member was there, and not null.
func present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

// count is a number of tokens, as any server may write one.
type count float64

func (c count) int() int { return int(min(max(c, 0), 1e9)) }

// anyString is a string that a server may send as another JSON value, which then
// stands as its own text.
type anyString string

func (s *anyString) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = anyString(data)
	return nil
}

// members splits a JSON object. Any other value has none.
func members(object json.RawMessage) map[string]json.RawMessage {
	var m map[string]json.RawMessage
	if json.Unmarshal(object, &m) != nil || m == nil {
		return map[string]json.RawMessage{}
	}
	return m
}
