package mcpclient

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dsr/internal/config"
)

// rendered returns the text that a model is given of a result as a server sends it.
func rendered(t *testing.T, result string) string {
	t.Helper()
	data, _ := normalize([]byte(`{"jsonrpc":"2.0","id":1,"result":` + result + `}`))
	var message struct{ Result mcp.CallToolResult }
	if err := json.Unmarshal(data, &message); err != nil {
		t.Fatal(err)
	}
	return render(&message.Result).Text
}

func TestRender(t *testing.T) {
	for _, c := range []struct{ block, want string }{
		{``, "[no output]"},
		{`{"type":"image","mimeType":"image/png","data":"AAAA"}`,
			"[image (image/png, 3 bytes) is not text and is not shown]"},
		{`{"type":"resource_link","name":"n","uri":"x:y"}`, "[link to n: x:y]"},
		{`{"type":"resource","resource":{"uri":"x:y","text":"t"}}`, "[x:y]\nt"},
		{`{"type":"resource","resource":{"uri":"x:y","mimeType":"a/b","blob":"AAAA"}}`,
			"[x:y (a/b, 3 bytes) is not text and is not shown]"},
		{`{"type":"video","data":"` + strings.Repeat("A", 2974) + `"}`,
			"[3000 bytes of content that dsr can't read are not shown]"},
	} {
		if got := rendered(t, `{"content":[`+c.block+`]}`); got != c.want {
			t.Errorf("%s = %q, want %q", c.block, got, c.want)
		}
	}
	large := "head" + strings.Repeat("x", 1<<20) + "tail"
	got := render(&mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: large}}})
	wantText(t, got.Text, "head", "bytes left out", "tail")
	if len(got.Text) > maxResult+200 || got.Whole != large {
		t.Errorf("a large result gave %d bytes, and kept %d", len(got.Text), len(got.Whole))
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
		URL: "https://example.com/?k=${SEARCH_KEY}",
		Env: map[string]string{"DATA": "${HOME}/data", "LEVEL": "debugging", "KEY_FILE": "${HOME}/key",
			"API_TOKEN": "written-out"},
		Headers: map[string]string{"X-Api-Key": "${MINE}", "Accept": "application/json"},
	})
	slices.Sort(secrets)
	if got, want := slices.Compact(secrets),
		[]string{"from-a-variable", "in-the-address", "written-out"}; !slices.Equal(got, want) {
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
