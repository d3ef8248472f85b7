// Package proxy is an HTTP proxy that reaches only the hosts on a list, and records what it refuses.
//
// Start with [Serve], and give a program the variables of [Proxy.Env]. The proxy never opens TLS, so a
// program's own certificates hold, and it never looks up a name that it refuses. Keeping the program
// from going around the proxy is the sandbox's job.
package proxy

import (
	"context"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
)

// Options say what a proxy reaches, and how.
type Options struct {
	Allow Hosts
	// Password, if set, keeps the other users of this machine from a listener that they can reach.
	Password string
	// Local, if set, answers the requests for the proxy's own address. They need no password.
	Local http.Handler
	// Upstream chooses the user's own proxy for a request. Nil means [http.ProxyFromEnvironment].
	Upstream func(*http.Request) (*url.URL, error)
}

// A Proxy serves one listener. It is safe for concurrent use.
type Proxy struct {
	opts      Options
	url       url.URL
	server    *http.Server
	transport *http.Transport
	open      context.Context
	end       context.CancelFunc

	mu               sync.Mutex
	reached, refused Hosts
}

// maxRecorded bounds each record, since a program can ask for any number of names.
const maxRecorded = 100

// Serve answers the clients of a listener until [Proxy.Close].
func Serve(listener net.Listener, opts Options) *Proxy {
	if opts.Upstream == nil {
		opts.Upstream = http.ProxyFromEnvironment
	}
	p := &Proxy{opts: opts, url: url.URL{Scheme: "http", Host: listener.Addr().String()}}
	if opts.Password != "" {
		p.url.User = url.UserPassword("dsr", opts.Password)
	}
	p.open, p.end = context.WithCancel(context.Background())
	p.transport = &http.Transport{Proxy: opts.Upstream, DialContext: dial, DisableCompression: true}
	p.server = &http.Server{Handler: http.HandlerFunc(p.handle), ErrorLog: log.New(io.Discard, "", 0)}
	context.AfterFunc(p.open, func() { _ = listener.Close() }) // the server may not have it yet
	go p.server.Serve(listener)                                //nolint:errcheck // It ends only with the listener.
	return p
}

// Close ends the listener and every connection.
func (p *Proxy) Close() {
	p.end()
	_ = p.server.Close()
	p.transport.CloseIdleConnections()
}

// URL returns the proxy's address, with its password.
func (p *Proxy) URL() *url.URL { return new(p.url) }

// Env returns the variables, as NAME=value, that send programs through the proxy.
func (p *Proxy) Env() []string {
	env := []string{"NODE_USE_ENV_PROXY=1"}
	for _, name := range []string{
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy",
		// These programs have settings of their own, which beat the usual variables.
		"npm_config_proxy", "npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY", "CARGO_HTTP_PROXY", "PIP_PROXY",
	} {
		env = append(env, name+"="+p.url.String())
	}
	for _, name := range []string{"NO_PROXY", "no_proxy", "npm_config_noproxy"} {
		env = append(env, name+"=localhost,127.0.0.1,::1")
	}
	return env
}

// Reached returns the hosts that clients asked for and were allowed, in order.
func (p *Proxy) Reached() Hosts {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.reached)
}

// Refused returns the hosts that clients asked for and were refused, in order.
func (p *Proxy) Refused() Hosts {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused)
}

// admit reports whether a host may be reached, and records the answer.
func (p *Proxy) admit(host Host) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	allowed, record := p.opts.Allow.Allow(host), &p.refused
	if allowed {
		record = &p.reached
	}
	if len(*record) < maxRecorded && !slices.Contains(*record, host) {
		*record = append(*record, host)
	}
	return allowed
}

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	host, ok := HostOf(r.URL.String())
	if r.Method == http.MethodConnect {
		host, ok = destination(r.URL.Host)
	}
	switch {
	case p.opts.Local != nil && r.Method != http.MethodConnect && (r.URL.Host == "" || r.URL.Host == p.url.Host):
		p.opts.Local.ServeHTTP(w, r)
	case !p.authorized(r):
		w.Header().Set("Proxy-Authenticate", `Basic realm="dsr"`)
		http.Error(w, "dsr's proxy needs its password", http.StatusProxyAuthRequired)
	case !ok:
		http.Error(w, "dsr's proxy needs an http URL, or CONNECT with a host and a port", http.StatusBadRequest)
	case !p.admit(host):
		http.Error(w, "dsr's sandbox refused "+host.Short(), http.StatusForbidden)
	case r.Method == http.MethodConnect:
		p.tunnel(w, host)
	default:
		p.forward(w, r, host)
	}
}

func (p *Proxy) authorized(r *http.Request) bool {
	if p.url.User == nil {
		return true
	}
	given := r.Header.Get("Proxy-Authorization")
	return subtle.ConstantTimeCompare([]byte(given), []byte(basicAuth(p.url.User))) == 1
}

func basicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

// forward passes on a request in plain HTTP.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, host Host) {
	forwarder := httputil.ReverseProxy{
		Rewrite:       func(pr *httputil.ProxyRequest) { pr.Out.URL.RawQuery = pr.In.URL.RawQuery },
		Transport:     p.transport,
		FlushInterval: -1,
		ErrorLog:      p.server.ErrorLog,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { unreachable(w, host, err) },
	}
	forwarder.ServeHTTP(w, r)
}

// tunnel answers CONNECT.
func (p *Proxy) tunnel(w http.ResponseWriter, host Host) {
	server, err := p.connect(host)
	if err != nil {
		unreachable(w, host, err)
		return
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	splice(p.open, bufferedConn{client, buffered.Reader}, server)
}

func unreachable(w http.ResponseWriter, host Host, err error) {
	http.Error(w, fmt.Sprintf("dsr's proxy can't reach %s: %v", host.Short(), err), http.StatusBadGateway)
}
