package outside

import (
	"bytes"
	"encoding/json"
)

// maskJSON masks each string of a JSON text, and keeps all other bytes. It decodes
// them first, since a secret that holds a quote or a line break is escaped there.
func maskJSON(data []byte, mask func(string) string) []byte {
	masked := make([]byte, 0, len(data))
	for {
		start := bytes.IndexByte(data, '"')
		if start < 0 {
			return append(masked, data...)
		}
		end := start + stringLength(data[start:])
		masked = append(masked, data[:start]...)
		masked = append(masked, maskString(data[start:end], mask)...)
		data = data[end:]
	}
}

// stringLength returns the length, quotes included, of the JSON string that data begins with.
func stringLength(data []byte) int {
	for i := 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(data)
}

func maskString(literal []byte, mask func(string) string) []byte {
	var text string
	if json.Unmarshal(literal, &text) != nil {
		return literal // the relay refuses a body that is not JSON
	}
	clean := mask(text)
	if clean == text {
		return literal
	}
	encoded, _ := json.Marshal(clean) // any string can be encoded
	return encoded
}
