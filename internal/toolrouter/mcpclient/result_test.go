package mcpclient

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dsr/internal/config"
)

func TestRender(t *testing.T) {
	for wire, want := range map[string]string{
		`{"content":[]}`: "[no output]",
		`{"content":[{"type":"text","text":"a"}],"structuredContent":{"b":1}}`:                      "a",
		`{"content":[],"structuredContent":{"b":1}}`:                                                `{"b":1}`,
		`{"content":[{"type":"image","mimeType":"image/png","data":"AAAA"}]}`:                       "[image (image/png, 3 bytes) is not text and is not shown]",
		`{"content":[{"type":"resource_link","name":"n","uri":"x:y"}]}`:                             "[link to n: x:y]",
		`{"content":[{"type":"resource","resource":{"uri":"x:y","text":"t"}}]}`:                     "[x:y]\nt",
		`{"content":[{"type":"resource","resource":{"uri":"x:y","mimeType":"a/b","blob":"AAAA"}}]}`: "[x:y (a/b, 3 bytes) is not text and is not shown]",
	} {
		var result mcp.CallToolResult
		if err := json.Unmarshal([]byte(wire), &result); err != nil {
			t.Fatal(err)
		}
		if got := render(&result); got != want {
			t.Errorf("%s = %q, want %q", wire, got, want)
		}
	}
	got := render(&mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "head" + strings.Repeat("x", 1<<20) + "tail"}}})
	if wantText(t, got, "head", "bytes left out", "tail"); len(got) > maxResult+200 {
		t.Errorf("a large result gave %d bytes", len(got))
	}
}

func TestEverySchemaBecomesAnObjectWithProperties(t *testing.T) {
	for _, schema := range []any{nil, true, map[string]any{"$schema": "draft-07", "properties": nil}} {
		if got := string(portableSchema(schema)); got != `{"properties":{},"type":"object"}` {
			t.Errorf("%v = %s", schema, got)
		}
	}
}

func TestSchemasLoseWhatProvidersRefuse(t *testing.T) {
	var schema any
	_ = json.Unmarshal([]byte(`{"oneOf":[{"properties":{"a":{"type":"array"}},"required":["a"]},{"properties":{"b":{"type":"string"}}}]}`), &schema)
	if got := string(portableSchema(schema)); got != `{"properties":{"a":{"items":{},"type":"array"},"b":{"type":"string"}},"type":"object"}` {
		t.Error(got)
	}
}

func TestExpand(t *testing.T) {
	t.Setenv("SET", "${EMPTY}x")
	t.Setenv("EMPTY", "")
	t.Setenv("HOME", "/home/me")
	for typed, want := range map[string]string{
		"a${SET}b":                    "a${EMPTY}xb",
		"${EMPTY}":                    "",
		"${EMPTY:-d} ${UNSET_HERE:-}": "d ",
		"${UNSET_HERE:-http://a:1/b}": "http://a:1/b",
		"$SET ${1} ${a b} ${SET":      "$SET ${1} ${a b} ${SET",
		"~/bin/server":                "/home/me/bin/server",
	} {
		got, _, err := expandConfig(config.MCPServer{Args: []string{typed}})
		if err != nil || got.Args[0] != want {
			t.Errorf("%s = %q, %v; want %q", typed, got.Args[0], err, want)
		}
	}
}

func TestOnlySecretValuesAreMasked(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	t.Setenv("MINE", "from-a-variable")
	t.Setenv("SEARCH_KEY", "in-the-address")
	_, secrets, _ := expandConfig(config.MCPServer{
		URL:     "https://example.com/?k=${SEARCH_KEY}",
		Env:     map[string]string{"DATA": "${HOME}/data", "LEVEL": "debugging", "KEY_FILE": "${HOME}/key", "API_TOKEN": "written-out"},
		Headers: map[string]string{"X-Api-Key": "${MINE}", "Accept": "application/json"},
	})
	slices.Sort(secrets)
	if got, want := slices.Compact(secrets), []string{"from-a-variable", "in-the-address", "written-out"}; !slices.Equal(got, want) {
		t.Errorf("secrets = %q, want %q", got, want)
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("${A:-b}${${}")
	f.Fuzz(func(t *testing.T, typed string) {
		var x expander
		if got := x.expand("", typed); !strings.Contains(typed, "${") && got != typed {
			t.Errorf("%q became %q", typed, got)
		}
	})
}
