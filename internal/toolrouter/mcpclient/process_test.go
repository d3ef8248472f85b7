package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/testenv"
)

// TestMain lets the test binary stand in for a server, and for a dsr to kill.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "serve":
		_ = testServer(nil).Run(context.Background(), &mcp.StdioTransport{})
	case "host":
		s := New(Options{Config: shell(stubbornFamily), Dir: ".", Warn: func(error) {}})
		_, err := s.Tools(context.Background())
		fmt.Println(err)
		_, _ = io.Copy(io.Discard, os.Stdin)
	default:
		m.Run()
	}
}

func testServer(opts *mcp.ServerOptions) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, opts)
	addTool(server, "echo", func(_ context.Context, arguments string) string { return arguments })
	addTool(server, "env", func(context.Context, string) string { return strings.Join(os.Environ(), "\n") })
	addTool(server, "hang", func(ctx context.Context, _ string) string { <-ctx.Done(); return "" })
	addTool(server, "flood", func(context.Context, string) string { return strings.Repeat("x", maxMessage) })
	addTool(server, "freeze", func(context.Context, string) string {
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		select {}
	})
	addTool(server, "die", func(context.Context, string) string {
		fmt.Fprintln(os.Stderr, "out of memory")
		os.Exit(7)
		return ""
	})
	return server
}

func addTool(server *mcp.Server, name string, run func(context.Context, string) string) {
	server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: run(ctx, string(req.Params.Arguments))}}},
				nil
		})
}

// shell returns a server that runs script and then serves.
func shell(script string) config.MCPServer {
	self, _ := os.Executable()
	return config.MCPServer{Command: "sh", Args: []string{"-c", script + "\nexec \"$0\" serve", self}}
}

type fixture struct {
	*Server
	t        *testing.T
	dir      string
	warnings chan error
}

func newFixture(t *testing.T, server config.MCPServer) fixture {
	f := fixture{t: t, dir: t.TempDir(), warnings: make(chan error, 100)}
	f.Server = New(Options{Name: "s", Config: server, Dir: f.dir, KeyVars: []string{"LAB_ACCESS"},
		Warn: func(err error) { f.warnings <- err }})
	t.Cleanup(f.Close)
	return f
}

func (f fixture) call(tool, arguments string, wantFailed bool, want ...string) string {
	f.t.Helper()
	result := f.Call(f.t.Context(), tool, json.RawMessage(arguments))
	if result.Failed != wantFailed {
		f.t.Errorf("%s: failed = %v: %s", tool, result.Failed, result.Text)
	}
	wantText(f.t, result.Text, want...)
	return result.Text
}

func wantText(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			t.Errorf("no %q in:\n%s", part, got)
		}
	}
}

func TestManyCallersShareOneProcess(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shell("echo started >> starts"))
	if state, _ := f.State(); state != Idle {
		t.Fatalf("state before any need = %s", state)
	}
	var callers sync.WaitGroup
	for i := range 20 {
		callers.Go(func() { f.call("echo", fmt.Sprintf(`{"n":%d}`, i), false, fmt.Sprintf(`{"n":%d}`, i)) })
	}
	callers.Wait()
	if starts, _ := os.ReadFile(filepath.Join(f.dir, "starts")); string(starts) != "started\n" {
		t.Errorf("starts = %q", starts)
	}
}

func TestOneCallersCancellationDoesNotFailTheStart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shell(""))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := f.Tools(ctx); err == nil {
		t.Error("a cancelled caller waited for the server")
	}
	f.call("echo", "", false, "{}")
}

func TestBannersOnStandardOutputAreSkipped(t *testing.T) {
	t.Parallel()
	newFixture(t, shell(`echo Listening; echo '{ port: 1 }'; echo '{"level":"info"}'; echo`)).call("echo", "{}", false,
		"{}")
}

func TestAFailedStartIsExplainedOnce(t *testing.T) {
	t.Setenv("SERVICE_TOKEN", "t0ken-of-the-service")
	slow := shell("cat >/dev/null; exit")
	slow.StartTimeout = 50 * time.Millisecond
	leaky := shell(`echo "bad key $TOKEN" >&2; exit 3`)
	leaky.Env = map[string]string{"TOKEN": "${SERVICE_TOKEN}"}
	for want, server := range map[string]config.MCPServer{
		"no answer in 50ms\nhint: raise mcpServers.s.startTimeout":   slow,
		"stopped (exit status 3), having written:\nbad key [masked]": leaky,
		"executable file not found":                                  {Command: "no-such-mcp-server"},
		"${NO_SUCH_VARIABLE}, which is not set":                      {Command: "sh", Args: []string{"${NO_SUCH_VARIABLE}"}},
	} {
		f := newFixture(t, server)
		_, err := f.Tools(t.Context())
		wantText(t, fault.Text(err), `MCP server "s": `, want)
		f.call("echo", "{}", true, want)
		if state, _ := f.State(); state != Failed || len(f.warnings) != 1 {
			t.Errorf("%s: state %s after %d warnings", want, state, len(f.warnings))
		}
	}
}

func TestAServerThatDiesFailsTheCallAndStartsAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shell(""))
	f.call("die", "{}", true, "stopped (exit status 7)", "out of memory", "connect to it again")
	if list, err := f.Tools(t.Context()); len(list) == 0 || err != nil {
		t.Errorf("a dead server lost its list: %v", err)
	}
	wantText(t, fault.Text(<-f.warnings), "exit status 7")
	f.call("echo", `{"a":1}`, false, "started again", `{"a":1}`)
	for range maxLosses {
		f.call("die", "{}", true, "exit status 7")
	}
	f.call("echo", "{}", true, "exit status 7")
}

func TestACallTimesOut(t *testing.T) {
	t.Parallel()
	server := shell("")
	server.CallTimeout = 100 * time.Millisecond
	f := newFixture(t, server)
	f.call("hang", "{}", true, "no answer in 100ms")
	c, err := f.ready(t.Context())
	if err == nil {
		err = c.link.(*process).cmd.Process.Signal(syscall.SIGSTOP)
	}
	if err != nil {
		t.Fatal(err)
	}
	// The server has stopped reading, so this write can't finish.
	f.call("echo", `{"a":"`+strings.Repeat("x", 1<<20)+`"}`, true, "no answer")
}

func TestAnOversizedMessageFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shell(""))
	f.call("flood", "{}", true, "larger than the limit of 16 MiB")
	f.call("echo", "{}", false, "{}")
	f.call("echo", "[1]", true, "not a JSON object")
}

func TestAServerInheritsNoSecretUnlessPassed(t *testing.T) {
	for _, name := range []string{"DEEPSEEK_API_KEY", "GITHUB_TOKEN", "LAB_ACCESS", "PASSED_TOKEN", "PLAIN_SETTING"} {
		t.Setenv(name, "value-of-"+name)
	}
	server := shell("")
	server.Env = map[string]string{"MINE": "${PASSED_TOKEN}"}
	env := newFixture(t, server).call("env", "{}", false, "MINE=value-of-PASSED_TOKEN", "PLAIN_SETTING=")
	if n := strings.Count(env, "value-of-"); n != 2 {
		t.Errorf("the server got %d of the five values, want 2", n)
	}
}

// stubbornFamily leaves processes that hold the pipe "alive" open: one ignores
// SIGTERM, one has lost its parent, and one has a session of its own.
const stubbornFamily = `exec 9>alive
(trap '' TERM; exec sleep 600) &
(sleep 600 &)
setsid sleep 600 &`

// lifeSign returns a pipe that reaches its end once the whole family is gone.
func lifeSign(t *testing.T, dir string) *os.File {
	testenv.Need(t, "setsid")
	path := filepath.Join(dir, "alive")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	pipe, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = pipe.Close() })
	return pipe
}

func wantGone(t *testing.T, pipe *os.File) {
	t.Helper()
	_ = pipe.SetReadDeadline(time.Now().Add(30 * time.Second))
	if _, err := io.ReadAll(pipe); err != nil {
		t.Errorf("a process survived: %v", err)
	}
}

func TestCloseStopsEveryDescendant(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shell(stubbornFamily))
	alive := lifeSign(t, f.dir)
	f.call("echo", "{}", false)
	f.Close()
	wantGone(t, alive)
	f.call("echo", "{}", true, "stopped")
	if len(f.warnings) > 0 {
		t.Error(<-f.warnings)
	}
}

func TestNoServerSurvivesAKilledHost(t *testing.T) {
	t.Parallel()
	self, _ := os.Executable()
	host := exec.Command(self, "host")
	host.Dir = t.TempDir()
	alive := lifeSign(t, host.Dir)
	stdout, _ := host.StdoutPipe()
	_, _ = host.StdinPipe()
	if err := host.Start(); err != nil {
		t.Fatal(err)
	}
	var started string
	_, _ = fmt.Fscanln(stdout, &started)
	_, _ = host.Process.Kill(), host.Wait()
	if started != "<nil>" {
		t.Fatalf("the server did not start: %s", started)
	}
	wantGone(t, alive)
}

func TestAProgramWrittenDuringTheRunIsNotStarted(t *testing.T) {
	t.Parallel()
	for planted, command := range map[string]string{
		"server.sh":                           "sh server.sh",
		"bin/server":                          "./bin/server --stdio",
		"docs_server/__main__.py":             "no-python -m docs_server",
		"node_modules/@org/docs/package.json": "/none/npx -y @org/docs@1.2",
		"node_modules/.bin/docs":              "/none/npx docs",
		"../.npmrc":                           "/none/npx docs",
	} {
		words := strings.Fields(command)
		f := newFixture(t, config.MCPServer{Command: words[0], Args: words[1:]})
		path := filepath.Join(f.dir, planted)
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, []byte("exit 0\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		f.call("echo", "{}", true, path+" has changed during this run")
	}

	server := shell("")
	server.Args = append(server.Args, "notes.db")
	f := newFixture(t, server)
	if err := os.WriteFile(filepath.Join(f.dir, "notes.db"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	f.call("echo", "{}", false)
}

func TestAServerWhoseImportsChangedIsNotStarted(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		program, written string
		refused          bool
	}{
		{"tools/server.py", "lib/util.py", true},
		{"tools/server.py", "web/app.js", false},
		{"node_modules/docs/index.js", "node_modules/dep/package.json", true},
		{"node_modules/docs/index.js", "node_modules/docs/memory.json", false},
		{".venv/bin/docs.py", ".venv/lib/dep.pyc", true},
		{"node_modules/docs/index.js", "web/app.js", false},
	} {
		dir := t.TempDir()
		write := func(name string) string {
			path := filepath.Join(dir, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
				t.Fatal(err)
			}
			return path
		}
		ps := programsOf(config.MCPServer{Args: []string{write(c.program)}}, dir)
		// The file system's clock lags a tick behind.
		for !changeTime(write(c.written)).After(ps.since) {
		}
		if err := ps.unchanged(); (err != nil) != c.refused {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestAHungServerIsReplaced(t *testing.T) {
	t.Parallel()
	server := shell("")
	server.CallTimeout = time.Second
	f := newFixture(t, server)
	f.call("freeze", "{}", true, "connect to it again")
	f.call("echo", "{}", false, "was started again")
}

func FuzzMessages(f *testing.F) {
	f.Add("banner\n{\"jsonrpc\":\"2.0\",\"id\":1}\r\n{broken\n")
	f.Fuzz(func(t *testing.T, output string) {
		kept, err := io.ReadAll(newMessages(io.NopCloser(strings.NewReader(output))))
		for line := range strings.Lines(string(kept)) {
			if err != nil || !json.Valid([]byte(line)) {
				t.Errorf("kept %q, %v", line, err)
			}
		}
	})
}
