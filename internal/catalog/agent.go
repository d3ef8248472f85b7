package catalog

import (
	"cmp"
	"os"
	"path/filepath"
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

// A builtInAgent is an outside agent that needs no config. Its provider is named for its type.
type builtInAgent struct {
	kind, command string
	// api is the type of the endpoint that it talks to.
	api string
	// home is its own folder, unless the variable homeEnv names another.
	home, homeEnv string
	// login is the part of home to hide from commands, if not all of it. Codex's home may hold the checkout itself.
	login string
}

var builtInAgents = []builtInAgent{
	{kind: ClaudeCode, command: "claude", api: "anthropic", home: "~/.claude", homeEnv: "CLAUDE_CONFIG_DIR"},
	{kind: Codex, command: "codex", api: "openai", home: "~/.codex", homeEnv: "CODEX_HOME", login: "auth.json"},
}

// builtInAgentOf returns the built-in agent of a type, or the zero one.
func builtInAgentOf(kind string) (builtInAgent, bool) {
	for _, agent := range builtInAgents {
		if agent.kind == kind {
			return agent, true
		}
	}
	return builtInAgent{}, false
}

// BuiltInAgents lists the types of outside agent that need no config.
func BuiltInAgents() (kinds []string) {
	for _, agent := range builtInAgents {
		kinds = append(kinds, agent.kind)
	}
	return kinds
}

// AgentTypes lists the types of outside agent.
func AgentTypes() []string { return append(BuiltInAgents(), ACP) }

// IsAgent reports whether a resolved provider is an outside agent.
func (p Provider) IsAgent() bool {
	_, found := builtInAgentOf(p.Type)
	return found || p.Type == ACP
}

// UsesLogin reports whether a resolved provider is an agent that runs on its own login, not on a key.
func (p Provider) UsesLogin() bool { return p.IsAgent() && p.APIKeyEnv == "" }

// resolvedAgent fills in an agent's program. It is given no key that the config does not name.
func (p Provider) resolvedAgent() Provider {
	p.BaseURL = strings.TrimRight(strings.TrimSpace(p.BaseURL), "/")
	agent, _ := builtInAgentOf(p.Type)
	p.Command = cmp.Or(p.Command, agent.command)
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
	agent, _ := builtInAgentOf(p.Type)
	if api := cmp.Or(p.API, agent.api); api != "" {
		return api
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
	if agent, found := builtInAgentOf(p.Type); found {
		dirs = append([]string{cmp.Or(p.getenv(agent.homeEnv), agent.home)}, dirs...)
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
	if agent, found := builtInAgentOf(p.Type); found && len(paths) > 0 {
		paths[0] = filepath.Join(paths[0], agent.login)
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
