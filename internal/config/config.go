// Package config reads dsr's settings from their layers, and edits the user's.
//
// Start with [Load]. [Watch] follows the files while a run goes on, and [Edit]
// is the one way in which dsr changes them.
package config

import (
	"time"

	"dsr/internal/catalog"
	"dsr/tiers"
)

// Version is the newest config format that this release reads.
const Version = 1

// Config holds the settings in effect.
type Config struct {
	Version   int                         `yaml:"version" range:"positive" doc:"The format of this file. Optional."`
	Provider  string                      `yaml:"provider" doc:"The provider that tiers inherit."`
	Model     string                      `yaml:"model" doc:"The model that tiers inherit."`
	Providers map[string]catalog.Provider `yaml:"providers" doc:"Endpoints by name, beside the built-in ones."`

	Models map[string]catalog.Model `yaml:"models" doc:"Facts by provider/model. Prices are USD per million tokens."`

	Tiers         Tiers   `yaml:"tiers" doc:"The route of each tier."`
	HardThreshold float64 `yaml:"hardThreshold" range:"any" doc:"A score of at least this is hard."`
	EasyThreshold float64 `yaml:"easyThreshold" range:"any" doc:"A score of at most this is easy."`
	Reclassify    string  `yaml:"reclassify" enum:"first,every" doc:"Which messages of a task are scored."`
	LogFile       string  `yaml:"logFile" doc:"A file that gets one JSON line for each classification."`
	Scoring       Scoring `yaml:"scoring" doc:"How tasks are scored."`
	Modes         Modes   `yaml:"modes" doc:"Where reasoning modes apply."`

	Defaults Defaults `yaml:"defaults" doc:"Fields for every task whose file and flags don't set them."`

	MCPServers map[string]MCPServer `yaml:"mcpServers" doc:"MCP servers by name."`
	Tools      map[string]ToolRule  `yaml:"tools" doc:"Rules by tool name or glob."`
	Skills     map[string]ToolRule  `yaml:"skills" doc:"Rules by skill name or glob."`

	Sandbox Sandbox `yaml:"sandbox" doc:"What commands may do beyond the default."`
	Limits  Limits  `yaml:"limits" doc:"Bounds on every agent and request."`
}

// defaults returns the lowest layer, less the routes, which depend on the others.
func defaults() Config {
	return Config{
		Version:       Version,
		HardThreshold: 3,
		EasyThreshold: -1,
		Reclassify:    "first",
		Scoring:       Scoring{Method: "learned"},
		Modes:         Modes{Models: []string{"*deepseek*flash*"}},
		Sandbox:       Sandbox{Enabled: true},
		Limits: Limits{
			Depth: 2, Children: 64, MaxTurns: 200, Timeout: time.Hour,
			IdleTimeout: 5 * time.Minute, OutputTimeout: 10 * time.Minute, Retries: 6, MaxWait: 5 * time.Minute,
		},
	}
}

// Tiers holds the route of each tier.
type Tiers struct {
	Easy   Tier `yaml:"easy"`
	Medium Tier `yaml:"medium"`
	Hard   Tier `yaml:"hard"`
}

// Of returns the settings of a tier.
func (t *Tiers) Of(tier tiers.Tier) *Tier {
	switch tier {
	case tiers.Easy:
		return &t.Easy
	case tiers.Hard:
		return &t.Hard
	}
	return &t.Medium
}

// Tier is a route and its fallbacks.
type Tier struct {
	Route    `yaml:",inline"`
	Fallback []Route `yaml:"fallback,omitempty" doc:"Routes to try, in order, when this one can't serve."`
}

// Route is a [tiers.Route] as files spell it.
type Route struct {
	Provider string `yaml:"provider,omitempty" json:"provider,omitempty" doc:"Inherited if omitted."`
	Model    string `yaml:"model,omitempty" json:"model,omitempty" doc:"Inherited if omitted."`

	Effort tiers.Effort `yaml:"reasoningEffort,omitempty" json:"reasoningEffort,omitempty" doc:"How hard it thinks."`
}

// Scoring chooses the scorer and adds signal words to it.
type Scoring struct {
	Method string   `yaml:"method" enum:"learned,signals" doc:"The scorer."`
	Hard   []string `yaml:"hard" list:"commas" doc:"More words that make a task harder."`
	Easy   []string `yaml:"easy" list:"commas" doc:"More words that make a task easier."`
}

// Modes says for which models a mode is chosen automatically.
type Modes struct {
	Models []string `yaml:"models" list:"commas" doc:"Globs of the models that get a mode automatically."`
}

// MCPServer is a program to start or a URL to call.
type MCPServer struct {
	Command      string            `yaml:"command" doc:"The program to start."`
	Args         []string          `yaml:"args" doc:"Its arguments."`
	Env          map[string]string `yaml:"env" doc:"Variables to give it."`
	URL          string            `yaml:"url" doc:"The server's address, in place of a command."`
	Headers      map[string]string `yaml:"headers" doc:"Headers to send to the URL."`
	Required     bool              `yaml:"required" doc:"Stop the run if the server doesn't start."`
	StartTimeout time.Duration     `yaml:"startTimeout" range:"positive" doc:"How long it may take to start."`
	CallTimeout  time.Duration     `yaml:"callTimeout" range:"positive" doc:"How long one call may take."`
}

// ToolRule refines how the tool router treats a tool or a skill.
type ToolRule struct {
	Policy   Policy   `yaml:"policy,omitempty" enum:"always,on-demand,disabled,unmanaged" doc:"When it is offered."`
	Category string   `yaml:"category,omitempty" doc:"A few words that discovery matches."`
	Aliases  []string `yaml:"aliases,omitempty" list:"commas" doc:"Other names that discovery matches."`
}

// Policy says when a tool is offered.
type Policy string

// The policies.
const (
	Core      Policy = "core"
	Always    Policy = "always"
	OnDemand  Policy = "on-demand"
	Disabled  Policy = "disabled"
	Unmanaged Policy = "unmanaged"
)

// Sandbox says what commands may do beyond the default.
type Sandbox struct {
	Enabled         bool     `yaml:"enabled" doc:"Confine commands."`
	AllowNetwork    bool     `yaml:"allowNetwork" doc:"Let commands use the network."`
	AllowRegistries bool     `yaml:"allowRegistries" doc:"Let commands reach the package registries."`
	AllowHosts      []string `yaml:"allowHosts" list:"commas" doc:"More hosts that commands may reach."`
	AllowLoopback   bool     `yaml:"allowLoopback" doc:"Let commands reach this machine's loopback."`
	AllowWrite      []string `yaml:"allowWrite" doc:"More folders that commands may write to."`
	Env             []string `yaml:"env" list:"commas" doc:"Names of variables to pass to commands."`
}

// Limits bounds every agent and request.
type Limits struct {
	Depth    int           `yaml:"depth" doc:"How many levels of children a task may have."`
	Children int           `yaml:"children" doc:"How many children a task may have in all."`
	MaxTurns int           `yaml:"maxTurns" range:"positive" doc:"How many turns an agent may take."`
	Timeout  time.Duration `yaml:"timeout" range:"positive" doc:"How long a task may take."`

	IdleTimeout   time.Duration `yaml:"idleTimeout" range:"positive" doc:"Retry after this long without a byte."`
	OutputTimeout time.Duration `yaml:"outputTimeout" range:"positive" doc:"Retry after this long without output."`
	Retries       int           `yaml:"retries" doc:"How many times a request is tried again."`
	MaxWait       time.Duration `yaml:"maxWait" range:"positive" doc:"The longest wait before a request is tried again."`
}
