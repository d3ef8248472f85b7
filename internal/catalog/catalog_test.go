package catalog

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"dsr/tiers"
)

func TestKeyGoesOnlyToItsOwnProvider(t *testing.T) {
	const elsewhere = "http://127.0.0.1:1/v1"
	for _, c := range []struct {
		name          string
		given         Provider
		typ, variable string
	}{
		{"deepseek", Provider{}, "deepseek", "DEEPSEEK_API_KEY"},
		{"deepseek", Provider{BaseURL: elsewhere}, "deepseek", "DEEPSEEK_API_KEY"},
		{"deepseek", Provider{Type: "anthropic", BaseURL: elsewhere}, "anthropic", "DEEPSEEK_API_KEY"},
		{"deepseek", Provider{Type: "anthropic"}, "anthropic", "ANTHROPIC_API_KEY"},
		{"azure", Provider{BaseURL: elsewhere}, "azure", "AZURE_OPENAI_API_KEY"},
		{"work", Provider{Type: "openai"}, "openai", "OPENAI_API_KEY"},
		{"work", Provider{Type: "openai", BaseURL: elsewhere}, "openai", ""},
		{"work", Provider{Type: "azure", BaseURL: elsewhere}, "azure", ""},
		{"work", Provider{BaseURL: elsewhere, APIKeyEnv: "WORK_KEY"}, Compatible, "WORK_KEY"},
	} {
		got := c.given.Resolved(c.name)
		if got.Type != c.typ || got.APIKeyEnv != c.variable || !reflect.DeepEqual(got.Resolved(c.name), got) {
			t.Errorf("%s %+v: got %+v; want type %s and key %q, and no change the second time", c.name, c.given, got, c.typ,
				c.variable)
		}
	}
}

func TestPresetsNamePricedModelsAndTheirEfforts(t *testing.T) {
	for _, p := range Presets() {
		for _, tier := range tiers.All {
			route := p.Tiers[tier].Or(tiers.Route{Provider: p.Provider, Model: p.Model})
			m := Table{}.Lookup(p.Provider, p.Provider, route.Model)
			if p.KeyEnv == "" || m.Price == nil || !slices.Contains(m.Efforts, route.Effort) {
				t.Errorf("%s tier %v: table has %+v", tier, route, m)
			}
		}
	}
}

func TestLookup(t *testing.T) {
	table := Models(map[string]Model{"deepseek/deepseek-flash": {Context: 7},
		"proxy/deepseek-flash": {Efforts: noEfforts}})
	if m := table.Lookup("proxy", "deepseek", "deepseek-flash"); m.Context != 7 || len(m.Efforts) != 0 ||
		m.Price.Output != 1.2 {
		t.Errorf("overrides under a custom name: %+v", m)
	}
	if m := table.Lookup("deepseek", "deepseek", "deepseek-v4-flash"); m.Context != 7 || len(m.Efforts) != 4 {
		t.Errorf("alias: %+v", m)
	}
	if table.Lookup("azure", "azure", "gpt-6-luna").Price == nil {
		t.Error("Azure lacks OpenAI's models")
	}
	if m := table.Lookup("lab", Compatible, "deepseek-flash"); m.Price != nil {
		t.Error("another server got DeepSeek's price")
	}
}

func TestCostAndCeiling(t *testing.T) {
	p := Price{Input: 2, Cached: 0.1, Output: 10, CacheWrite: 2.5, Long: &LongPrice{1000, 2, 1.5}}
	for tokens, want := range map[Tokens]float64{
		{Input: 1000, Cached: 600, CacheWrite: 300, Output: 10}: 200 + 60 + 750 + 100,
		{Input: 1001, Output: 10}:                               4004 + 150,
		{Input: 500, CacheWrite: 500}:                           1250,
	} {
		got := p.Cost(tokens)
		if input, each := p.Ceiling(tokens.Input); math.Abs(got*1e6-want) > 1e-6 || got > input+each*float64(tokens.Output) {
			t.Errorf("%+v costs %g; want %g, within its ceiling", tokens, got*1e6, want)
		}
	}
}

const upstreamSample = `{"openai": {"models": {
	"a": {"reasoning_options": [{"type": "effort", "values": ["high", null, "none", "ultra"]}],
		"limit": {"context": 100, "output": 10},
		"cost": {"input": 1, "output": 2, "tiers": [{"input": 3, "output": 4, "tier": {"size": 80}},
			{"input": 2, "output": 3, "tier": {"size": 50}}]}},
	"a-plain": {"reasoning": false, "cost": {"input": 0, "output": 0}},
	"embedding": {"tool_call": false},
	"broken": {"limit": {"context": -1}}}},
	"stranger": {"models": {"x": {}}}}`

func TestRefresh(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	day, _ := time.Parse(time.DateOnly, builtInDate)
	if n, err := Refresh(dir, []byte(upstreamSample), day.AddDate(0, 0, 1)); n != 2 || err != nil {
		t.Fatalf("stored %d, error %v; want 2", n, err)
	}
	table, err := Table{}.WithRefreshed(dir)
	want := Model{[]tiers.Effort{tiers.Off, tiers.High}, 100, 10,
		&Price{Input: 1, Cached: 1, Output: 2, Long: &LongPrice{50, 3, 2}}}
	if got := table.Lookup("openai", "openai", "a"); err != nil || !reflect.DeepEqual(got, want) ||
		table.Date() <= builtInDate {
		t.Errorf("got %+v of %s, error %v; want %+v", got, table.Date(), err, want)
	}
	if got := table.Lookup("openai", "openai", "a-plain"); got.Price != nil || got.Efforts == nil {
		t.Errorf("got %+v; want no price, and efforts known to be none", got)
	}

	if _, err := Refresh(dir, []byte(upstreamSample), day.AddDate(0, 0, -1)); err != nil {
		t.Fatal(err)
	}
	if table, _ := (Table{}).WithRefreshed(dir); slices.Contains(table.Names(), "openai/a") {
		t.Error("rows older than the built-in ones are in use")
	}

	if err := os.WriteFile(filepath.Join(dir, snapshotFile), []byte(`{"version":99}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if table, err := (Table{}).WithRefreshed(dir); err == nil || len(table.Names()) != len(builtIn) {
		t.Errorf("a later version gave error %v; want one, and the built-in rows", err)
	}
}

func FuzzParseUpstream(f *testing.F) {
	f.Add([]byte(upstreamSample))
	f.Fuzz(func(t *testing.T, data []byte) {
		models, _ := parseUpstream(data)
		for name, m := range models {
			if m.Price != nil && !(m.Price.Cost(Tokens{Input: 100, Cached: 10, Output: 1}) >= 0) {
				t.Errorf("%s has price %+v", name, m.Price)
			}
		}
	})
}

func BenchmarkStartUp(b *testing.B) {
	for b.Loop() {
		p := Presets()[0]
		Models(nil).Lookup(p.Provider, Providers()[p.Provider].Type, p.Model)
	}
}
