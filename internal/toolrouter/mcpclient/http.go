package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dsr/internal/fault"
)

var errSignIn = errors.New("needs sign-in")

// endpoint is a server on streamable HTTP.
type endpoint struct {
	name    string
	url     *url.URL
	headers map[string]string
	life    context.Context
	end     context.CancelFunc
	// status is that of the latest answer to a POST.
	status atomic.Int32
}

func openURL(opts Options) (link, error) {
	u, err := url.Parse(opts.Config.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("its url is not an http or https address")
	}
	e := &endpoint{name: opts.Name, url: u, headers: opts.Config.Headers}
	e.life, e.end = context.WithCancel(context.Background())
	return e, nil
}

func (e *endpoint) transport() mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: e.url.String(), HTTPClient: &http.Client{Transport: e}, MaxRetries: 2}
}

// RoundTrip adds the headers. They and the calls go to the configured host alone.
func (e *endpoint) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != e.url.Scheme || req.URL.Host != e.url.Host {
		return nil, fault.Errorf("redirects to %s://%s", req.URL.Scheme, req.URL.Host).
			WithHint("if you trust that host, put it in the url")
	}
	ctx, cancel := context.WithCancel(req.Context())
	detach := context.AfterFunc(e.life, cancel)
	context.AfterFunc(ctx, func() { detach() })
	req = req.Clone(ctx)
	for name, value := range e.headers {
		req.Header.Set(name, value)
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if req.Method == http.MethodPost {
		e.status.Store(int32(resp.StatusCode))
	}
	if err := normalizeResponse(req, resp); err != nil {
		return nil, err
	}
	return resp, nil
}

func normalizeResponse(req *http.Request, resp *http.Response) error {
	switch {
	case strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream"):
		resp.Body = newEvents(resp.Body)
		return nil
	case resp.StatusCode == http.StatusBadRequest && isNotification(req):
		resp.StatusCode = http.StatusAccepted // A server need not know every notification.
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxMessage))
	if message, keep := normalize(body); keep {
		body = message
	}
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return err
}

func isNotification(req *http.Request) bool {
	if req.GetBody == nil {
		return false
	}
	body, err := req.GetBody()
	if err != nil {
		return false
	}
	var message object
	return json.NewDecoder(body).Decode(&message) == nil && message["id"] == nil
}

func (e *endpoint) explain(err error) error {
	switch status := e.status.Load(); {
	case errors.Is(err, mcp.ErrSessionMissing):
		return mcp.ErrSessionMissing
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return fault.Errorf("%w", err).
			WithHint("its url must be a streamable HTTP endpoint, which often ends in /mcp and not /sse")
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fault.Errorf("%w (HTTP %d)", errSignIn, status).
			WithHint(`give it a token, as in mcpServers.%s.headers: {Authorization: "Bearer ${TOKEN}"}`, e.name)
	}
	// The address may hold a key, so only the cause is passed on.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

func (e *endpoint) close(hangUp func()) {
	giveUp := time.AfterFunc(time.Second, e.end)
	defer giveUp.Stop()
	hangUp()
	e.end()
}
