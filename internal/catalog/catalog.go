// Package catalog is what dsr knows about providers and models: endpoints, the
// ways in which their APIs differ, efforts, limits, prices and presets.
package catalog

import (
	"cmp"

	"dsr/tiers"
)

// Provider is an endpoint, as a config names it.
type Provider struct {
	Type          string            `yaml:"type" json:"type,omitempty"`
	BaseURL       string            `yaml:"baseURL" json:"baseURL,omitempty"`
	APIKeyEnv     string            `yaml:"apiKeyEnv" json:"apiKeyEnv,omitempty"`
	Headers       map[string]string `yaml:"headers" json:"headers,omitempty"`
	MaxConcurrent int               `yaml:"maxConcurrent" json:"maxConcurrent,omitempty"`

	// The rest are for an outside agent.
	Command   string            `yaml:"command" json:"command,omitempty" doc:"An outside agent's program."`
	Args      []string          `yaml:"args" json:"args,omitempty" doc:"Its arguments."`
	Env       map[string]string `yaml:"env" json:"env,omitempty" doc:"Variables to give it."`
	Hosts     []string          `yaml:"hosts" json:"hosts,omitempty" doc:"The hosts that it may reach."`
	StateDirs []string          `yaml:"stateDirs" json:"stateDirs,omitempty" doc:"The folders of its login and sessions."`
	API       string            `yaml:"api" json:"api,omitempty" doc:"The type of the endpoint that its key is for."`
}

// Model is what is known of a model. A zero field is unknown; Efforts that
// is empty but not nil means that the model takes none.
type Model struct {
	Efforts   []tiers.Effort `yaml:"efforts" json:"efforts,omitzero"`
	Context   int            `yaml:"context" json:"context,omitempty"`
	MaxOutput int            `yaml:"maxOutput" json:"maxOutput,omitempty"`
	Price     *Price         `yaml:"price" json:"price,omitempty"`
}

// Price is in US dollars for a million tokens.
type Price struct {
	Input  float64 `yaml:"input" json:"input"`
	Cached float64 `yaml:"cached" json:"cached"`
	Output float64 `yaml:"output" json:"output"`
	// CacheWrite is the price of input that the provider stores, where that
	// differs from Input.
	CacheWrite float64    `yaml:"cacheWrite" json:"cacheWrite,omitempty"`
	Long       *LongPrice `yaml:"long" json:"long,omitempty"`
}

// LongPrice multiplies the prices of a whole request that has more than Above
// input tokens.
type LongPrice struct {
	Above       int     `yaml:"above" json:"above"`
	InputTimes  float64 `yaml:"inputTimes" json:"inputTimes"`
	OutputTimes float64 `yaml:"outputTimes" json:"outputTimes"`
}

// Tokens counts a request's tokens. Input includes Cached and CacheWrite.
type Tokens struct{ Input, Cached, CacheWrite, Output int }

// Cost returns what t costs, in US dollars.
func (p Price) Cost(t Tokens) float64 {
	p = p.at(t.Input)
	fresh := max(t.Input-t.Cached-t.CacheWrite, 0)
	input := float64(fresh)*p.Input + float64(t.Cached)*p.Cached + float64(t.CacheWrite)*p.CacheWrite
	return (input + float64(t.Output)*p.Output) / 1e6
}

// Ceiling returns the most that so many input tokens can cost, and the cost of
// each output token after them, in US dollars.
func (p Price) Ceiling(input int) (inputUSD, outputTokenUSD float64) {
	p = p.at(input)
	return float64(input) * max(p.Input, p.Cached, p.CacheWrite) / 1e6, p.Output / 1e6
}

// Times returns p with every price multiplied by n.
func (p Price) Times(n float64) Price {
	return Price{p.Input * n, p.Cached * n, p.Output * n, p.CacheWrite * n, p.Long}
}

// at returns the flat prices of a request with so many input tokens.
func (p Price) at(input int) Price {
	in, out := 1.0, 1.0
	if p.Long != nil && input > p.Long.Above {
		in, out = max(p.Long.InputTimes, 1), max(p.Long.OutputTimes, 1)
	}
	return Price{
		Input:      p.Input * in,
		Cached:     p.Cached * in,
		CacheWrite: cmp.Or(p.CacheWrite, p.Input) * in,
		Output:     p.Output * out,
	}
}
