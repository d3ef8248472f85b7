// Package config reads dsr's settings from their layers, and edits the user's.
package config

import (
	"time"

	"dsr/internal/catalog"
	"dsr/tiers"
)

// Config holds the settings in effect.
type Config struct {
	Version   int                         `yaml:"version"`
	Provider  string                      `yaml:"provider"`
	Model     string                      `yaml:"model"`
	Providers map[string]catalog.Provider `yaml:"providers"`
	Models    map[string]catalog.Model    `yaml:"models"`

	Tiers         Tiers   `yaml:"tiers"`
	HardThreshold float64 `yaml:"hardThreshold"`
	EasyThreshold float64 `yaml:"easyThreshold"`
	Reclassify    string  `yaml:"reclassify"`
	LogFile       string  `yaml:"logFile"`
	Scoring       Scoring `yaml:"scoring"`
	Modes         Modes   `yaml:"modes"`

	MCPServers map[string]MCPServer `yaml:"mcpServers"`
	Tools      map[string]ToolRule  `yaml:"tools"`
	Skills     map[string]ToolRule  `yaml:"skills"`

	Sandbox Sandbox `yaml:"sandbox"`
	Limits  Limits  `yaml:"limits"`
}

// Tiers holds the route of each tier.
type Tiers struct {
	Easy   Tier `yaml:"easy"`
	Medium Tier `yaml:"medium"`
	Hard   Tier `yaml:"hard"`
}

// Tier is a route and its fallbacks.
type Tier struct {
	Route    `yaml:",inline"`
	Fallback []Route `yaml:"fallback"`
}

// Route is a [tiers.Route] as files spell it.
type Route struct {
	Provider string       `yaml:"provider"`
	Model    string       `yaml:"model"`
	Effort   tiers.Effort `yaml:"reasoningEffort"`
}

// Scoring chooses the scorer and adds signal words to it.
type Scoring struct {
	Method string   `yaml:"method"`
	Hard   []string `yaml:"hard"`
	Easy   []string `yaml:"easy"`
}

// Modes says for which models a mode is chosen automatically.
type Modes struct {
	Models []string `yaml:"models"`
}

// MCPServer is a program to start or a URL to call.
type MCPServer struct {
	Command      string            `yaml:"command"`
	Args         []string          `yaml:"args"`
	Env          map[string]string `yaml:"env"`
	URL          string            `yaml:"url"`
	Headers      map[string]string `yaml:"headers"`
	Required     bool              `yaml:"required"`
	StartTimeout time.Duration     `yaml:"startTimeout"`
	CallTimeout  time.Duration     `yaml:"callTimeout"`
}

// ToolRule refines how the tool router treats a tool or a skill.
type ToolRule struct {
	Policy   Policy   `yaml:"policy"`
	Category string   `yaml:"category"`
	Aliases  []string `yaml:"aliases"`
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
	Enabled       bool     `yaml:"enabled"`
	AllowNetwork  bool     `yaml:"allowNetwork"`
	AllowLoopback bool     `yaml:"allowLoopback"`
	AllowWrite    []string `yaml:"allowWrite"`
	Env           []string `yaml:"env"`
}

// Limits bounds every agent and request.
type Limits struct {
	// Depth is how many levels of children a task may have, and Children how many in all.
	Depth    int           `yaml:"depth"`
	Children int           `yaml:"children"`
	MaxTurns int           `yaml:"maxTurns"`
	Timeout  time.Duration `yaml:"timeout"`
	// A request is tried again after IdleTimeout without a byte or OutputTimeout
	// without output, Retries times at most. No wait is longer than MaxWait.
	IdleTimeout   time.Duration `yaml:"idleTimeout"`
	OutputTimeout time.Duration `yaml:"outputTimeout"`
	Retries       int           `yaml:"retries"`
	MaxWait       time.Duration `yaml:"maxWait"`
}
