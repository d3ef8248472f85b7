package yamlfile

import (
	"encoding/json"
	"math"

	"go.yaml.in/yaml/v4"
)

// JSON returns n as compact JSON with its keys in their written order.
func (f *File) JSON(n *Node) json.RawMessage { return f.appendJSON(nil, n, math.MaxInt) }

// FitsJSON reports whether that takes at most limit bytes. It builds little more
// than that, however large aliases make n.
func (f *File) FitsJSON(n *Node, limit int) bool { return len(f.appendJSON(nil, n, limit)) <= limit }

func (f *File) appendJSON(b []byte, n *Node, limit int) []byte {
	switch {
	case len(b) > limit:
		return b
	case IsNull(n):
		return append(b, "null"...)
	case n.Kind == yaml.ScalarNode:
		return append(b, f.scalarJSON(n)...)
	case IsList(n):
		b = append(b, '[')
		for i, item := range n.Content {
			if i > 0 {
				b = append(b, ',')
			}
			b = f.appendJSON(b, item, limit)
		}
		return append(b, ']')
	}
	b = append(b, '{')
	for key, value := range Pairs(n) {
		if b[len(b)-1] != '{' {
			b = append(b, ',')
		}
		b = append(b, f.scalarJSON(&Node{Value: key.Value})...)
		b = f.appendJSON(append(b, ':'), value, limit)
	}
	return append(b, '}')
}

func (f *File) scalarJSON(n *Node) []byte {
	var value any = n.Value
	var err error
	if n.Tag == "!!int" || n.Tag == "!!float" || n.Tag == "!!bool" {
		if json.Valid([]byte(n.Value)) {
			return []byte(n.Value) // keeps every digit
		}
		err = n.Load(&value)
	}
	data, jsonErr := json.Marshal(value)
	if err != nil || jsonErr != nil {
		f.Errorf(n, "JSON has no way to write %s", n.Value)
		return []byte("null")
	}
	return data
}
