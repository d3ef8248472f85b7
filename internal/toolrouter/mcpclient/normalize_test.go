package mcpclient

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"dsr/internal/config"
)

const (
	initialized = `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s"}}`
	nullID      = `{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"no such method"}}`
	// oddTools names the same next page for ever.
	oddTools  = `{"tools":[{"name":"a"},null,{"name":"bad","description":7},{"name":"b"}],"nextCursor":"again"}`
	exactData = `{"id":9007199254740993,"price":1.10,"tag":"<b>"}`
	oddResult = `{"content":[{"type":"text","text":"Found one."},{"type":"novel","x":1}],"structuredContent":` +
		exactData + `}`
)

// oddServer answers a notification with an error, and each request with something odd.
func oddServer(contentType, frame string) http.HandlerFunc {
	results := map[string]string{"initialize": initialized, "tools/list": oddTools, "tools/call": oddResult}
	return func(w http.ResponseWriter, r *http.Request) {
		var req struct {
			ID     json.RawMessage
			Method string
		}
		switch err := json.NewDecoder(r.Body).Decode(&req); {
		case err != nil:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case req.ID == nil:
			http.Error(w, nullID, http.StatusBadRequest)
		default:
			w.Header().Set("Content-Type", contentType)
			fmt.Fprintf(w, frame, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, req.ID, results[req.Method]))
		}
	}
}

func oddProcess() config.MCPServer {
	script := fmt.Sprintf(`while read -r line; do
		id=${line#*'"id":'}; id=${id%%%%,*}
		case $line in
		*'"initialize"'*) result='%s' ;;
		*tools/list*) result='%s' ;;
		*tools/call*) result='%s' ;;
		*) echo '%s'; continue ;;
		esac
		printf '{"jsonrpc":"2.0","id":%%s,"result":%%s}\n' "$id" "$result"
	done`, initialized, oddTools, oddResult, nullID)
	return config.MCPServer{Command: "sh", Args: []string{"-c", script}}
}

func TestAnOddServerKeepsItsToolsAndItsData(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]config.MCPServer{
		"process": oddProcess(),
		"JSON":    {URL: serve(t, oddServer("application/json", "%s"))},
		"events":  {URL: serve(t, oddServer("text/event-stream", "data: "+nullID+"\r\n\r\ndata: %s\r\n\r\n"))},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, server)
			list, err := f.Tools(t.Context())
			if err != nil || len(list) != 2 || list[0].Name != "a" || list[1].Name != "b" {
				t.Fatalf("got %+v, %v", list, err)
			}
			f.call("a", "{}", false, "Found one.", `{"type":"novel","x":1}`, exactData)
		})
	}
}

func TestStructuredContentIsShownOnce(t *testing.T) {
	for _, c := range []struct{ text, data, want string }{
		{"A summary.", `{"a":1,"b":2}`, "A summary.\n" + `{"a":1,"b":2}`},
		{`{"b": 2, "a": 1}`, `{"a":1,"b":2}`, `{"b": 2, "a": 1}`},
		{"plain", `{"result":"plain"}`, "plain"},
		{"[1]", `{"result":[1]}`, "[1]"},
		{"None.", `{"result":null}`, "None.\n" + `{"result":null}`},
		{"9007199254740992", `9007199254740993`, "9007199254740992\n9007199254740993"},
		{"Nothing.", `null`, "Nothing."},
	} {
		result := fmt.Sprintf(`{"content":[{"type":"text","text":%q}],"structuredContent":%s}`, c.text, c.data)
		if got := rendered(t, result); got != c.want {
			t.Errorf("%s gives %q, want %q", result, got, c.want)
		}
	}
}

func FuzzNormalize(f *testing.F) {
	for _, result := range []string{oddTools, oddResult, `{"content":"text"}`, `{"content":[null]}`, `null`} {
		f.Add(`{"jsonrpc":"2.0","id":1,"result":` + result + `}`)
	}
	f.Add(nullID)
	f.Fuzz(func(t *testing.T, line string) {
		message, keep := normalize([]byte(strings.ReplaceAll(line, "\n", " ")))
		if !keep {
			return
		}
		if _, err := jsonrpc.DecodeMessage(message); err != nil || strings.Contains(string(message), "\n") {
			t.Errorf("%q became %q: %v", line, message, err)
		}
	})
}
