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
	s, err := Listen(Options{
		Dir: dir, StateDir: t.TempDir(), Config: config.Options{Dir: dir},
		Scorer: func(*config.Config) (*scoring.Scorer, error) { return scoring.New(scoring.Options{}), nil },
		Masker: func(string) *secret.Masker { return secret.NewMasker(testKey) },
	})
	must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- s.Serve(ctx) }()
	t.Cleanup(func() { stop(); must(t, <-stopped) })
	return s
}

// ask sends a request with the token, and then whatever headers follow. With a body it is a POST.
func (s *Server) ask(t *testing.T, path, body string, headers ...string) (int, string) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(t.Context(), method, "http://127.0.0.1:"+s.port+path, strings.NewReader(body))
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
		{"/?ticket=" + s.ticket, "", "Authorization", "", 303},
		{"/?ticket=" + s.ticket, "", "Authorization", "", 401},
	} {
		if got, _ := s.ask(t, c.path, c.body, c.header, c.value); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
	if saved := readFile(t, config.UserFile()); saved != "" || !strings.HasPrefix(s.listener.Addr().String(), "127.0.0.1:") {
		t.Errorf("saved %q, listening on %s", saved, s.listener.Addr())
	}
}

func TestSaveIsAllOrNothingAndKeepsComments(t *testing.T) {
	const before = "# Mine.\nhardThreshold: 4 # high\n"
	s := serve(t, before)
	const good = `{"path": ["reclassify"], "value": "every"}, `
	for message, bad := range map[string]string{
		"nothing was saved": `{"path": ["easyThreshold"], "value": 9}`,
		"unknown provider":  `{"path": ["tiers", "easy", "fallback"], "value": [{"provider": "nobody", "model": "m"}]}`,
		"can't change":      `{"path": ["sandbox", "enabled"], "value": false}`,
	} {
		if _, got := s.ask(t, "/api/settings", "["+good+bad+"]"); !strings.Contains(got, message) || readFile(t, config.UserFile()) != before {
			t.Errorf("%s: got %s", message, got)
		}
	}
	s.ask(t, "/api/settings", "["+good+`{"path": ["hardThreshold"], "value": 2.5}]`)
	if got := readFile(t, config.UserFile()); got != "# Mine.\nhardThreshold: 2.5 # high\nreclassify: every\n" {
		t.Errorf("saved %q", got)
	}
}

func TestHigherLayerIsNamed(t *testing.T) {
	s := serve(t, "hardThreshold: 4\n")
	writeFile(t, filepath.Join(s.Dir, "dsr.yaml"), "hardThreshold: 5\n")
	if _, got := s.ask(t, "/api/routing", ""); !strings.Contains(got, `"hardThreshold":{"saved":4,"effective":5,"overriddenBy":"dsr.yaml:1"}`) {
		t.Error(got)
	}
}

func TestSaveGoesToTheNamedConfig(t *testing.T) {
	s := serve(t, "")
	s.Config.File = filepath.Join(s.Dir, "ci.yaml")
	writeFile(t, s.Config.File, "hardThreshold: 5\n")
	s.ask(t, "/api/settings", `[{"path": ["hardThreshold"], "value": 6}]`)
	if _, got := s.ask(t, "/api/routing", ""); !strings.Contains(got, `"hardThreshold":{"saved":6,"effective":6}`) || readFile(t, config.UserFile()) != "" {
		t.Error(got)
	}
}

func TestNoKeyIsShown(t *testing.T) {
	const inFile = "hunter2hunter2hunter2"
	for _, userConfig := range []string{
		"providers:\n  lab: {type: compatible, baseURL: 'http://127.0.0.1:1/" + inFile + "', headers: {X-Key: " + inFile + "}}\n" +
			"mcpServers:\n  broken: {command: sh, args: [-c, 'echo $TOKEN >&2; exit 1'], env: {TOKEN: " + inFile + "}}\n",
		"providers:\n  deepseek: {apiKey: " + inFile + "}\n",
		"providers:\n  deepseek: {apiKeyEnv: " + testKey + "}\n",
	} {
		s := serve(t, userConfig)
		for _, path := range []string{"/", "/api/routing", "/api/tools", "/api/stats"} {
			if _, got := s.ask(t, path, ""); strings.Contains(got, inFile) || strings.Contains(got, testKey) {
				t.Errorf("%s shows a key: %s", path, got)
			}
		}
	}
}
