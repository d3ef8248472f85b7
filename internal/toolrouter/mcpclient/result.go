package mcpclient

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dsr/internal/text"
	"dsr/internal/tools"
)

const maxResult = 30_000

// render turns a result into bounded text. What is not text is only named.
func render(result *mcp.CallToolResult) tools.Result {
	var parts []string
	for _, content := range result.Content {
		switch c := content.(type) {
		case *mcp.TextContent:
			parts = append(parts, c.Text)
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
	// This is left only in an event of several lines, which normalize does not see.
	if result.StructuredContent != nil {
		parts = append(parts, string(encode(result.StructuredContent)))
	}
	all := strings.Join(parts, "\n")
	rendered := tools.Result{Text: cmp.Or(all, "[no output]"), Failed: result.IsError}
	if len(all) > maxResult {
		rendered.Text, rendered.Whole = text.Clip(all, maxResult), all
	}
	return rendered
}

func omitted(what, mimeType string, data []byte) string {
	return fmt.Sprintf("[%s (%s, %d bytes) is not text and is not shown]", what, mimeType, len(data))
}
