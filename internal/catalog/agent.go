package catalog

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/catalog/envvar"
)

// The types of provider that are programs, which dsr starts, and not endpoints.
const (
	ClaudeCode = "claude-code"
	Codex      = "codex"
	ACP        = "acp"
)

// AgentDefault is the model of a route that leaves the choice to the agent.
const AgentDefault = "default"

// AgentTypes lists the types of outside agent.
func AgentTypes() []string { return []string{ClaudeCode, Codex, ACP} }

// IsAgent reports whether a resolved provider is an outside agent.
func (p Provider) IsAgent() bool { return slices.Contains(AgentTypes(), p.Type) }

// UsesLogin reports whether a resolved provider is an agent that runs on its own login, not on a key.
func (p Provider) UsesLogin() bool { return p.IsAgent() && p.APIKeyEnv == "" }

// resolvedAgent fills in an agent's program. It is given no key that the config does not name.
func (p Provider) resolvedAgent() Provider {
	p.BaseURL = strings.TrimRight(strings.TrimSpace(p.BaseURL), "/")
	switch p.Type {
	case ClaudeCode:
		p.Command = cmp.Or(p.Command, "claude")
	case Codex:
		p.Command = cmp.Or(p.Command, "codex")
	}
	return p
}

// Endpoint returns where requests on a resolved provider's key go. That is the
// provider itself, unless it is an agent.
func (p Provider) Endpoint() Provider {
	if !p.IsAgent() {
		return p
	}
	d, _ := DialectOf(p.api())
	url := cmp.Or(p.BaseURL, d.BaseURL)
	if p.Type == ClaudeCode && !strings.HasSuffix(url, "/v1") {
		url += "/v1" // as Claude Code does with its own base URL
	}
	return Provider{Type: cmp.Or(d.Type, p.API), BaseURL: url, APIKeyEnv: p.APIKeyEnv, Headers: p.Headers}
}

// api returns the type of the endpoint that an agent talks to.
func (p Provider) api() string {
	switch {
	case p.API != "":
		return p.API
	case p.Type == ClaudeCode:
		return "anthropic"
	case p.Type == Codex:
		return "openai"
	}
	for _, d := range dialects {
		if d.KeyEnv != "" && d.KeyEnv == p.APIKeyEnv {
			return d.Type
		}
	}
	return Compatible
}

// StatePaths returns the folders in which a resolved agent keeps its login, its
// settings and its sessions.
func (p Provider) StatePaths() []string {
	dirs := p.StateDirs
	switch p.Type {
	case ClaudeCode:
		dirs = append([]string{cmp.Or(p.getenv("CLAUDE_CONFIG_DIR"), "~/.claude")}, dirs...)
	case Codex:
		dirs = append([]string{cmp.Or(p.getenv("CODEX_HOME"), "~/.codex")}, dirs...)
	}
	var paths []string
	for _, dir := range dirs {
		if path := ExpandPath(dir); filepath.IsAbs(path) {
			paths = append(paths, filepath.Clean(path))
		}
	}
	return paths
}

// LoginPaths returns the paths that hold a resolved agent's login, which commands must not read.
func (p Provider) LoginPaths() []string {
	paths := p.StatePaths()
	if p.Type == Codex && len(paths) > 0 {
		paths[0] = filepath.Join(paths[0], "auth.json") // its folder may hold the checkout itself
	}
	return paths
}

// getenv returns a variable as the agent would see it.
func (p Provider) getenv(name string) string { return cmp.Or(p.Env[name], os.Getenv(name)) }

// ExpandPath replaces variables in a path, and a leading ~ with the home folder.
func ExpandPath(path string) string {
	path, _ = envvar.Expand(path, os.LookupEnv) // an unset one is empty
	return ExpandHome(path)
}

// ExpandHome replaces a leading ~ in a path with the home folder.
func ExpandHome(path string) string {
	home, err := os.UserHomeDir()
	if rest, ok := strings.CutPrefix(path, "~/"); ok && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}
