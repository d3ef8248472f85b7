package mcpclient

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dsr/internal/text"
)

const maxResult = 30_000

// render turns a result into bounded text. What is not text is only named.
func render(result *mcp.CallToolResult) string {
	var parts []string
	hasText := false
	for _, content := range result.Content {
		switch c := content.(type) {
		case *mcp.TextContent:
			parts, hasText = append(parts, c.Text), true
		case *mcp.ImageContent:
			parts = append(parts, omitted("image", c.MIMEType, c.Data))
		case *mcp.AudioContent:
			parts = append(parts, omitted("audio", c.MIMEType, c.Data))
		case *mcp.ResourceLink:
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("[link to %s: %s] %s", c.Name, c.URI, c.Description)))
		case *mcp.EmbeddedResource:
			if r := c.Resource; r != nil && len(r.Blob) > 0 {
				parts = append(parts, omitted(r.URI, r.MIMEType, r.Blob))
			} else if r != nil {
				parts = append(parts, fmt.Sprintf("[%s]\n%s", r.URI, r.Text))
			}
		}
	}
	// Servers usually repeat structured content as text; once is enough.
	if result.StructuredContent != nil && !hasText {
		data, _ := json.Marshal(result.StructuredContent) // It was decoded from JSON.
		parts = append(parts, string(data))
	}
	all := strings.Join(parts, "\n")
	switch {
	case all == "":
		return "[no output]"
	case len(all) > maxResult:
		return text.Clip(all, maxResult) + "\n[The result was cut. Ask for less to see the middle.]"
	}
	return all
}

func omitted(what, mimeType string, data []byte) string {
	return fmt.Sprintf("[%s (%s, %d bytes) is not text and is not shown]", what, mimeType, len(data))
}
