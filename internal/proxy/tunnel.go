package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	socks "golang.org/x/net/proxy"
)

const connectTimeout = 30 * time.Second

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
}

// connect opens a connection to a host, through the user's own proxy if there is one.
func (p *Proxy) connect(host Host) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(p.open, connectTimeout)
	defer cancel()
	upstream, err := p.opts.Upstream(&http.Request{URL: &url.URL{Scheme: "https", Host: host.String()}})
	switch {
	case err != nil:
		return nil, err
	case upstream == nil:
		return dial(ctx, "tcp", host.String())
	case upstream.Scheme == "http", upstream.Scheme == "https":
		return connectThrough(ctx, upstream, host)
	}
	dialer, err := socks.FromURL(upstream, socks.Direct)
	if err != nil {
		return nil, err
	}
	return dialer.(socks.ContextDialer).DialContext(ctx, "tcp", host.String())
}

// connectThrough asks an HTTP proxy for a tunnel.
func connectThrough(ctx context.Context, upstream *url.URL, host Host) (net.Conn, error) {
	port := cmp.Or(upstream.Port(), upstream.Scheme) // the dialer knows the schemes' ports
	conn, err := dial(ctx, "tcp", net.JoinHostPort(upstream.Hostname(), port))
	if err != nil {
		return nil, err
	}
	if upstream.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: upstream.Hostname()})
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	reader := bufio.NewReader(conn)
	if err := askForTunnel(conn, reader, upstream.User, host); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("the proxy at %s: %w", upstream.Host, err)
	}
	return bufferedConn{conn, reader}, nil
}

func askForTunnel(w io.Writer, r *bufio.Reader, user *url.Userinfo, host Host) error {
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: host.String()},
		Host:   host.String(),
		Header: http.Header{},
	}
	if user != nil {
		request.Header.Set("Proxy-Authorization", basicAuth(user))
	}
	if err := request.Write(w); err != nil {
		return err
	}
	response, err := http.ReadResponse(r, request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %s", response.Status)
	}
	return nil
}

// Relay joins a client to a host on this machine's loopback, until both have finished or ctx ends.
func Relay(ctx context.Context, client net.Conn, host Host) {
	server, err := dial(ctx, "tcp", host.String())
	if err != nil {
		_ = client.Close()
		return
	}
	splice(ctx, client, server)
}

// splice copies both ways, and then closes both connections.
func splice(ctx context.Context, a, b net.Conn) {
	hangUp := func() { _, _ = a.Close(), b.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	pass := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if err != nil || !closeWrite(to) {
			hangUp()
		}
	}
	var both sync.WaitGroup
	both.Go(func() { pass(a, b) })
	pass(b, a)
	both.Wait()
}

// closeWrite passes on the end of one direction, and reports whether it could.
func closeWrite(conn net.Conn) bool {
	if buffered, ok := conn.(bufferedConn); ok {
		conn = buffered.Conn
	}
	half, ok := conn.(interface{ CloseWrite() error })
	return ok && half.CloseWrite() == nil
}

// A bufferedConn is a connection whose first bytes may already have been read along with a header.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
