package toolrouter

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dsr/internal/config"
	"dsr/internal/toolname"
	"dsr/internal/tools"
)

// TestMain keeps the settings of whoever runs the tests out of them.
func TestMain(m *testing.M) {
	if err := os.Setenv("XDG_CONFIG_HOME",
		filepath.Join(os.TempDir(), fmt.Sprint("no-dsr-config-", os.Getpid()))); err != nil {
		panic(err)
	}
	m.Run()
}

// fakeServer is an MCP server on loopback. Its tools answer with their names, and
// those that begin with "get" are read-only.
type fakeServer struct {
	*mcp.Server
	url             string
	requests, calls atomic.Int32
}

func newFakeServer(t testing.TB, names ...string) *fakeServer {
	s := &fakeServer{Server: mcp.NewServer(&mcp.Implementation{Name: "fake"}, nil)}
	s.add(names...)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.Server }, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *fakeServer) add(names ...string) {
	for _, name := range names {
		tool := &mcp.Tool{
			Name: name, Description: "Works on a widget.", InputSchema: json.RawMessage(`{"type":"object"}`),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: strings.HasPrefix(name, "get")},
		}
		s.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			s.calls.Add(1)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "ran " + name}}}, nil
		})
	}
}

// settings returns a config with the server as "s", and the given rules for tools.
func (s *fakeServer) settings(rules string) string {
	return fmt.Sprintf("mcpServers: {s: {url: %q}}\ntools: {%s}\n", s.url, rules)
}

// world is a project, its settings and its router.
type world struct {
	t      testing.TB
	dir    string
	router *Router

	mu       sync.Mutex
	warnings []string
}

// newWorld takes pairs of a skill's name and its SKILL.md.
func newWorld(t testing.TB, settings string, skills ...string) *world {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	w := &world{t: t, dir: dir}
	for skill := range slices.Chunk(skills, 2) {
		w.write(w.skillFile(skill[0]), skill[1])
	}
	w.write(dir+"/settings.yaml", settings)
	cfg, err := config.Load(config.Options{Dir: dir, File: dir + "/settings.yaml"})
	if err != nil {
		t.Fatal(err)
	}
	w.router = New(Options{Config: cfg, Dir: dir, RunDir: dir, Warn: func(warning string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.warnings = append(w.warnings, warning)
	}})
	t.Cleanup(func() { _ = w.router.Close() })
	return w
}

func (w *world) skillFile(name string) string {
	return filepath.Join(w.dir, ".agents", "skills", name, "SKILL.md")
}

func (w *world) write(path, content string) {
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		w.t.Fatal(err)
	}
}

// agent drives a session as the agent loop does.
type agent struct {
	*Session
	t       testing.TB
	changes [][2]string
}

func (w *world) agent(opts SessionOptions) *agent {
	a := &agent{t: w.t}
	opts.Changed = func(id, state string) { a.changes = append(a.changes, [2]string{id, state}) }
	a.Session = w.router.Session(opts)
	return a
}

// only returns the options of an agent that was given a list of tools.
func only(names ...string) SessionOptions {
	return SessionOptions{Named: names, Allow: func(name string) bool {
		return slices.ContainsFunc(names, func(pattern string) bool { ok, _ := filepath.Match(pattern, name); return ok })
	}}
}

// offer returns the names of the tools on offer, without their common prefixes.
func (a *agent) offer() string {
	var names []string
	for _, tool := range a.Tools(a.t.Context()) {
		names = append(names, strings.TrimPrefix(strings.TrimPrefix(tool.Name, "mcp__s__"), "tool_router_"))
	}
	return strings.Join(names, " ")
}

func (a *agent) wantOffer(want string) {
	a.t.Helper()
	if got := a.offer(); got != want {
		a.t.Errorf("offered %q, want %q", got, want)
	}
}

// call runs a tool with one argument, if it is on offer, and checks the result.
func (a *agent) call(name, argument string, wantFailed bool, want ...string) string {
	a.t.Helper()
	result := tools.Failf("%s", a.Refuse(name))
	for _, tool := range a.Tools(a.t.Context()) {
		if key := map[bool]string{true: "query", false: "id"}[name == toolname.Discover]; tool.Name == name {
			result = tool.Run(a.t.Context(), fmt.Appendf(nil, "{%q:%q}", key, argument))
		}
	}
	if result.Failed != wantFailed {
		a.t.Errorf("%s %s: failed = %v: %s", name, argument, result.Failed, result.Text)
	}
	wantText(a.t, result.Text, want...)
	return result.Text
}

// statesOf returns the states that an id went through.
func (a *agent) statesOf(id string) string {
	var states []string
	for _, change := range a.changes {
		if change[0] == id {
			states = append(states, change[1])
		}
	}
	return strings.Join(states, " ")
}

// wantText checks for each part, or for its absence if it begins with "!".
func wantText(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(got, text) == absent {
			t.Errorf("want %q of:\n%s", part, got)
		}
	}
}

// definitions returns the bytes that a request would carry for some tools.
func definitions(list []tools.Tool) string {
	var out strings.Builder
	for _, tool := range list {
		fmt.Fprintf(&out, `{"type":"function","function":{"name":%q,"description":%q,"parameters":%s}},`, tool.Name,
			tool.Description, tool.Schema)
	}
	return out.String()
}
