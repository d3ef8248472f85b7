package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"dsr/internal/catalog"
	"dsr/internal/fault"
	"dsr/tiers"
)

// world is a home folder and a checkout, in an environment with no key or setting.
type world struct {
	testing.TB
	dir, user, project string
}

func newWorld(t testing.TB, env ...string) world {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "DSR_") || strings.HasSuffix(name, "_KEY") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("HOME", t.TempDir())
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	dir := filepath.Join(t.TempDir(), "my 项目")
	w := world{t, dir, UserFile(), filepath.Join(dir, ProjectFile)}
	w.write(filepath.Join(dir, ".git", "HEAD"), "")
	return w
}

func (w world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w world) write(path, text string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.must(os.WriteFile(path, []byte(text), 0o600))
}

func (w world) load(opts Options) *Loaded {
	w.Helper()
	if opts.Dir == "" {
		opts.Dir = w.dir
	}
	l, err := Load(opts)
	w.must(err)
	return l
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(fault.Text(err), part) {
			t.Errorf("got error %v; want %q in it", err, part)
		}
	}
}

func routes(table tiers.Table) string {
	var all []string
	for _, tier := range tiers.All {
		all = append(all, strings.Trim(fmt.Sprint(table.Rung(tier, tiers.Route{}).Routes), "[]"))
	}
	return strings.Join(all, "; ")
}

func TestRoutes(t *testing.T) {
	const (
		flash  = "deepseek/deepseek-flash (low); deepseek/deepseek-flash (high); deepseek/deepseek-flash (max)"
		openai = "openai/gpt-6-luna (low); openai/gpt-6.1-terra (high); openai/gpt-6.2-sol (high)"
		lab    = "providers: {lab: {baseURL: 'http://127.0.0.1:1'}}\n"
		server = "DSR_BASE_URL=http://127.0.0.1:1"
	)
	all := func(model string) string { return fmt.Sprintf("%s (low); %[1]s (high); %[1]s (max)", model) }
	for _, c := range []struct {
		name, env, file string
		flags           Flags
		want            string
	}{
		{name: "no key", want: flash},
		{name: "the first key wins", env: "GEMINI_API_KEY=k OPENAI_API_KEY=k", want: openai},
		{name: "a provider beats the keys", env: "DEEPSEEK_API_KEY=k", file: "provider: openai", want: openai},
		{name: "a model ends the preset", env: "OPENAI_API_KEY=k", file: "model: new", want: all("openai/new")},
		{name: "a model finds its vendor", env: "OPENAI_API_KEY=k", file: "model: deepseek-v4-pro",
			want: all("deepseek/deepseek-v4-pro")},
		{name: "a model names its provider", file: lab + "model: lab/q/7b", want: all("lab/q/7b")},
		{name: "any server", env: server + " DSR_MODEL=openai/oss OPENAI_API_KEY=k", want: all("custom/openai/oss")},
		{
			name: "a tier without an effort sends none", file: lab + "tiers: {easy: {provider: lab}, medium: , hard: {}}",
			want: "lab/deepseek-flash; deepseek/deepseek-flash (high); deepseek/deepseek-flash",
		},
		{
			name: "an effort keeps the preset's model", env: "OPENAI_API_KEY=k", file: "tiers: {hard: {reasoningEffort: max}}",
			want: "openai/gpt-6-luna (low); openai/gpt-6.1-terra (high); openai/gpt-6.2-sol (max)",
		},
		{
			name: "a pinned model leaves efforts and fallbacks", flags: Flags{Model: "lab/q"},
			file: lab + "tiers: {hard: {model: big, reasoningEffort: max, fallback: {model: other}}}",
			want: all("lab/q") + " deepseek/other (max)",
		},
		{name: "a pinned effort", flags: Flags{Model: "m", Effort: tiers.Off},
			want: "deepseek/m (off); deepseek/m (off); deepseek/m (off)"},
		{name: "a maker's name on OpenRouter", env: "OPENROUTER_API_KEY=k", flags: Flags{Model: "anthropic/new"},
			want: all("openrouter/anthropic/new")},
		{
			name: "a maker's name stays on one's own server", env: "OPENAI_API_KEY=k",
			file: lab + "provider: lab\nmodel: q\ntiers: {hard: {model: openai/oss}}",
			want: "lab/q (low); lab/q (high); lab/openai/oss",
		},
		{name: "the same by flag", env: server + " DSR_MODEL=openai/oss OPENAI_API_KEY=k",
			flags: Flags{Model: "openai/oss"}, want: all("custom/openai/oss")},
		{name: "OpenRouter by name", flags: Flags{Model: "openrouter/qwen/q"}, want: all("openrouter/qwen/q")},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, strings.Fields(c.env)...)
			w.write(w.user, c.file)
			if got := routes(w.load(Options{Flags: c.flags}).Table()); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestChildrenInheritFromTheirParent(t *testing.T) {
	w := newWorld(t)
	w.write(w.user, "tiers: {hard: {model: big}}")
	got := routes(w.load(Options{}).Table().Under(tiers.Route{Provider: "p", Model: "m"}))
	if want := "p/m (low); p/m (high); p/big"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPin(t *testing.T) {
	l := newWorld(t).load(Options{})
	for ask, want := range map[tiers.Route]tiers.Route{
		{}:                                     {},
		{Model: "deepseek-v4-pro"}:             {Model: "deepseek-v4-pro"},
		{Model: "gpt-6-luna"}:                  {Provider: "openai", Model: "gpt-6-luna"},
		{Model: "ollama/q:7b"}:                 {Provider: "ollama", Model: "q:7b"},
		{Provider: "openai"}:                   {Provider: "openai", Model: "gpt-6.1-terra"},
		{Provider: "vllm", Model: "openai/os"}: {Provider: "vllm", Model: "openai/os"},
	} {
		if got, err := l.Pin(ask); got != want || err != nil {
			t.Errorf("Pin(%+v) = %+v, %v; want %+v", ask, got, err, want)
		}
	}
	for _, ask := range []tiers.Route{{Provider: "opnai"}, {Model: "opnai/x"}} {
		_, err := l.Pin(ask)
		wantError(t, err, `unknown provider "opnai"`, `did you mean "openai"?`)
	}
}

func TestLaterLayersWinKeyByKey(t *testing.T) {
	w := newWorld(t, "DSR_MAX_TURNS=4", "DSR_SANDBOX=off")
	extra := filepath.Join(t.TempDir(), "extra.yaml")
	w.write(w.user, "limits: {depth: 1, children: 9, timeout: 1m, maxTurns: 1}\nsandbox: {allowWrite: [out, ~/x]}")
	w.write(w.project, "\nlimits: {children: 2, timeout: 2m, maxTurns: 2}")
	w.write(extra, "limits: {timeout: 3m, maxTurns: 3}")
	w.write(filepath.Join(filepath.Dir(w.dir), ProjectFile), "above the checkout: so never read")
	sub := filepath.Join(w.dir, "a", "b")
	l := w.load(Options{Dir: sub, File: extra, Flags: Flags{Sandbox: "on", AllowWrite: []string{"c"}}})

	got := fmt.Sprint(l.Limits.Depth, l.Limits.Children, l.Limits.Timeout, l.Limits.MaxTurns, l.Sandbox.Enabled)
	if got != "1 2 3m0s 4 true" {
		t.Error(got)
	}
	if want := []string{
		filepath.Dir(w.user) + "/out",
		os.Getenv("HOME") + "/x",
		sub + "/c",
	}; !slices.Equal(
		l.Sandbox.AllowWrite,
		want,
	) {
		t.Errorf("got %q, want %q", l.Sandbox.AllowWrite, want)
	}
	for key, want := range map[string]Origin{
		"limits.retries": {FromDefault, ""}, "limits.depth": {FromUser, w.user + ":1"}, "limits.children": {FromProject,
			w.project + ":2"},
		"limits.timeout": {FromFile, extra + ":1"}, "limits.maxTurns": {FromEnv, "$DSR_MAX_TURNS"},
		"sandbox.enabled": {FromFlag, "--sandbox"},
	} {
		if got := l.Origin(strings.Split(key, ".")...); got != want {
			t.Errorf("%s is from %+v, want %+v", key, got, want)
		}
	}
	if !slices.Equal(l.Files(), []string{w.user, extra}) {
		t.Error(l.Files())
	}
}

func TestFaultsOfEveryLayerComeAtOnce(t *testing.T) {
	w := newWorld(t, "DSR_TIMEOUT=soon")
	w.write(w.user, `providers: {lab: {type: lamacpp, baseURL: "localhost:80", apiKeyEnv: sk-hunter2}}
models: {qwen: {context: 1}, lab/q: {price: {input: 1}}}
mcpServers: {a: {required: true}}
tools: {bash: {policy: disabled}, "[": {policy: always}, x: {policy: core}}
sandbox: {env: [A=b]}`)
	w.write(w.project, "easyThreshold: 3\ntiers: {hard: {fallback: [{provider: lba}]}}\nreclasify: every")
	_, err := Load(Options{Dir: w.dir, Flags: Flags{Sandbox: "maybe"}})
	wantError(
		t,
		err,
		`did you mean "llamacpp"?`,
		"must start with http",
		"name of the variable",
		`"qwen" needs its provider`,
		"both input and output",
		"needs a command or a url",
		"core tool",
		"not a valid glob",
		`not "core"`,
		"without their values",
		"dsr.yaml:1:16: easyThreshold (3) must be below",
		`dsr.yaml:2:38: unknown provider "lba"`,
		`did you mean "reclassify"?`,
		"$DSR_TIMEOUT: ",
		"--sandbox: ",
	)
	if strings.Contains(fault.Text(err), "hunter2") {
		t.Error("the error shows a key")
	}
}

func TestFilesThatCannotBeRead(t *testing.T) {
	w := newWorld(t)
	_, err := Load(Options{Dir: w.dir, File: "gone.yaml"})
	wantError(t, err, "gone.yaml")
	var rules strings.Builder
	for i := range MaxEntries + 1 {
		fmt.Fprintf(&rules, "  t%d: {policy: always}\n", i)
	}
	for text, want := range map[string]string{
		"tools:\n" + rules.String():    "limit of 2000 keys",
		"version: 2\nnew: key":         "upgrade dsr",
		strings.Repeat("#", MaxSize+1): "larger than the limit",
	} {
		w.write(w.user, text)
		_, err = Load(Options{Dir: w.dir})
		if wantError(t, err, want); strings.Contains(fault.Text(err), "unknown key") {
			t.Error(err)
		}
	}
}

func TestAFileNamedYmlIsNotIgnoredInSilence(t *testing.T) {
	w := newWorld(t)
	w.write(filepath.Join(w.dir, "dsr.yml"), "hardThreshold: 9")
	if got := w.load(Options{}).Warnings; !slices.Equal(got, []string{"dsr.yml is not read; rename it to dsr.yaml"}) {
		t.Error(got)
	}
}

func TestAKeyGoesOnlyToItsOwnProvider(t *testing.T) {
	w := newWorld(t, "OPENAI_API_KEY=k", "DSR_BASE_URL=http://127.0.0.1:1", "DSR_PROVIDER=openai", "DSR_MODEL=m")
	w.write(
		w.user,
		"providers: {lab: {type: OpenAI, baseURL: 'http://127.0.0.1:2'}, custom: {apiKeyEnv: OLD_KEY}, "+
			"b: {apiKeyEnv: B_KEY}}",
	)
	l := w.load(Options{})
	if lab, custom := l.Providers["lab"], l.Providers[Custom]; lab.APIKeyEnv != "" || custom.APIKeyEnv != "" ||
		custom.Type != "openai" ||
		l.Ready() != nil {
		t.Errorf("lab %+v, custom %+v, ready %v", lab, custom, l.Ready())
	}
	for _, name := range []string{"B_KEY", "DSR_API_KEY", "GEMINI_API_KEY"} {
		if !slices.Contains(l.KeyVars(), name) {
			t.Errorf("%s is not among %q", name, l.KeyVars())
		}
	}
	t.Setenv("DSR_API_KEY", "k")
	if got := w.load(Options{}).Providers[Custom].APIKeyEnv; got != "DSR_API_KEY" {
		t.Error(got)
	}
}

func TestReadySaysWhatIsMissing(t *testing.T) {
	w := newWorld(t)
	wantError(t, w.load(Options{}).Ready(), "no API key is set", "export DEEPSEEK_API_KEY=", "DSR_BASE_URL")
	t.Setenv("DEEPSEEK_API_KEY", "k")
	w.must(w.load(Options{}).Ready())
	for text, want := range map[string]string{
		"tiers: {hard: {model: openai/x}}": "OPENAI_API_KEY is not set",
		"provider: ollama":                 "no model is named",
		"provider: a\nproviders: {a: {}}":  "has no address",
	} {
		w.write(w.user, text)
		wantError(t, w.load(Options{}).Ready(), want)
	}
}

func TestAPriceLeftOutIsNeverFree(t *testing.T) {
	w := newWorld(t)
	w.write(w.user, "models: {ollama/q: {price: {input: 2, output: 3}}, deepseek/deepseek-flash: {price: {output: 9}}}")
	l := w.load(Options{})
	amended := *catalog.Table{}.Lookup("deepseek", "deepseek", "deepseek-flash").Price
	amended.Output = 9
	if q, flash := *l.Models["ollama/q"].Price, *l.Models["deepseek/deepseek-flash"].Price; q.Cached != 2 ||
		flash != amended {
		t.Errorf("got %+v and %+v", q, flash)
	}
}

func TestGate(t *testing.T) {
	w := newWorld(t)
	l := w.load(Options{})
	if !l.GetsMode("deepseek-flash") || !l.GetsMode("org/DeepSeek/V4-Flash-1") || l.GetsMode("deepseek-v4-pro") {
		t.Error("the default of modes.models is wrong")
	}
	w.write(w.project, "modes: {models: []}")
	if w.load(Options{}).GetsMode("deepseek-flash") {
		t.Error("an empty list leaves modes on")
	}
}

func TestSettingsHoldNoSecret(t *testing.T) {
	w := newWorld(t, "LAB_KEY=hunter2-0123456789abcdef")
	w.write(w.user, `
providers: {lab: {baseURL: "http://me:hunter2@127.0.0.1/v1?key=hunter2", apiKeyEnv: LAB_KEY, headers: {X: hunter2}}}
mcpServers:
  a: {command: run, env: {A: hunter2}, args: [-y, --token, hunter2, --api-key=hunter2,
    "Authorization: Bearer hunter2", "pg://u:hunter2@h/db", hunter2-0123456789abcdef]}
  b: {url: "http://127.0.0.1/s/hunter2hunter2hunter2hunter2/mcp", headers: {X: hunter2}}`)
	got := fmt.Sprint(w.load(Options{}).Settings())
	if strings.Contains(got, "hunter2") || !strings.Contains(got, "[-y --token [masked] ") ||
		!strings.Contains(got, "LAB_KEY") {
		t.Error(got)
	}
}

func TestTheFirstFormatStillLoads(t *testing.T) {
	file, err := filepath.Abs("testdata/v1.yaml")
	w := newWorld(t)
	w.must(err)
	l := w.load(Options{File: file})
	for _, pair := range [][2]any{
		{routes(l.Table()), "deepseek/deepseek-flash (low); deepseek/deepseek-flash (high); " +
			"deepseek/deepseek-flash (max) lab/qwen (max)"},
		{l.Providers["lab"], catalog.Provider{Type: "llamacpp", BaseURL: "http://127.0.0.1:8080/v1", APIKeyEnv: "LAB_KEY",
			MaxConcurrent: 2, Headers: map[string]string{"X-Team": "a"}}},
		{l.Models["lab/qwen"], catalog.Model{Efforts: []tiers.Effort{tiers.Off, tiers.High}, Context: 32768,
			MaxOutput: 8192, Price: &catalog.Price{Input: 1, Cached: 0.5, Output: 2}}},
		{fmt.Sprintln(l.HardThreshold, l.EasyThreshold, l.Reclassify, l.LogFile, l.Scoring, l.Modes),
			"4 -2 every /logs/routing.jsonl {signals [kernel] [changelog]} {[*qwen*]}\n"},
		{l.MCPServers["docs"], MCPServer{Command: "npx", Args: []string{"docs"}, Env: map[string]string{"A": "b"},
			Required: true, StartTimeout: 10 * time.Second, CallTimeout: time.Minute}},
		{l.ToolRule("web_search"), ToolRule{OnDemand, "web research", []string{"browse"}}},
		{l.SkillRule("release-notes").Category, "writing"},
		{l.Sandbox, Sandbox{true, true, false, nil, true, []string{"/data"}, []string{"DATABASE_URL"}}},
		{l.Limits, Limits{1, 8, 50, 20 * time.Minute, time.Minute, 2 * time.Minute, 3, 30 * time.Second}},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("got %+v, want %+v", pair[0], pair[1])
		}
	}
}

func FuzzLoad(f *testing.F) {
	seed, err := os.ReadFile("testdata/v1.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(seed), "tiers.hard.model")
	f.Fuzz(func(t *testing.T, text, key string) {
		_, _ = ParseChange(key, text)
		l, err := build(Options{Dir: "/"}, []source{{layer: FromProject, path: "/dsr.yaml", data: text}}, nil)
		if err != nil {
			return
		}
		l.Settings()
		if !reflect.DeepEqual(l.Providers, catalog.Providers()) || len(l.MCPServers) > 0 || l.LogFile != "" ||
			!l.Sandbox.Enabled ||
			l.Sandbox.AllowNetwork ||
			l.Sandbox.AllowLoopback ||
			len(l.Sandbox.AllowWrite)+len(l.Sandbox.Env) > 0 {
			t.Errorf("an untrusted file gave %+v", l.Config)
		}
	})
}

func BenchmarkLoadWithNoFiles(b *testing.B) {
	w := newWorld(b)
	for b.Loop() {
		w.load(Options{})
	}
}
