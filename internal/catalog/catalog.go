// Package catalog is what dsr knows about providers and models: endpoints, the
// ways in which their APIs differ, efforts, limits, prices and presets.
package catalog

import "dsr/tiers"

// Provider is an endpoint, as a config names it.
type Provider struct {
	Type          string            `yaml:"type" json:"type,omitempty"`
	BaseURL       string            `yaml:"baseURL" json:"baseURL,omitempty"`
	APIKeyEnv     string            `yaml:"apiKeyEnv" json:"apiKeyEnv,omitempty"`
	Headers       map[string]string `yaml:"headers" json:"headers,omitempty"`
	MaxConcurrent int               `yaml:"maxConcurrent" json:"maxConcurrent,omitempty"`
}

// Model is what is known of a model. A zero field is unknown.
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
}
