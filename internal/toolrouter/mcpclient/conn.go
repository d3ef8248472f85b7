package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dsr/internal/text"
	"dsr/internal/tools"
)

const (
	maxTools       = 10_000
	maxDescription = 4 << 10
	// handshakeVersion is the last protocol that opens with "initialize". Many
	// servers ignore, or die of, the request that opens the later ones.
	handshakeVersion = "2025-11-25"
)

// link is a way to a server: a process or a URL.
type link interface {
	transport() mcp.Transport
	// explain returns the real cause of a failed exchange, if it knows better.
	explain(error) error
	// close ends the link, giving hangUp a moment if that is polite.
	close(hangUp func())
}

// conn is one session with a server.
type conn struct {
	link    link
	session *mcp.ClientSession
	ended   chan struct{}
}

// dial connects to a server. The caller closes the result even on an error.
func dial(ctx context.Context, opts Options, toolsChanged func()) (*conn, error) {
	c, err := dialVersion(ctx, opts, handshakeVersion, toolsChanged)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok &&
		(refusal.Code == jsonrpc.CodeMethodNotFound || refusal.Code == mcp.CodeUnsupportedProtocolVersion) {
		c.close()
		return dialVersion(ctx, opts, "", toolsChanged)
	}
	return c, err
}

func dialVersion(ctx context.Context, opts Options, protocol string, toolsChanged func()) (*conn, error) {
	open := startProcess
	if opts.Config.URL != "" {
		open = openURL
	}
	c := &conn{ended: make(chan struct{})}
	var err error
	c.link, err = open(opts)
	if err != nil {
		return c, err
	}
	self := &mcp.Implementation{Name: "dsr", Version: "unknown"}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		self.Version = build.Main.Version
	}
	client := mcp.NewClient(self, &mcp.ClientOptions{
		Capabilities:           &mcp.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { toolsChanged() },
	})
	c.session, err = exchange(ctx, c.link, func() (*mcp.ClientSession, error) {
		return client.Connect(ctx, c.link.transport(), &mcp.ClientSessionOptions{ProtocolVersion: protocol})
	})
	if err == nil {
		go func() {
			_ = c.session.Wait() // The link knows the cause better.
			close(c.ended)
		}()
	}
	return c, err
}

// exchange runs a request, and returns when ctx ends even if the request is
// stuck in a write to a server that has stopped reading.
func exchange[T any](ctx context.Context, l link, request func() (T, error)) (T, error) {
	var value, zero T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = request()
		done <- err
	}()
	select {
	case err := <-done:
		if err == nil {
			return value, nil
		}
		if ctx.Err() == nil {
			return zero, l.explain(err)
		}
	case <-ctx.Done():
	}
	return zero, context.Cause(ctx)
}

func (c *conn) list(ctx context.Context) ([]Tool, error) {
	can := c.session.InitializeResult().Capabilities
	if can != nil && can.Tools == nil && (can.Prompts != nil || can.Resources != nil) {
		return nil, nil
	}
	return exchange(ctx, c.link, func() ([]Tool, error) { return c.readPages(ctx) })
}

// readPages lists the tools. Some servers name a next page for ever, so the list
// also ends at a cursor that was seen before, or at a page that only repeats tools.
func (c *conn) readPages(ctx context.Context) ([]Tool, error) {
	var list []Tool
	names, cursors := map[string]bool{}, map[string]bool{}
	for cursor := ""; !cursors[cursor]; {
		cursors[cursor] = true
		page, err := c.session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		before := len(list)
		for _, tool := range page.Tools {
			if !names[tool.Name] {
				names[tool.Name] = true
				list = append(list, newTool(tool))
			}
		}
		if len(list) > maxTools {
			return nil, fmt.Errorf("lists more than the limit of %d tools", maxTools)
		}
		if len(page.Tools) > 0 && len(list) == before {
			break
		}
		cursor = page.NextCursor
	}
	return list, nil
}

func newTool(tool *mcp.Tool) Tool {
	return Tool{
		Name:        tool.Name,
		Title:       tool.Title,
		Description: text.Clip(tool.Description, maxDescription),
		Schema:      portableSchema(tool.InputSchema),
		ReadOnly:    tool.Annotations != nil && tool.Annotations.ReadOnlyHint,
	}
}

func (c *conn) call(ctx context.Context, tool string, arguments json.RawMessage) (tools.Result, error) {
	arguments = bytes.TrimSpace(arguments)
	if len(arguments) == 0 {
		arguments = json.RawMessage("{}")
	}
	if arguments[0] != '{' || !json.Valid(arguments) {
		return tools.Failf("%s: the arguments are not a JSON object", tool), nil
	}
	result, err := exchange(ctx, c.link, func() (*mcp.CallToolResult, error) {
		return c.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	})
	if err != nil {
		return tools.Result{}, err
	}
	return render(result), nil
}

// hangs reports whether the server answers not even a ping, within limit.
func (c *conn) hangs(ctx context.Context, limit time.Duration) bool {
	ping, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_, err := exchange(ping, c.link, func() (any, error) { return nil, c.session.Ping(ping, nil) })
	return errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil
}

// brokenBy reports whether the session has ended, after a call that returned err.
func (c *conn) brokenBy(err error) bool {
	if _, answered := errors.AsType[*jsonrpc.Error](err); answered || err == nil {
		return false
	}
	// A call learns of the end a moment before the session does.
	select {
	case <-c.ended:
		return true
	case <-time.After(50 * time.Millisecond):
		return false
	}
}

func (c *conn) close() {
	if c == nil || c.link == nil {
		return
	}
	c.link.close(func() {
		if c.session != nil {
			_ = c.session.Close() // Nothing more is wanted of the server.
		}
	})
}
