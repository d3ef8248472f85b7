package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"dsr/internal/checkout"
	"dsr/internal/yamlfile"
)

const howToTrust = "if you trust this checkout, pass --trust or set DSR_TRUST=1"

// refuseUntrusted rejects each setting of a stranger's dsr.yaml that could send
// a key elsewhere, run a program, write a file, hide a cost or lift a bound.
// The project's layer has just been merged over below.
func (l *Loaded) refuseUntrusted(project layer, below Config) {
	refuse := func(when bool, what string, path ...string) {
		if node := yamlfile.Lookup(project.Root, path...); when && node != nil {
			refusal := project.Errorf(node, "%s %s, which an untrusted checkout may not do", JoinKey(path), what)
			refusal.Hint = howToTrust + "; or move the setting to " + cmp.Or(UserFile(), "a --config file")
		}
	}
	names := func(section string) []string {
		var keys []string
		for key := range yamlfile.Pairs(yamlfile.Lookup(project.Root, section)) {
			keys = append(keys, key.Value)
		}
		return keys
	}
	for _, name := range names("providers") {
		refuse(true, "sets an endpoint or its key", "providers", name)
	}
	for _, name := range names("models") {
		refuse(true, "sets a price", "models", name, "price")
	}
	for _, name := range names("mcpServers") {
		refuse(true, "adds an MCP server", "mcpServers", name)
	}
	refuse(l.LogFile != "", "names a file to write", "logFile")
	refuse(l.Defaults.Task().Setup != "", "runs a command with the network", "defaults", "setup")

	const loosens = "loosens the sandbox"
	refuse(!l.Sandbox.Enabled, loosens, "sandbox", "enabled")
	refuse(l.Sandbox.AllowNetwork, loosens, "sandbox", "allowNetwork")
	refuse(l.Sandbox.AllowRegistries, loosens, "sandbox", "allowRegistries")
	refuse(len(l.Sandbox.AllowHosts) > 0, loosens, "sandbox", "allowHosts")
	refuse(l.Sandbox.AllowLoopback, loosens, "sandbox", "allowLoopback")
	refuse(len(l.Sandbox.AllowWrite) > 0, loosens, "sandbox", "allowWrite")
	refuse(len(l.Sandbox.Env) > 0, loosens, "sandbox", "env")
	refuse(l.Limits.Depth > below.Limits.Depth, "raises a limit", "limits", "depth")
	refuse(l.Limits.Children > below.Limits.Children, "raises a limit", "limits", "children")
}

// addMCPFile adds the servers of a trusted .mcp.json that dsr's own files don't
// name. The file belongs to other programs, so its faults are only warnings.
func (l *Loaded) addMCPFile() {
	s, ok := nearest(l.sources, fromMCPFile)
	if !ok {
		return
	}
	name := checkout.Show(l.opts.Dir, s.path)
	if !l.opts.Trust {
		l.warnf("the MCP servers in %s are not used; %s", name, howToTrust)
		return
	}
	servers, err := parseMCPFile(name, s)
	if err != nil {
		l.warnf("%s is not used: %v", name, err)
		return
	}
	for _, key := range slices.Sorted(maps.Keys(servers)) {
		if _, ok := l.MCPServers[key]; ok {
			delete(servers, key)
		} else if problem := servers[key].problem(); problem != "" {
			l.warnf("%s: server %q is not used: it %s", name, key, problem)
			delete(servers, key)
		} else {
			l.derived[JoinKey([]string{"mcpServers", key})] = Origin{FromProject, name}
		}
	}
	maps.Copy(servers, l.MCPServers)
	l.MCPServers = servers
}

func parseMCPFile(name string, s source) (map[string]MCPServer, error) {
	if s.err != nil {
		return nil, s.err
	}
	file, err := yamlfile.Parse(name, []byte(s.data))
	if err != nil {
		return nil, err
	}
	file.Lenient = true
	servers := map[string]MCPServer{}
	file.Decode(yamlfile.Lookup(file.Root, "mcpServers"), &servers)
	return servers, file.Err()
}

// problem completes "it ..." for a server that can't be reached; it is "" for a sound one.
func (s MCPServer) problem() string {
	switch {
	case s.Command == "" && s.URL == "":
		return "needs a command or a url"
	case s.Command != "" && s.URL != "":
		return "has both a command and a url"
	case s.URL != "" && !isWebURL(s.URL) && !strings.Contains(s.URL, "${"):
		return "needs a url that starts with http:// or https://"
	}
	return ""
}
