// Package toolrouter keeps MCP tools and skills out of an agent's requests until
// the agent needs one.
//
// Start with [New], once for a run, and give each agent a [Router.Session]. The
// tools that a session offers keep their order and grow at the end, so a
// provider's cache of the conversation misses once for each activation at most.
package toolrouter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/toolrouter/mcpclient"
	"dsr/internal/toolrouter/search"
	"dsr/internal/toolrouter/skill"
	"dsr/internal/yamlfile"
)

// Options say where tools and skills come from.
type Options struct {
	Config *config.Loaded
	// Dir is the project's folder and Home the user's. Both are absolute.
	Dir, Home string
	// RunDir is the folder of the run's journal. With it, and [SessionOptions.Task],
	// a [Change] reaches a run that is still going.
	RunDir string
	// Warn is told what the user should fix. It may be nil, and is called from
	// any goroutine.
	Warn func(string)
}

// Router holds the MCP servers and skills that all agents of a run share. It is
// safe for concurrent use.
type Router struct {
	opts    Options
	servers []*server
	skills  []*entry

	mu      sync.Mutex
	indexed []*entry
	index   *search.Index
}

// New finds the skills, and starts no server.
func New(opts Options) *Router {
	if opts.Warn == nil {
		opts.Warn = func(string) {}
	}
	r := &Router{opts: opts}
	for _, name := range slices.Sorted(maps.Keys(opts.Config.MCPServers)) {
		r.servers = append(r.servers, newServer(name, opts))
	}
	for _, found := range skill.Find(opts.Dir, opts.Home) {
		r.skills = append(r.skills, skillEntry(found, opts.Config))
	}
	return r
}

// Start readies what the first request needs: the required servers, and those
// that may hold a tool that is offered from the start. Of their failures, only a
// required server's is an error.
func (r *Router) Start(ctx context.Context) error {
	for _, e := range r.skills {
		if e.skill.Err != nil && e.rule.Policy != config.Disabled {
			r.opts.Warn(fault.Text(e.loadError()))
		}
	}
	starting, waiting := errgroup.WithContext(ctx)
	for _, s := range r.serversWhere(func(s *server) bool { return s.required || s.upFront }) {
		starting.Go(func() error {
			if _, err := s.entries(waiting); err != nil && s.required && ctx.Err() == nil {
				return fmt.Errorf("required %w", err)
			}
			return nil
		})
	}
	return cmp.Or(starting.Wait(), context.Cause(ctx))
}

// Close stops every server, and the processes that it started.
func (r *Router) Close() error {
	var closing sync.WaitGroup
	for _, s := range r.servers {
		closing.Go(s.client.Close)
	}
	closing.Wait()
	return nil
}

// SkillDirs returns the folders of the skills, which agents must be able to read.
func (r *Router) SkillDirs() []string {
	var dirs []string
	for _, e := range r.skills {
		if e.skill.Err == nil && e.rule.Policy != config.Disabled {
			dirs = append(dirs, e.skill.Dir)
		}
	}
	return dirs
}

// Secrets returns the values in the servers' settings that should be masked.
func (r *Router) Secrets() []string {
	var secrets []string
	for _, s := range r.servers {
		secrets = append(secrets, s.client.Secrets()...)
	}
	return secrets
}

// serversWhere returns the servers that match, but none that is wholly disabled.
func (r *Router) serversWhere(match func(*server) bool) []*server {
	var list []*server
	for _, s := range r.servers {
		if !s.disabled && match(s) {
			list = append(list, s)
		}
	}
	return list
}

// all returns every tool and skill, starting the servers to list them.
func (r *Router) all(ctx context.Context) []*entry {
	return append(entriesOf(ctx, r.serversWhere(func(*server) bool { return true })), r.skills...)
}

// entriesOf returns the tools of servers, which start together. One that fails
// has no tools, and keeps its error.
func entriesOf(ctx context.Context, servers []*server) []*entry {
	lists := make([][]*entry, len(servers))
	var starting sync.WaitGroup
	for i, s := range servers {
		list := func() { lists[i], _ = s.entries(ctx) }
		if state, _ := s.client.State(); state == mcpclient.Ready {
			list()
		} else {
			starting.Go(list)
		}
	}
	starting.Wait()
	return slices.Concat(lists...)
}

// search returns the best entries for a need, among those that keep accepts.
func (r *Router) search(entries []*entry, query string, limit int, keep func(*entry) bool) []*entry {
	r.mu.Lock()
	if r.index == nil || !slices.Equal(entries, r.indexed) {
		docs := make([]search.Doc, len(entries))
		for i, e := range entries {
			docs[i] = e.doc()
		}
		r.indexed, r.index = entries, search.NewIndex(docs)
	}
	index := r.index
	r.mu.Unlock()
	var found []*entry
	for _, i := range index.Search(query, limit, func(i int) bool { return entries[i].findable() && keep(entries[i]) }) {
		found = append(found, entries[i])
	}
	return found
}

// lookup returns the tool or skill with an id, starting its server if need be.
func (r *Router) lookup(ctx context.Context, id string) (*entry, error) {
	kind, name := ParseID(id)
	if kind == KindSkill {
		return r.skill(name)
	}
	if err := r.assignable(name); err != nil {
		return nil, err
	}
	var known []string
	for _, s := range r.serversWhere(func(s *server) bool { return s.mayOwn(name) }) {
		entries, err := s.entries(ctx)
		if err != nil {
			return nil, err
		}
		if e := s.listed(name); e != nil {
			return e, nil
		}
		known = append(known, names(entries)...)
	}
	if e, err := r.skill(id); err == nil {
		return e, nil
	}
	return nil, unknown(KindTool, name, known)
}

// listed returns a tool from its server's latest list, or nil.
func (r *Router) listed(name string) *entry {
	for _, s := range r.servers {
		if e := s.listed(name); e != nil {
			return e
		}
	}
	return nil
}

// missing says why a tool is in no list, or returns nil if its server has not
// been asked.
func (r *Router) missing(name string) error {
	for _, s := range r.serversWhere(func(s *server) bool { return s.mayOwn(name) }) {
		if _, err := s.client.State(); err != nil {
			return err
		}
		if s.hasListed() {
			return fmt.Errorf("MCP server %q has no tool %s", s.name, name)
		}
	}
	return nil
}

// assignable says why a tool's state can't change, going by its name alone.
func (r *Router) assignable(name string) error {
	switch {
	case builtInPolicy(name) != "":
		return fmt.Errorf("%s is built in, and is never activated or deactivated", name)
	case r.opts.Config.ToolRule(name).Policy == config.Disabled && r.listed(name) == nil:
		return errDisabled(name)
	}
	return nil
}

func (r *Router) skill(name string) (*entry, error) {
	for _, match := range []func(*entry) bool{
		func(e *entry) bool { return e.name == name },
		func(e *entry) bool { return e.skill.Title == name && name != "" },
	} {
		if i := slices.IndexFunc(r.skills, match); i >= 0 {
			return r.skills[i], nil
		}
	}
	return nil, unknown(KindSkill, name, names(r.skills))
}

func unknown(kind Kind, name string, known []string) error {
	if guess := yamlfile.DidYouMean(name, known); guess != "" {
		return fault.Errorf("%w %s %q", errUnknown, kind, name).WithHint("%s", guess)
	}
	return fmt.Errorf("%w %s %q", errUnknown, kind, name)
}

var (
	errUnknown = errors.New("there is no")
	errPolicy  = errors.New("is disabled by its policy")
)

func errDisabled(name string) error { return fmt.Errorf("%s %w", name, errPolicy) }
