package mcpclient

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// object is a JSON object whose members are left as they came.
type object map[string]json.RawMessage

// parseMessage returns nil for anything but a JSON-RPC message.
func parseMessage(data []byte) object {
	var message object
	if json.Unmarshal(data, &message) != nil || message["jsonrpc"] == nil {
		return nil
	}
	return message
}

// normalize prepares a message for the SDK, and reports whether to pass it on.
//
// The SDK ends the session at a message that it can't place, such as an error
// with a null id. It fails a whole result over one odd part, and it rounds large
// integers. It has no hook for any of this, so the bytes are corrected first.
func normalize(data []byte) (_ []byte, keep bool) {
	if _, err := jsonrpc.DecodeMessage(data); err != nil {
		return nil, false
	}
	message := parseMessage(data)
	var result object
	if json.Unmarshal(message["result"], &result) != nil {
		return data, true
	}
	switch {
	case result["tools"] != nil:
		dropBrokenTools(result)
	case result["content"] != nil || result["structuredContent"] != nil:
		normalizeContent(result)
	default:
		return data, true
	}
	message["result"] = encode(result)
	return encode(message), true
}

func dropBrokenTools(result object) {
	var tools []json.RawMessage
	if json.Unmarshal(result["tools"], &tools) != nil {
		return
	}
	result["tools"] = encode(slices.DeleteFunc(tools, func(raw json.RawMessage) bool {
		var tool mcp.Tool
		return json.Unmarshal(raw, &tool) != nil || tool.Name == ""
	}))
}

// normalizeContent replaces each block that can't be read by a note, and moves the
// structured content into a block of text, unless one already holds it.
func normalizeContent(result object) {
	var blocks []json.RawMessage
	if raw := result["content"]; raw != nil && json.Unmarshal(raw, &blocks) != nil {
		blocks = []json.RawMessage{raw}
	}
	data := result["structuredContent"]
	shown := data == nil || string(data) == "null"
	for i, raw := range blocks {
		switch content := decodeBlock(raw).(type) {
		case nil:
			blocks[i] = textBlock(unreadableBlock(raw))
		case *mcp.TextContent:
			shown = shown || repeats(content.Text, data)
		}
	}
	if !shown {
		blocks = append(blocks, textBlock(string(encode(data))))
	}
	delete(result, "structuredContent")
	result["content"] = encode(blocks)
}

// decodeBlock returns nil for a block that the SDK refuses.
func decodeBlock(raw json.RawMessage) mcp.Content {
	var result mcp.CallToolResult
	if json.Unmarshal(fmt.Appendf(nil, `{"content":[%s]}`, raw), &result) != nil {
		return nil
	}
	return result.Content[0]
}

// unreadableBlock returns what the model is shown of a block of an unknown kind.
func unreadableBlock(raw json.RawMessage) string {
	const longest = 2000 // Anything longer is probably media.
	if len(raw) <= longest {
		return string(raw)
	}
	return fmt.Sprintf("[%d bytes of content that dsr can't read are not shown]", len(raw))
}

func textBlock(text string) json.RawMessage { return encode(&mcp.TextContent{Text: text}) }

// repeats reports whether text says all that data does. Servers often wrap a
// plain result in an object of one member.
func repeats(text string, data json.RawMessage) bool {
	want, parsed := decodeExactly(data), decodeExactly([]byte(text))
	if wrapper, ok := want.(map[string]any); ok && len(wrapper) == 1 {
		for _, inner := range wrapper {
			if inner != nil && (reflect.DeepEqual(inner, text) || reflect.DeepEqual(inner, parsed)) {
				return true
			}
		}
	}
	return reflect.DeepEqual(want, parsed)
}

// decodeExactly decodes JSON without rounding its numbers. It returns nil for anything else.
func decodeExactly(data []byte) (value any) {
	if !json.Valid(data) {
		return nil
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	_ = dec.Decode(&value) // It is valid.
	return value
}

// encode returns the JSON of a value that was decoded from JSON, and so can't fail to encode.
func encode(v any) json.RawMessage {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v)
	return bytes.TrimSpace(buf.Bytes())
}
