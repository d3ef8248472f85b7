package llm

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"dsr/internal/catalog"
	"dsr/orchestrator"
	"dsr/tiers"
)

// The defaults of [Options].
const (
	DefaultIdleTimeout   = 5 * time.Minute
	DefaultOutputTimeout = 10 * time.Minute
	DefaultMaxWait       = 5 * time.Minute
	DefaultRetries       = 6
)

// Options configures a [Client]. A zero field takes its default.
type Options struct {
	// Providers adds to the built-in providers, or replaces them by name.
	Providers map[string]catalog.Provider
	Models    catalog.Table
	Getenv    func(string) string
	// A request is given up after IdleTimeout without a byte, or OutputTimeout
	// without output from the model.
	IdleTimeout, OutputTimeout time.Duration
	// MaxWait is the longest wait for a rate limit to lift, or for a route that has served to come back.
	MaxWait time.Duration
	// Retries is how often in a row a request is tried again on a route that
	// serves nobody; twice that if it has served before. Negative means never.
	Retries int
}

// Client is the [Model] that calls providers. One Client serves a whole run, so
// that what one task learns of a route holds for all.
type Client struct {
	http    *http.Client
	options atomic.Pointer[Options]

	mu       sync.Mutex
	targets  map[string]*target  // by provider/model, until the next Update
	routes   map[routeKey]*route // for the whole run
	limiters map[string]*limiter // by provider
}

type routeKey struct{ name, url string }

// New returns a Client. It makes no connection.
func New(opts Options) *Client {
	c := &Client{http: newHTTPClient(), routes: map[routeKey]*route{}, limiters: map[string]*limiter{}}
	c.Update(opts)
	return c
}

func newHTTPClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			OnProxyConnectResponse: proxyError,
			DialContext:            (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSHandshakeTimeout:    10 * time.Second,
			MaxIdleConnsPerHost:    512,
			IdleConnTimeout:        90 * time.Second,
			ForceAttemptHTTP2:      true,
			// Without pings, every retry would reuse a connection that has died silently.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		},
		// A key travels in headers that net/http would pass to any host.
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			first := via[0]
			sameOrigin := next.URL.Scheme == first.URL.Scheme && next.URL.Host == first.URL.Host
			if !sameOrigin || next.Method != first.Method || len(via) > 3 {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

// Update replaces the options for later requests. Limiters, dead routes and
// adjustments stay.
func (c *Client) Update(opts Options) {
	if opts.Getenv == nil {
		opts.Getenv = os.Getenv
	}
	opts.IdleTimeout = cmp.Or(opts.IdleTimeout, DefaultIdleTimeout)
	opts.OutputTimeout = cmp.Or(opts.OutputTimeout, DefaultOutputTimeout)
	opts.MaxWait = cmp.Or(opts.MaxWait, DefaultMaxWait)
	opts.Retries = max(cmp.Or(opts.Retries, DefaultRetries), 0)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.options.Store(&opts)
	c.targets = map[string]*target{}
}

// Complete implements [Model].
func (c *Client) Complete(ctx context.Context, req Request) (Reply, error) {
	return c.newCall(req).run(ctx)
}

// Check says, without using the network, why a route can't be asked.
func (c *Client) Check(r tiers.Route) error {
	_, err := c.target(r)
	return err
}

// Priced reports whether the price of a route's model is known.
func (c *Client) Priced(r tiers.Route) bool {
	opts := c.options.Load()
	provider := opts.Providers[r.Provider].Resolved(r.Provider).Endpoint()
	return opts.Models.Lookup(r.Provider, provider.Type, r.Model).Price != nil
}

// Probe sends a route the cheapest request that shows it to work, with no retry.
func (c *Client) Probe(ctx context.Context, r tiers.Route) error {
	if err := c.Check(r); err != nil {
		return err
	}
	var history History
	history.Append(orchestrator.Message{Role: orchestrator.User, Text: "Say OK."})
	call := c.newCall(Request{Routes: []tiers.Route{r}, History: &history, Meter: capMeter(minOutput)})
	call.opts.Retries = 0
	_, err := call.run(ctx)
	return err
}

// capMeter allows every request, with at most so many output tokens.
type capMeter int

func (m capMeter) Reserve(_ context.Context, q Quote) (int, error) {
	return min(q.MaxOutput, int(m)), nil
}
func (capMeter) Waste(tiers.Route, orchestrator.Usage) {}

// target returns where a route leads, joined to what the run knows of it.
func (c *Client) target(r tiers.Route) (*target, error) {
	name := r.Provider + "/" + r.Model
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.targets[name]; t != nil {
		return t, nil
	}
	t, err := newTarget(c.options.Load(), r)
	if err != nil {
		return nil, err
	}
	if c.limiters[r.Provider] == nil {
		c.limiters[r.Provider] = &limiter{}
	}
	shared, key := c.limiters[r.Provider], routeKey{name, t.url.String()}
	shared.resize(t.provider.MaxConcurrent)
	if c.routes[key] == nil {
		c.routes[key] = &route{limiter: shared}
	}
	t.route = c.routes[key]
	c.targets[name] = t
	return t, nil
}
