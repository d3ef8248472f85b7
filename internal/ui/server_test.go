package ui

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dsr/internal/config"
	"dsr/internal/secret"
	"dsr/scoring"
)

const testKey = "sk-test-0123456789abcdefghij"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// serve starts a server for a new project and a new user with this config.
func serve(t testing.TB, userConfig string) *Server {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("DEEPSEEK_API_KEY", testKey)
	writeFile(t, config.UserFile(), userConfig)
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return start(t, Options{
		Dir: dir, StateDir: t.TempDir(), Config: config.Options{Dir: dir},
		Scorer: func(*config.Config) (*scoring.Scorer, error) { return scoring.New(scoring.Options{}), nil },
		Masker: func(string) *secret.Masker { return secret.NewMasker(testKey) },
	})
}

// start runs a server until the test ends.
func start(t testing.TB, options Options) *Server {
	s, err := Listen(options)
	must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- s.Serve(ctx) }()
	t.Cleanup(func() {
		stop()
		must(t, <-stopped)
	})
	return s
}

// ask sends a request with the token, and then whatever headers follow. With a body it is a POST.
func (s *Server) ask(t *testing.T, path, body string, headers ...string) (int, string) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	url := "http://127.0.0.1:" + s.port + path
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	for ; len(headers) > 0; headers = headers[2:] {
		request.Header.Set(headers[0], headers[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	must(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(data)
}

func TestOnlyItsOwnPageIsAnswered(t *testing.T) {
	s := serve(t, "")
	const save = `[{"path": ["reclassify"], "value": "every"}]`
	const drop = `{"verb": "drop", "task": "a"}`
	for _, c := range []struct {
		path, body, header, value string
		want                      int
	}{
		{"/?token=" + s.token, "", "Authorization", "", 200},
		{"/api/runs", "", "Host", "localhost:" + s.port, 200},
		{"/", "", "Authorization", "", 401},
		{"/?token=&ticket=", "", "Authorization", "Bearer ", 401},
		{"/api/settings", save, "Authorization", "Bearer " + s.ticket, 401},
		{"/api/settings", save, "Host", "rebound.example:" + s.port, 403},
		{"/api/settings", save, "Origin", "http://127.0.0.1:1", 403},
		{"/api/settings", save, "Origin", "null", 403},
		{"/api/runs/r/actions", drop, "Authorization", "", 401},
		{"/api/runs/r/actions", drop, "Origin", "http://127.0.0.1:1", 403},
		{"/api/preferences", "{}", "Authorization", "", 401},
		{"/api/preferences", "{}", "Origin", "http://127.0.0.1:1", 403},
		{"/?ticket=" + s.ticket, "", "Authorization", "", 303},
		{"/?ticket=" + s.ticket, "", "Authorization", "", 401},
	} {
		got, _ := s.ask(t, c.path, c.body, c.header, c.value)
		if got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
	saved := readFile(t, config.UserFile())
	if saved != "" || !strings.HasPrefix(s.listener.Addr().String(), "127.0.0.1:") {
		t.Errorf("saved %q, listening on %s", saved, s.listener.Addr())
	}
}

func TestNoKeyIsShown(t *testing.T) {
	const inFile = "hunter2hunter2hunter2"
	for _, userConfig := range []string{
		"providers:\n  lab: {type: compatible, baseURL: 'http://127.0.0.1:1/" + inFile + "',\n" +
			"    headers: {X-Key: " + inFile + "}}\n" +
			"mcpServers:\n  broken: {command: sh, args: [-c, 'echo $TOKEN >&2; exit 1'], env: {TOKEN: " + inFile + "}}\n",
		"providers:\n  deepseek: {apiKey: " + inFile + "}\n",
		"providers:\n  deepseek: {apiKeyEnv: " + testKey + "}\n",
	} {
		s := serve(t, userConfig)
		bodies := map[string]string{"/": "", "/api/routing": "", "/api/tools": "", "/api/stats": "", "/api/preview": "[]"}
		for path, body := range bodies {
			_, got := s.ask(t, path, body)
			if strings.Contains(got, inFile) || strings.Contains(got, testKey) {
				t.Errorf("%s shows a key: %s", path, got)
			}
		}
	}
}
