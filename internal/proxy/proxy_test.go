package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"dsr/internal/fault"
)

// A site is a server that counts its connections and echoes each request's host, address and proxy password.
type site struct {
	*httptest.Server
	host        Host
	connections atomic.Int32
}

func newSite(t *testing.T, secure bool) *site {
	s := &site{Server: httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Host, r.URL, r.Header.Get("Proxy-Authorization"))
	}))}
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	if secure {
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	s.host, _ = HostOf(s.URL)
	return s
}

func start(t *testing.T, opts Options) *Proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := Serve(listener, opts)
	t.Cleanup(p.Close)
	return p
}

// get returns the body of a site's page, or the error, as a client of the proxy at via sees it.
func (s *site) get(via *url.URL) string {
	transport := s.Client().Transport.(*http.Transport).Clone()
	transport.Proxy = http.ProxyURL(via)
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Get(s.URL + "/a?b;c")
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func (s *site) page() string { return s.host.String() + "/a?b;c" }

func TestOnlyListedHostsAreReached(t *testing.T) {
	for _, secure := range []bool{false, true} {
		open, closed := newSite(t, secure), newSite(t, secure)
		p := start(t, Options{Allow: Hosts{open.host}, Password: "word"})
		for range 2 {
			if got := open.get(p.URL()); got != open.page() {
				t.Errorf("got %q, want %q", got, open.page())
			}
			closed.get(p.URL())
		}
		if n := closed.connections.Load(); n > 0 {
			t.Errorf("the closed site had %d connections", n)
		}
		if !slices.Equal(p.Reached(), Hosts{open.host}) || !slices.Equal(p.Refused(), Hosts{closed.host}) {
			t.Errorf("reached %v and refused %v", p.Reached(), p.Refused())
		}
	}
}

func TestPasswordIsNeeded(t *testing.T) {
	s := newSite(t, true)
	p := start(t, Options{Allow: Hosts{AnyHost}, Password: "word"})
	for _, user := range []*url.Userinfo{nil, url.UserPassword("dsr", "other")} {
		via := p.URL()
		via.User = user
		if got := s.get(via); s.connections.Load() > 0 || len(p.Refused()) > 0 {
			t.Errorf("as %v: got %q, and refused %v", user, got, p.Refused())
		}
	}
}

func TestUsersOwnProxyIsUsed(t *testing.T) {
	for _, secure := range []bool{false, true} {
		open, closed := newSite(t, secure), newSite(t, secure)
		upstream := start(t, Options{Allow: Hosts{open.host}, Password: "company"})
		p := start(t, Options{Allow: Hosts{AnyHost}, Upstream: http.ProxyURL(upstream.URL())})
		if got := open.get(p.URL()); got != open.page() || !slices.Equal(upstream.Reached(), Hosts{open.host}) {
			t.Errorf("got %q; the user's proxy reached %v", got, upstream.Reached())
		}
		if got := closed.get(p.URL()); closed.connections.Load() > 0 || strings.Contains(got, "company") {
			t.Errorf("what the user's proxy refused gave %q", got)
		}
	}
}

func TestTunnelKeepsEarlyBytesAndHalfCloses(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			all, _ := io.ReadAll(conn)
			fmt.Fprintf(conn, "got %s", all)
		}
	}()
	conn, err := net.Dial("tcp", start(t, Options{Allow: Hosts{AnyHost}}).URL().Host)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "CONNECT %[1]s HTTP/1.1\r\nHost: %[1]s\r\n\r\nearly", listener.Addr())
	closeWrite(conn)
	if got, _ := io.ReadAll(conn); !strings.HasSuffix(string(got), "\r\n\r\ngot early") {
		t.Errorf("got %q", got)
	}
}

func TestCloseEndsTunnels(t *testing.T) {
	s := newSite(t, false)
	p := start(t, Options{Allow: Hosts{s.host}})
	conn, err := net.Dial("tcp", p.URL().Host)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	reader := bufio.NewReader(conn)
	if err := askForTunnel(conn, reader, nil, s.host); err != nil {
		t.Fatal(err)
	}
	p.Close()
	if _, err := reader.ReadByte(); err == nil {
		t.Error("the tunnel is still open")
	}
}

func TestHostsAllow(t *testing.T) {
	hosts, err := ParseHosts(" Example.TEST. ", "api.other.test:8443", "*.cdn.test", "[::1]:81")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		"example.test:443": true, "EXAMPLE.test.:22": true, "a.example.test:443": false, "notexample.test:443": false,
		"api.other.test:8443": true, "api.other.test:443": false,
		"a.b.cdn.test:443": true, "cdn.test:443": false, "xcdn.test:443": false, "a/b.cdn.test:443": false,
		"[0:0::1]:81": true, "[::1]:82": false, "example.test": false,
	} {
		host, ok := destination(text)
		if got := ok && hosts.Allow(host); got != want {
			t.Errorf("%s: allowed is %v", text, got)
		}
	}
}

func TestParseHostSaysWhatToWrite(t *testing.T) {
	for _, text := range []string{"", "*", "*:80", "a b", "a,b", "a/b", "a:0", "a:99999", "a:", "a..b", "a.*.b", "u@a"} {
		if _, err := ParseHost(text); fault.Hint(err) == "" {
			t.Errorf("%q: got %v", text, err)
		}
	}
	_, err := ParseHost("https://me:secret@example.test/path")
	if got := fault.Text(err); got != "a URL is not a host\nhint: write example.test" {
		t.Errorf("got %q", got)
	}
}

func FuzzParseHost(f *testing.F) {
	for _, seed := range []string{"a.test", "A.test.:80", "*.a.test", "[::1]:1", "::ffff:127.0.0.1", "http://a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		host, err := ParseHost(text)
		if err != nil {
			return
		}
		if again, err := ParseHost(host.String()); err != nil || again != host || host.Name == AnyHost.Name {
			t.Errorf("%q gave %v, and then %v, %v", text, host, again, err)
		}
	})
}
