package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"dsr/internal/catalog"
	"dsr/internal/fault"
	"dsr/internal/scripted"
	"dsr/orchestrator"
	"dsr/tiers"
)

var (
	deepseek  = tiers.Route{Provider: "deepseek", Model: "deepseek-flash", Effort: tiers.High}
	openai    = tiers.Route{Provider: "openai", Model: "gpt-6.1-terra", Effort: tiers.High}
	anthropic = tiers.Route{Provider: "anthropic", Model: "claude-opus-5-6", Effort: tiers.High}
	gemini    = tiers.Route{Provider: "gemini", Model: "gemini-4-neon", Effort: tiers.High}
	router    = tiers.Route{Provider: "openrouter", Model: "anthropic/claude-opus-5.6", Effort: tiers.High}
	local     = tiers.Route{Provider: "compatible", Model: "toy", Effort: tiers.High}

	formats   = []tiers.Route{deepseek, openai, anthropic}
	allRoutes = []tiers.Route{deepseek, openai, anthropic, gemini, router, local}

	readTool = Tool{"read", "Reads a file.",
		json.RawMessage(`{"type": "object", "properties": {"path": {"type": "string"}}}`)}
	bashTool = Tool{Name: "bash"}
)

// bubble runs a subtest on a fake clock.
func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// optionsAt points every provider at one server, each under its own name.
func optionsAt(url string) Options {
	opts := Options{Providers: map[string]catalog.Provider{}}
	keys := map[string]string{}
	for _, name := range catalog.Types() {
		p := catalog.Provider{BaseURL: url + "/" + name}.Resolved(name)
		opts.Providers[name], keys[p.APIKeyEnv] = p, scripted.Key(name)
	}
	opts.Getenv = func(name string) string { return keys[name] }
	return opts
}

// connect returns a client whose every connection is a pipe to h, so that real
// HTTP runs under a fake clock.
func connect(t *testing.T, h http.Handler, changes ...func(*Options)) *Client {
	opts := optionsAt("http://127.0.0.1")
	for _, change := range changes {
		change(&opts)
	}
	pipes := make(pipeListener)
	server := &http.Server{Handler: h}
	go func() { _ = server.Serve(pipes) }()
	c := New(opts)
	transport := c.http.Transport.(*http.Transport)
	transport.Proxy = nil
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		ours, theirs := net.Pipe()
		pipes <- theirs
		return ours, nil
	}
	t.Cleanup(func() {
		synctest.Wait()
		transport.CloseIdleConnections()
		_ = server.Close()
	})
	return c
}

type pipeListener chan net.Conn

func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }
func (l pipeListener) Close() error   { close(l); return nil }
func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// transportFunc answers requests without HTTP.
type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func stub(f transportFunc) *Client {
	opts := optionsAt("http://127.0.0.1")
	opts.Retries = -1
	c := New(opts)
	c.http.Transport = f
	return c
}

// playing returns a client that is answered with body every time, and the
// latest request that it sent.
func playing(body func() io.Reader) (*Client, *[]byte) {
	sent := new([]byte)
	return stub(func(r *http.Request) (_ *http.Response, err error) {
		*sent, err = io.ReadAll(r.Body)
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body())}, err
	}), sent
}

func always(body string) func() io.Reader { return func() io.Reader { return strings.NewReader(body) } }

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

const okChunk = `{"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}],"usage":{"prompt_tokens":10,` +
	`"completion_tokens":1}}`

func answer(w http.ResponseWriter) { fmt.Fprint(w, sse(okChunk, "[DONE]")) }

// handle drains each request before f answers it, as a pipe has no buffer.
func handle(f func(w http.ResponseWriter, r *http.Request, body string)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		f(w, r, string(body))
	}
}

func script(turns ...scripted.Turn) scripted.Script {
	return scripted.Script{Conversations: []scripted.Conversation{{Turns: turns}}}
}

func user(text string) orchestrator.Message {
	return orchestrator.Message{Role: orchestrator.User, Text: text}
}

// conversation keeps what the client tells its owner.
type conversation struct {
	Request
	client *Client
	notes  []string
	quotes []Quote
	wasted []orchestrator.Usage
	// grant, if set, is the most output that the meter allows.
	grant int
}

func newConversation(c *Client, routes ...tiers.Route) *conversation {
	k := &conversation{client: c}
	k.Request = Request{
		Routes: routes, System: "Be brief.", Tools: []Tool{readTool}, History: &History{}, CacheKey: "key",
		Meter: k, Notify: func(text string) { k.notes = append(k.notes, text) },
	}
	k.History.Append(user("fix <it>"))
	return k
}

func (k *conversation) Reserve(_ context.Context, q Quote) (int, error) {
	k.quotes = append(k.quotes, q)
	if k.grant > 0 {
		return min(k.grant, q.MaxOutput), nil
	}
	return q.MaxOutput, nil
}

func (k *conversation) Waste(_ tiers.Route, used orchestrator.Usage) {
	k.wasted = append(k.wasted, used)
}

// try asks for a reply, and appends it with a result for each call.
func (k *conversation) try(ctx context.Context) (Reply, error) {
	reply, err := k.client.Complete(ctx, k.Request)
	if err == nil {
		k.History.Append(reply.Message)
		for _, call := range reply.Message.Calls {
			k.History.Append(orchestrator.Message{Role: orchestrator.Tool, CallID: call.ID, Text: "contents"})
		}
	}
	return reply, err
}

func (k *conversation) next(t testing.TB) Reply {
	t.Helper()
	reply, err := k.try(t.Context())
	if err != nil {
		t.Fatalf("%v\nnotes: %q", err, k.notes)
	}
	return reply
}

func (k *conversation) fails(t *testing.T, cause orchestrator.Cause, words string) error {
	t.Helper()
	_, err := k.try(t.Context())
	if f, ok := errors.AsType[*orchestrator.Failure](err); !ok || f.Cause != cause ||
		!strings.Contains(fault.Text(f), words) {
		t.Fatalf("got %#v; want cause %s and the words %q", err, cause, words)
	}
	return err
}

func (k *conversation) wantNotice(t *testing.T, words string) {
	t.Helper()
	if !strings.Contains(strings.Join(k.notes, "\n"), words) {
		t.Errorf("notes %q lack %q", k.notes, words)
	}
}

// reload rebuilds the history as a resume does, through JSON.
func (k *conversation) reload(t *testing.T) {
	var messages []orchestrator.Message
	if err := json.Unmarshal(marshal(k.History.Messages()), &messages); err != nil {
		t.Fatal(err)
	}
	k.History = &History{}
	k.History.Append(messages...)
}

// inParallel runs n tasks, jobs at a time.
func inParallel(n, jobs int, task func(i int)) {
	var wg sync.WaitGroup
	slots := make(chan struct{}, jobs)
	for i := range n {
		slots <- struct{}{}
		wg.Go(func() {
			defer func() { <-slots }()
			task(i)
		})
	}
	wg.Wait()
}

func noRefusals(t *testing.T, server *scripted.Server) {
	t.Helper()
	for _, r := range server.Requests() {
		if r.Refusal != "" {
			t.Errorf("%s\n%s", r.Summary(), r.Body)
		}
	}
}

func lastRequest(server *scripted.Server) *scripted.Request {
	requests := server.Requests()
	return requests[len(requests)-1]
}
