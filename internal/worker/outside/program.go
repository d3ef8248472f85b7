package outside

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/catalog"
	"dsr/internal/catalog/envvar"
	"dsr/internal/sandbox"
	"dsr/internal/shell"
	"dsr/internal/worker/outside/driver"
)

// The variables that a provider's args and env may use, beside [driver.TokenVar].
const (
	modelVar = "DSR_AGENT_MODEL"
	urlVar   = "DSR_AGENT_URL"
)

const (
	// inherited names all but PATH that a program gets of dsr's environment. A key, a base URL or a
	// switch that was meant for the user's own sessions would change whom it asks, and who pays.
	inherited = `HOME USER LOGNAME SHELL LANG LC_ALL LC_CTYPE TZ SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
		XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_CACHE_HOME CLAUDE_CONFIG_DIR CODEX_HOME`
	// settingsNames are those under which agents keep, beside their sessions, what can run code or steer them.
	settingsNames = `settings.json settings.local.json config.toml config.json config.yaml opencode.json
		opencode.jsonc .claude.json .env hooks.json trustedFolders.json AGENTS.md CLAUDE.md GEMINI.md QWEN.md
		agents commands extensions hooks plugins policies prompts rules skills`
	// checkoutNames are those under which a checkout can give an agent hooks, MCP servers or a base URL.
	checkoutNames = `.claude .codex .gemini .qwen .opencode opencode.json opencode.jsonc .mcp.json .env`
)

// A program is an outside agent as it is installed and configured.
type program struct {
	catalog.Provider
	name, path string
	driver     *checkedDriver
}

// bounds returns what the program may touch. It keeps its sessions in home, if that is set.
func (p *program) bounds(home string, trusted bool) (b sandbox.AgentBounds) {
	if home != "" {
		b.Write = []string{home}
	} else {
		b.Write = p.StatePaths()
		for _, dir := range b.Write {
			for name := range strings.FieldsSeq(settingsNames) {
				b.Read = append(b.Read, filepath.Join(dir, name))
			}
		}
	}
	if p.Type == catalog.ClaudeCode && p.UsesLogin() {
		b.Read = append(b.Read, catalog.ExpandPath("~/.claude.json"))
	}
	if !trusted && p.driver.Traits().OwnTools {
		b.HideInWorkspace = strings.Fields(checkoutNames)
		for _, dir := range p.StatePaths() {
			if name := filepath.Base(dir); strings.HasPrefix(name, ".") {
				b.HideInWorkspace = append(b.HideInWorkspace, name)
			}
		}
	}
	return b
}

// needsHome reports whether dsr keeps the program's sessions, having no need of the user's folders.
func (p *program) needsHome() bool {
	return !p.UsesLogin() && (p.Type != catalog.ACP || len(p.StateDirs) == 0)
}

// hosts returns all that the program may reach beside dsr.
func (p *program) hosts() []string {
	if !p.UsesLogin() {
		return p.Hosts
	}
	base, err := url.Parse(p.BaseURL)
	if err != nil || base.Host == "" {
		return slices.Concat(p.driver.Traits().Hosts, p.Hosts)
	}
	return append([]string{base.Host}, p.Hosts...)
}

// command returns the script and the environment that start the program for a job.
func (p *program) command(job driver.Job) (script string, env []string, err error) {
	own := map[string]string{driver.TokenVar: job.Token, modelVar: job.Model, urlVar: job.RelayURL}
	lookup := func(name string) (string, bool) {
		if name == p.APIKeyEnv {
			return job.Token, true
		}
		value := cmp.Or(own[name], os.Getenv(name))
		return value, value != ""
	}
	var args []string
	for _, arg := range p.Args {
		expanded, err := envvar.Expand(arg, lookup)
		if err != nil {
			return "", nil, fmt.Errorf("its args use %w", err)
		}
		args = append(args, expanded)
	}
	env = append(environment(), driver.TokenVar+"="+job.Token)
	if !p.UsesLogin() && p.Type == catalog.ACP {
		env = append(env, p.APIKeyEnv+"="+job.Token)
	}
	if !p.driver.Traits().OwnTools {
		env = append(env, "GIT_DIR="+os.DevNull) // its own git would run what a command had put in a tree's config
	}
	driverArgs, driverEnv := p.driver.Command(job)
	env = append(env, driverEnv...)
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		value, err := envvar.Expand(p.Env[name], lookup)
		if err != nil {
			return "", nil, fmt.Errorf("its env uses %w", err)
		}
		env = append(env, name+"="+catalog.ExpandHome(value))
	}
	return p.script(append(args, driverArgs...)), env, nil
}

func (p *program) script(args []string) string {
	words := []string{"exec", shell.Quote(p.path)}
	for _, arg := range args {
		words = append(words, shell.Quote(arg))
	}
	return strings.Join(words, " ")
}

func environment() []string {
	env := []string{"TERM=dumb", "NO_COLOR=1", "NO_BROWSER=1", "DO_NOT_TRACK=1"}
	for name := range strings.FieldsSeq(inherited) {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	// The program starts in the workspace, where a relative folder would let the checkout choose what it runs.
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	return append(env, "PATH="+strings.Join(path, ":"))
}
