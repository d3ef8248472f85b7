package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"dsr/internal/fsutil"
)

// fetch prints a page, which it asks the proxy for even if it is on the loopback.
func fetch(page string) error {
	via, err := url.Parse(os.Getenv("HTTPS_PROXY"))
	if err != nil || via.Host == "" {
		return errors.New("no proxy is set")
	}
	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(via)}}
	response, err := client.Get(page)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(os.Stdout, response.Body)
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return err
}

// resolve fails as a lookup does, after asking a name server at the given address.
func resolve(server string) error {
	resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", server)
	}}
	_, err := resolver.LookupHost(context.Background(), "registry.npmjs.org.")
	return err
}

// A site is a web server on this machine's loopback that counts its connections.
type site struct {
	url, host   string
	connections atomic.Int32
}

func (w *world) site() *site {
	s := &site{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "the page")
	}))
	server.Config.ConnState = func(net.Conn, http.ConnState) { s.connections.Add(1) }
	server.Start()
	w.Cleanup(server.Close)
	s.url, s.host = server.URL, server.Listener.Addr().String()
	return s
}

// direct is a script that prints the site's page without a proxy.
func (s *site) direct() string {
	return `exec 3<>/dev/tcp/` + strings.Replace(s.host, ":", "/", 1) +
		` && printf 'GET / HTTP/1.0\r\n\r\n' >&3 && cat <&3`
}

func (w *world) runCommand(cell *Cell, cmd Command) Result {
	w.Helper()
	result, err := cell.Run(w.Context(), cmd)
	must(w, err)
	return result
}

func TestConfinedToHosts(t *testing.T) {
	w := newWorld(t)
	open, closed := w.site(), w.site()
	cell := w.start(Options{AllowHosts: []string{open.host}})
	for _, script := range []string{"$SELF act fetch " + open.url, open.direct()} {
		if out := w.passes(cell, script); !strings.HasSuffix(out, "the page") {
			t.Errorf("%s: got %q", script, out)
		}
	}
	result := w.run(cell, "$SELF act fetch "+closed.url)
	if !strings.HasSuffix(result.Blocked, "--allow-host "+closed.host) ||
		!slices.Equal(result.RefusedHosts, []string{closed.host}) {
		t.Errorf("got %+v", result)
	}
	w.fails(cell, "$SELF act dial tcp "+closed.host, "--allow-loopback")

	// A refusal that the failure doesn't speak of is recorded, and not blamed.
	result = w.run(cell, "$SELF act fetch "+closed.url+" >/dev/null; echo 'got 1, want 2'; false")
	if result.Blocked != "" || result.Hint == "" || len(result.RefusedHosts) != 1 {
		t.Errorf("got %+v", result)
	}
	// A process in the background keeps its way out.
	w.passes(cell, "mkfifo go page; { read <go; $SELF act fetch "+open.url+" >page; } &")
	if out := w.passes(cell, "echo >go; cat page"); out != "the page" {
		t.Errorf("in the background: got %q", out)
	}
	if n := closed.connections.Load(); n > 0 {
		t.Errorf("the closed site was reached")
	}
}

func TestConfinedCommandsHostsAreItsOwn(t *testing.T) {
	for _, opts := range []Options{{}, {AllowLoopback: true}} {
		w := newWorld(t)
		s := w.site()
		cell := w.start(opts)
		script := "sleep 999 & echo $HTTPS_PROXY >proxy; $SELF act fetch " + s.url
		result := w.runCommand(cell, Command{Script: script, Hosts: []string{s.host}})
		if result.Output != "the page" || !slices.Equal(result.Hosts, []string{s.host}) {
			t.Errorf("got %+v", result)
		}
		w.fails(cell, "HTTPS_PROXY=$(cat proxy) $SELF act fetch "+s.url, "")
		if !opts.AllowLoopback {
			w.fails(cell, s.direct(), "")
		}
	}
}

func TestConfinedSurveyNamesHosts(t *testing.T) {
	w := newWorld(t)
	s := w.site()
	w.put(w.home+"/go/pkg/mod/m@v1/file", "")
	script := "! test -e $GOMODCACHE/m@v1 && ! touch ~/go/pkg/mod/x && $SELF act fetch " + s.url
	result := w.runCommand(w.start(Options{}), Command{Script: script, Survey: true})
	if result.ExitCode != 0 || !slices.Equal(result.Hosts, []string{s.host}) {
		t.Errorf("got %+v", result)
	}
}

func TestConfinedDownloadsStayOutOfTheUsersStores(t *testing.T) {
	w := newWorld(t)
	registry := w.site()
	t.Setenv("GOPROXY", registry.url+",off")
	store := w.home + "/go/pkg/mod"
	old := w.put(store+"/example.test/old@v1.0.0/file", "old")
	cell := w.start(Options{})
	download := "mkdir ${GOMODCACHE:-~/go/pkg/mod}/example.test/new@v1.0.0"
	result := w.run(cell, strings.Replace(download, "~", w.home, 1))
	if !result.NeedsRegistry || result.Blocked != noRegistries {
		t.Errorf("without registries: got %+v", result)
	}
	script := "$SELF act fetch " + registry.url + " && " + download +
		" && ! echo x >$GOMODCACHE/example.test/old@v1.0.0/file"
	if result := w.runCommand(cell, Command{Script: script, Registries: true}); result.ExitCode != 0 {
		t.Errorf("with registries: got %+v", result)
	}
	w.holds(old, "old")
	if fsutil.Exists(store + "/example.test/new@v1.0.0") {
		t.Error("the download is in the user's store")
	}

	// Later commands, in any cell, find what was downloaded in either way.
	w.runCommand(cell, Command{Script: "mkdir " + store + "/example.test/later@v1.0.0", Network: true})
	w.passes(w.open(Area{Dir: w.root}), "cd $GOMODCACHE/example.test && ls old@v1.0.0/file new@v1.0.0 later@v1.0.0/")
}

func TestConfinedNetworkRefusalMustBeSeen(t *testing.T) {
	w := newWorld(t)
	server, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	defer server.Close()
	for _, opts := range []Options{{}, {AllowLoopback: true}} {
		cell := w.start(opts)
		seen := w.run(cell, "$SELF act resolve "+server.LocalAddr().String())
		if seen.Blocked != noRegistries || seen.Hint != "" || !seen.NeedsRegistry {
			t.Errorf("a real lookup: got %+v", seen)
		}
		guessed := w.run(cell, "echo 'could not resolve host'; exit 1")
		if guessed.Blocked != "" || guessed.Hint != noNetwork {
			t.Errorf("words alone: got %+v", guessed)
		}
	}
}

func TestRegistriesOfTheUsersSettings(t *testing.T) {
	w := newWorld(t)
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); namesRegistry(name) {
			t.Setenv(name, "")
		}
	}
	t.Setenv("GOPROXY", "https://go.test/a|http://go2.test:8080,direct")
	t.Setenv("UV_DEFAULT_INDEX", "corp=https://me:word@uv.test/simple")
	t.Setenv("npm_package_config_registry", "https://no.test")
	w.put(w.home+"/.npmrc", "\uFEFFregistry = \"https://npm.test/\"\r\n; registry=https://no.test\r\n"+
		"@acme:registry=https://scope.test\r\nproxy=http://no.test\r\n")
	w.put(w.home+"/.yarnrc", `registry "https://yarn.test"`)
	w.put(w.home+"/.yarnrc.yml", "npmScopes:\n  a:\n    npmRegistryServer: https://berry.test\n")
	w.put(w.home+"/.config/pip/pip.conf",
		"[global]\nextra-index-url =\n  https://pip.test\n  https://pip2.test\nproxy = http://no.test\n")
	w.put(w.home+"/.cargo/config.toml", "[source.m]\nregistry = 'sparse+https://cargo.test/' # https://no.test\n")
	w.put(w.home+"/.m2/settings.xml", `<settings xmlns="http://no.test"><!-- <url>https://no.test</url> -->
		<mirror><url>
		https://maven.test/m2</url><name>https://no.test</name></mirror></settings>`)
	w.put(w.root+"/.npmrc", "registry=https://no.test")
	t.Chdir(w.root)

	var got []string
	for _, host := range findRegistries() {
		if strings.HasSuffix(host.Name, ".test") {
			got = append(got, host.Short())
		}
	}
	want := "go.test go2.test:8080 uv.test npm.test scope.test yarn.test berry.test " +
		"maven.test pip.test pip2.test cargo.test"
	if strings.Join(got, " ") != want {
		t.Errorf("got  %s\nwant %s", strings.Join(got, " "), want)
	}
}

func FuzzRegistrySettings(f *testing.F) {
	f.Add("registry=https://a.test\n<url>b</url><!-- c")
	f.Fuzz(func(t *testing.T, text string) {
		commented := "# " + strings.ReplaceAll(strings.ReplaceAll(text, "<", ""), "\n", "\n# ")
		if values := registrySettings(commented); len(values) > 0 {
			t.Errorf("comments gave %q", values)
		}
		registrySettings(text)
	})
}
