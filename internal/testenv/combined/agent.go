package combined

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	acp "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// asAgent is the variable that makes a test binary the outside agent.
const asAgent = "DSR_TEST_AS_AGENT"

// ServeAgent speaks ACP and exits, if this process was started as the batch's outside agent. Call it from TestMain.
func ServeAgent() {
	if os.Getenv(asAgent) == "" {
		return
	}
	a := new(agent)
	a.mu.Lock()
	a.conn = acp.NewConnection(a.handle, os.Stdout, os.Stdin)
	a.mu.Unlock()
	<-a.conn.Done()
	os.Exit(0)
}

// agent starts in milliseconds, where a real one takes seconds. For each prompt it asks its
// model once and makes the call of the reply: a command in its own shell, anything else with dsr's tools.
type agent struct {
	mu    sync.Mutex
	conn  *acp.Connection
	tools *mcp.ClientSession
}

func (a *agent) handle(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	a.mu.Lock()
	defer a.mu.Unlock()
	result, err := a.answer(ctx, method, gjson.ParseBytes(params))
	if err != nil {
		return nil, acp.NewInternalError(err.Error())
	}
	return json.RawMessage(result), nil
}

func (a *agent) answer(ctx context.Context, method string, params gjson.Result) (string, error) {
	sessionFile := func(id string) string { return filepath.Join(os.Getenv("HOME"), id) }
	switch method {
	case acp.AgentMethodInitialize:
		return `{"protocolVersion": 1, "agentCapabilities": {"loadSession": true, "mcpCapabilities": {"http": true}}}`, nil
	case acp.AgentMethodSessionNew:
		id := rand.Text()
		err := os.WriteFile(sessionFile(id), nil, 0o600)
		return `{"sessionId": "` + id + `"}`, errors.Join(err, a.connect(ctx, params))
	case acp.AgentMethodSessionLoad:
		_, err := os.Stat(sessionFile(params.Get("sessionId").Str))
		return `{}`, errors.Join(err, a.connect(ctx, params))
	case acp.AgentMethodSessionPrompt:
		err := a.work(ctx, params.Get("prompt.0.text"))
		done := acp.SessionNotification{
			SessionId: acp.SessionId(params.Get("sessionId").Str), Update: acp.UpdateAgentMessageText("Done."),
		}
		err = errors.Join(err, a.conn.SendNotification(ctx, acp.ClientMethodSessionUpdate, done))
		return `{"stopReason": "end_turn"}`, err
	}
	return "", fmt.Errorf("no method %s", method)
}

func (a *agent) connect(ctx context.Context, session gjson.Result) (err error) {
	transport := &mcp.StreamableClientTransport{
		Endpoint: session.Get("mcpServers.0.url").Str, HTTPClient: &http.Client{Transport: withKey{}},
	}
	a.tools, err = mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(ctx, transport, nil)
	if err == nil {
		_, err = a.tools.ListTools(ctx, nil)
	}
	return err
}

func (a *agent) work(ctx context.Context, prompt gjson.Result) error {
	if strings.HasSuffix(prompt.Str, "exit code 0, no output") {
		return nil // It was cut off after its command.
	}
	name, arguments, err := askModel(prompt)
	switch {
	case err != nil:
	case name == "bash":
		err = exec.CommandContext(ctx, "bash", "-c", gjson.Get(arguments, "command").Str).Run()
	default:
		_, err = a.tools.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	}
	return err
}

// askModel returns the call with which the model answers a prompt.
func askModel(prompt gjson.Result) (name, arguments string, err error) {
	request := fmt.Sprintf(`{"model": %q, "stream": true, "stream_options": {"include_usage": true},
		"messages": [{"role": "user", "content": %s}]}`, os.Getenv("OPENAI_MODEL"), prompt.Raw)
	client, url := http.Client{Transport: withKey{}}, os.Getenv("OPENAI_BASE_URL")+"/chat/completions"
	response, err := client.Post(url, "application/json", strings.NewReader(request))
	if err != nil {
		return "", "", err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return "", "", errors.Join(err, errors.New(string(reply)))
	}
	for line := range strings.Lines(string(reply)) {
		part := gjson.Get(strings.TrimPrefix(line, "data:"), "choices.0.delta.tool_calls.0.function")
		name, arguments = name+part.Get("name").Str, arguments+part.Get("arguments").Str
	}
	return name, arguments, nil
}

// withKey sends the agent's stand-in key, which opens both its model and dsr's tools.
type withKey struct{}

func (withKey) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+os.Getenv("OPENAI_API_KEY"))
	return http.DefaultTransport.RoundTrip(r)
}
