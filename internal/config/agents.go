package config

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"dsr/internal/catalog"
	"dsr/internal/proxy"
)

// Trusted reports whether the user trusts the checkout's settings.
func (l *Loaded) Trusted() bool { return l.opts.Trust }

// LoginPaths returns where the outside agents keep their logins.
func (l *Loaded) LoginPaths() []string {
	var paths []string
	for _, p := range l.Providers {
		paths = append(paths, p.LoginPaths()...)
	}
	slices.Sort(paths)
	return paths
}

// modelFor leaves the choice to an outside agent whose route would inherit another provider's model.
func (l *Loaded) modelFor(provider, model, inherited string) string {
	if model == "" && provider != inherited && l.Providers[provider].IsAgent() {
		return catalog.AgentDefault
	}
	return model
}

func (l *Loaded) resolveAgentModels(tier *Tier) {
	tier.Model = l.modelFor(tier.Provider, tier.Model, l.Provider)
	for i, route := range tier.Fallback {
		tier.Fallback[i].Model = l.modelFor(route.Provider, route.Model, cmp.Or(tier.Provider, l.Provider))
	}
}

// agentHints returns a line, after a line break, for each built-in agent that is installed.
func agentHints() (lines string) {
	for _, name := range catalog.BuiltInAgents() {
		program := catalog.Provider{}.Resolved(name).Command
		if _, err := exec.LookPath(program); err == nil {
			lines += fmt.Sprintf("\nto use %s on your own login, pass -m %s, or run: dsr config set provider %[2]s",
				program, name)
		}
	}
	return lines
}

// validateAgent checks the keys of a provider that are for outside agents.
func (l *Loaded) validateAgent(name string) {
	p := l.Providers[name]
	at := func(key string) []string { return []string{"providers", name, key} }
	if !p.IsAgent() {
		for _, key := range []string{"command", "args", "env", "hosts", "stateDirs", "api"} {
			if l.given(at(key)...) {
				l.faultf(at(key), "%s is for an outside agent, and provider %q is an endpoint", key, name).Hint =
					"set its type to one of " + strings.Join(catalog.AgentTypes(), ", ")
			}
		}
		return
	}
	if p.Command == "" {
		l.faultf(at("type"), "provider %q needs the command that starts its agent", name).Hint =
			"as in {type: acp, command: gemini, args: [--acp]}"
	}
	if _, err := proxy.ParseHosts(p.Hosts...); err != nil {
		l.faultf(at("hosts"), "%v", err)
	}
	for _, dir := range p.StateDirs {
		if path := catalog.ExpandPath(dir); !strings.HasPrefix(path, "/") || path == "/" {
			l.faultf(at("stateDirs"), "%q is not the whole path of a folder", dir).Hint = "begin it with ~/ or /"
		}
	}
	for variable := range p.Env {
		if !isVariable(variable) {
			l.faultf(at("env"), "%q is not the name of a variable", variable)
		}
	}
	if _, ok := catalog.DialectOf(p.API); !ok && p.API != "" {
		l.faultf(at("api"), "unknown api %q", p.API).Hint = "use one of " + strings.Join(catalog.Types(), ", ")
	}
	if p.UsesLogin() {
		l.validateLogin(name)
	}
}

// validateLogin refuses what would have a login pass through dsr, or be ignored for want of a key.
func (l *Loaded) validateLogin(name string) {
	p := l.Providers[name]
	refuse := func(key, why string) {
		l.faultf([]string{"providers", name, key}, "provider %q runs on its own login, %s", name, why).Hint =
			"to run it on a key, name that key's variable in apiKeyEnv"
	}
	switch {
	case len(p.Headers) > 0:
		refuse("headers", "so dsr can't add headers to its requests")
	case p.BaseURL != "" && p.Type == catalog.ACP:
		refuse("baseURL", "so dsr can't set its address")
	case strings.HasPrefix(p.BaseURL, "http://"):
		refuse("baseURL", "which goes only to an https:// address")
	}
}
