package outside

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dsr/internal/llm"
	"dsr/internal/toolname"
	"dsr/internal/worker/outside/driver"
	"dsr/orchestrator"
)

// maxBody is more than any provider takes in one request.
const maxBody = 64 << 20

// A server is all that one agent's program can reach of dsr: the lent tools, the
// stand-in shell, and the relay. It acts on nothing. Each request becomes an event.
type server struct {
	// token is the stand-in for the key. It is worth nothing once the program has ended.
	token string
	addr  *net.TCPAddr
	http  *http.Server
	// dir is the agent's working folder.
	dir   string
	inbox inbox
}

// A call is one that the agent waits for dsr to answer.
type call struct {
	orchestrator.Call
	// waiting ends when the agent stops waiting.
	waiting context.Context
	result  chan orchestrator.Message
}

// An exchange is a request for the model, which the agent waits for dsr to relay.
type exchange struct {
	w    http.ResponseWriter
	in   *http.Request
	body []byte
	// done is given whether the reply came whole.
	done chan bool
}

func startServer(tools []llm.Tool, dir string, relays bool, inbox inbox) (*server, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	s := &server{token: "dsr-" + rand.Text(), addr: listener.Addr().(*net.TCPAddr), dir: dir, inbox: inbox}
	routes := http.NewServeMux()
	routes.Handle("/mcp", s.lend(tools))
	routes.HandleFunc("POST /shell", s.serveShell)
	if relays {
		for _, path := range llm.RelayedPaths() {
			routes.HandleFunc("POST /v1"+path, s.serveRelay)
		}
	}
	s.http = &http.Server{Handler: s.guard(http.MaxBytesHandler(routes, maxBody)), ErrorLog: log.New(io.Discard, "", 0)}
	go s.http.Serve(listener) //nolint:errcheck // It ends only when it is closed.
	return s, nil
}

func (s *server) url() string { return "http://" + s.addr.String() }

func (s *server) close() { _ = s.http.Close() }

// guard keeps out the machine's other programs.
func (s *server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given := cmp.Or(r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if subtle.ConstantTimeCompare([]byte(given), []byte(s.token)) != 1 {
			http.Error(w, "dsr: wrong key", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *server) lend(tools []llm.Tool) http.Handler {
	lender := mcp.NewServer(&mcp.Implementation{Name: driver.Server, Version: "1"}, nil)
	handle := func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result, err := s.ask(ctx, request.Params.Name, cmp.Or(string(request.Params.Arguments), "{}"))
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: result.Text}}, IsError: result.Failed}, err
	}
	for _, tool := range tools {
		lender.AddTool(&mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema}, handle)
	}
	options := &mcp.StreamableHTTPOptions{Stateless: true, MaxRequestBodyBytes: maxBody}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return lender }, options)
}

// ask waits for the loop to run a call.
func (s *server) ask(ctx context.Context, name, arguments string) (orchestrator.Message, error) {
	c := &call{newCall(name, arguments), ctx, make(chan orchestrator.Message, 1)}
	s.inbox.post(event{call: c})
	select {
	case result := <-c.result:
		return result, nil
	case <-s.inbox.closed:
		return orchestrator.Message{}, driver.ErrEnded
	}
}

func newCall(name, arguments string) orchestrator.Call {
	return orchestrator.Call{ID: rand.Text()[:9], Name: name, Arguments: arguments}
}

// serveShell takes the stand-in shell's working folder, a line break, and its command.
func (s *server) serveShell(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	dir, command, _ := strings.Cut(string(body), "\n")
	if dir != s.dir {
		command = "cd " + quote(dir) + " || exit\n" + command
	}
	arguments, _ := json.Marshal(map[string]string{"command": command}) // it can't fail
	result, err := s.ask(r.Context(), toolname.Bash, string(arguments))
	if err != nil || result.Failed {
		w.WriteHeader(http.StatusUnprocessableEntity)
	}
	_, _ = io.WriteString(w, result.Text+"\n") // the agent may have stopped waiting
}

func (s *server) serveRelay(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	x := &exchange{w, r, body, make(chan bool, 1)}
	s.inbox.post(event{exchange: x})
	var whole bool
	select {
	case whole = <-x.done:
	case <-s.inbox.closed:
	}
	if !whole {
		panic(http.ErrAbortHandler) // a clean end could pass for a whole reply
	}
}

// quote returns a word as a shell reads it.
func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
