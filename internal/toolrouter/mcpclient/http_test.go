package mcpclient

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dsr/internal/config"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func handlerOf(server *mcp.Server, opts *mcp.StreamableHTTPOptions) http.HandlerFunc {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, opts).ServeHTTP
}

func TestEveryPageOfAChangingListIsRead(t *testing.T) {
	t.Parallel()
	server := testServer(&mcp.ServerOptions{PageSize: 2})
	f := newFixture(t, config.MCPServer{URL: serve(t, handlerOf(server, nil))})
	if list, err := f.Tools(t.Context()); len(list) != 6 {
		t.Fatalf("%d tools, %v", len(list), err)
	}
	addTool(server, "late", func(context.Context, string) string { return "here" })
	for deadline := time.Now().Add(30 * time.Second); ; {
		list, _ := f.Tools(t.Context())
		if slices.ContainsFunc(list, func(tool Tool) bool { return tool.Name == "late" }) {
			break
		}
		if time.Now().After(deadline) {
			t.Fatal("the new tool never appeared")
		}
		f.call("echo", "{}", false)
	}
	f.call("late", "{}", false, "here")
	f.call("absent", "{}", true, "unknown tool")
}

func TestSignIn(t *testing.T) {
	t.Setenv("DOCS_TOKEN", "s3cret-of-the-docs\n")
	handler := handlerOf(testServer(nil), nil)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer s3cret-of-the-docs" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler(w, r)
	})
	f := newFixture(t, config.MCPServer{URL: url, Headers: map[string]string{"Authorization": "Bearer ${DOCS_TOKEN}"}})
	f.call("echo", "{}", false)
	if !slices.Contains(f.Secrets(), "s3cret-of-the-docs") {
		t.Errorf("secrets = %q", f.Secrets())
	}

	f = newFixture(t, config.MCPServer{URL: url})
	f.call("echo", "{}", true, "needs sign-in (HTTP 401)", "mcpServers.s.headers")
	if state, _ := f.State(); state != NeedsSignIn {
		t.Errorf("state = %s", state)
	}
}

func TestHeadersDoNotFollowARedirectToAnotherHost(t *testing.T) {
	t.Parallel()
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the other host was called") })
	url := serve(t, http.RedirectHandler(other, http.StatusTemporaryRedirect).ServeHTTP)
	text := newFixture(t, config.MCPServer{URL: url + "?key=in-the-url"}).call("echo", "{}", true, "redirects to "+other)
	if strings.Contains(text, "in-the-url") {
		t.Errorf("the address is in the error: %s", text)
	}
}

func TestAForgottenSessionIsOpenedAgain(t *testing.T) {
	t.Parallel()
	var handler atomic.Value
	handler.Store(handlerOf(testServer(nil), nil))
	f := newFixture(t, config.MCPServer{URL: serve(t,
		func(w http.ResponseWriter, r *http.Request) { handler.Load().(http.HandlerFunc)(w, r) })})
	f.call("echo", "{}", false)
	handler.Store(handlerOf(testServer(nil), nil))
	f.call("echo", "{}", true, "session not found")
	f.call("echo", "{}", false, "started again")
}

func TestAWrongAddressGetsAHint(t *testing.T) {
	t.Parallel()
	newFixture(t, config.MCPServer{URL: serve(t, http.NotFound)}).call("echo", "{}", true, "Not Found", "ends in /mcp")
}

func TestASilentHostTimesOut(t *testing.T) {
	t.Parallel()
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	newFixture(t, config.MCPServer{URL: url, StartTimeout: 50 * time.Millisecond}).call("echo", "{}", true,
		"no answer in 50ms")
}

func TestAServerWithoutTheHandshakeIsReached(t *testing.T) {
	t.Parallel()
	handler := handlerOf(testServer(nil), &mcp.StreamableHTTPOptions{Stateless: true})
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bytes.Contains(body, []byte(`"initialize"`)) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"no such method"}}`)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		handler(w, r)
	})
	newFixture(t, config.MCPServer{URL: url}).call("echo", `{"a":1}`, false, `{"a":1}`)
}
