package outside

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dsr/internal/clock"
	"dsr/internal/llm"
	"dsr/internal/sandbox"
	"dsr/internal/worker/outside/driver"
	"dsr/orchestrator"
)

const (
	// maxBody is more than any provider takes in one request.
	maxBody          = 64 << 20
	progressInterval = 20 * time.Second
)

// A server is all that one agent's program can reach of dsr: the lent tools, the
// stand-in shell, and the relay. It acts on nothing. Each request becomes an event.
type server struct {
	// token is the stand-in for the key. It is worth nothing once the program has ended.
	token string
	addr  *net.TCPAddr
	http  *http.Server
	cell  *sandbox.Cell
	inbox inbox
	// listed is closed once the agent has been told what tools there are.
	listed chan struct{}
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

func startServer(tools []llm.Tool, cell *sandbox.Cell, relays bool, inbox inbox) (*server, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	s := &server{token: "dsr-" + rand.Text(), addr: listener.Addr().(*net.TCPAddr), cell: cell, inbox: inbox}
	s.listed = make(chan struct{})
	routes := http.NewServeMux()
	routes.Handle("/mcp", s.lend(tools))
	routes.HandleFunc("POST /shell", s.serveShell)
	if relays {
		routes.HandleFunc("/", s.serveRelay)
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
		bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		given := cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), bearer)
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
		ctx, answered := context.WithCancel(ctx)
		defer answered()
		go showProgress(ctx, request)
		result, err := s.ask(ctx, request.Params.Name, cmp.Or(string(request.Params.Arguments), "{}"))
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: result.Text}}, IsError: result.Failed}, err
	}
	for _, tool := range tools {
		lender.AddTool(&mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema}, handle)
	}
	noteListed := sync.OnceFunc(func() { close(s.listed) })
	lender.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "tools/list" {
				defer noteListed()
			}
			return next(ctx, method, request)
		}
	})
	options := &mcp.StreamableHTTPOptions{Stateless: true, MaxRequestBodyBytes: maxBody}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return lender }, options)
}

// showProgress keeps an agent from giving up on a long call, as Qwen Code does after five silent minutes.
func showProgress(ctx context.Context, request *mcp.CallToolRequest) {
	progress := mcp.ProgressNotificationParams{ProgressToken: request.Params.GetProgressToken()}
	for progress.ProgressToken != nil && clock.Sleep(ctx, progressInterval) == nil {
		progress.Progress++
		_ = request.Session.NotifyProgress(ctx, &progress) // the agent may have stopped waiting
	}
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

// serveRelay takes only the requests that can be metered, so the key can be put to no other use.
func (s *server) serveRelay(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || !llm.CanRelay(r.URL.Path) {
		http.NotFound(w, r)
		return
	}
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
