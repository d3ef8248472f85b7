package toolrouter

import (
	"context"
	"path/filepath"
	"strings"
	"sync"

	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/toolrouter/mcpclient"
)

// server is an MCP server, with the names and rules of its tools.
type server struct {
	name     string
	client   *mcpclient.Server
	config   *config.Loaded
	prefixes [2]string
	// What the settings say before the server has listed a tool: it may hold one
	// that is offered from the start, or it can hold none that is not disabled.
	required, upFront, disabled bool

	mu     sync.Mutex
	source []mcpclient.Tool // what list was made from
	list   []*entry
	byName map[string]*entry
}

func newServer(name string, opts Options) *server {
	settings := opts.Config.MCPServers[name]
	s := &server{name: name, config: opts.Config, required: settings.Required,
		prefixes: [2]string{namePrefix(name), rawName(name, "")}}
	s.client = mcpclient.New(mcpclient.Options{
		Name: name, Config: settings, Dir: workDir(name, opts), KeyVars: opts.Config.KeyVars(),
		Warn: func(err error) {
			// Start returns a required server's first failure.
			if !s.required || s.hasListed() {
				opts.Warn(fault.Text(err))
			}
		},
	})
	// No tool has this name, so only a glob over the whole server matches it.
	const anyTool = "\x00"
	restDisabled := toolRule(opts.Config, s.prefixes[0]+anyTool, s.prefixes[1]+anyTool).Policy == config.Disabled
	s.disabled = restDisabled
	for key, rule := range opts.Config.Tools {
		_, pattern := ParseID(key)
		if s.mayMatch(pattern) && rule.Policy != "" && rule.Policy != config.Disabled && !s.overruled(pattern, restDisabled) {
			s.upFront, s.disabled = s.upFront || isUpFront(rule.Policy), false
		}
	}
	return s
}

// workDir returns where a server runs: beside the project's file that names it,
// which its paths are written for, or else where dsr was started.
func workDir(name string, opts Options) string {
	origin := opts.Config.Origin("mcpServers", name)
	if origin.Layer != config.FromProject {
		return opts.Dir
	}
	if dir := filepath.Dir(origin.Where); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(opts.Dir, origin.Where, "..")
}

// overruled reports whether what a rule's pattern matches is disabled anyway, by
// a narrower rule or by one that it can't override.
func (s *server) overruled(pattern string, restDisabled bool) bool {
	if !s.mayOwn(pattern) {
		return restDisabled && strings.HasSuffix(pattern, "*") && strings.Count(pattern, "*") == 1
	}
	return s.config.ToolRule(pattern).Policy == config.Disabled
}

func (s *server) mayMatch(pattern string) bool {
	return mayMatch(pattern, s.prefixes[0]) || mayMatch(pattern, s.prefixes[1])
}

func (s *server) mayOwn(name string) bool {
	return strings.HasPrefix(name, s.prefixes[0]) || strings.HasPrefix(name, s.prefixes[1])
}

// entries returns the server's tools, starting it if it never ran.
func (s *server) entries(ctx context.Context) ([]*entry, error) {
	source, err := s.client.Tools(ctx)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byName != nil && len(source) == len(s.source) && (len(source) == 0 || &source[0] == &s.source[0]) {
		return s.list, nil
	}
	s.source, s.list, s.byName = source, nil, make(map[string]*entry, len(source))
	for _, tool := range source {
		if e := toolEntry(s, tool); s.byName[e.name] == nil {
			s.list, s.byName[e.name], s.byName[e.raw] = append(s.list, e), e, e
		}
	}
	return s.list, nil
}

// listed returns a tool from the latest list, or nil.
func (s *server) listed(name string) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byName[name]
}

func (s *server) latest() []*entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.list
}

func (s *server) hasListed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byName != nil
}
