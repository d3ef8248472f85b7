package toolrouter

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/toolname"
	"dsr/internal/toolrouter/mcpclient"
	"dsr/internal/tools"
)

// The states that a session records. A server's is a [mcpclient.State].
const (
	Active   = "active"
	Inactive = "inactive"

	// A skill is Discovered, then Selected, then Loaded or Failed.
	Discovered = "discovered"
	Selected   = "selected"
	Loaded     = "loaded"
	Failed     = "failed"
)

// SessionOptions describe an agent.
type SessionOptions struct {
	// Task is the id of the agent's task, as in the journal.
	Task string
	// Allow is the ceiling on the agent's tools, which always wins. Nil allows all.
	Allow func(name string) bool
	// Named holds the names and globs in the agent's explicit list of tools. The
	// MCP tools among them are offered from the start, and only their servers start.
	Named []string
	// ReadOnly agents get only the tools that declare themselves read-only.
	ReadOnly bool
	// InWorktree says that the agent works apart from the checkout, where the
	// servers run. It may not change the checkout through them.
	InWorktree bool
	// Changed is told each change of state, in order. It may be nil.
	Changed func(id, state string)
}

// Session is one agent's view of the router. It is safe for concurrent use.
type Session struct {
	router *Router
	opts   SessionOptions

	// changing keeps the calls of Changed in the order of the changes.
	changing sync.Mutex

	mu     sync.Mutex
	states map[string]string
	order  []string // the names of the tools on offer
	begun  bool
}

// Session returns a new agent's session.
func (r *Router) Session(opts SessionOptions) *Session {
	if opts.Allow == nil {
		opts.Allow = func(string) bool { return true }
	}
	opts.Named = slices.Clone(opts.Named)
	for _, s := range r.servers {
		// "mcp__SERVER" names all of a server's tools.
		if slices.Contains(opts.Named, "mcp__"+s.name) {
			opts.Named = append(opts.Named, s.prefixes[0]+"*")
		}
	}
	return &Session{router: r, opts: opts, states: map[string]string{}}
}

// Restore takes back a change that Changed was told of. Give them in order.
func (s *Session) Restore(id, state string) { s.set(id, state) }

// set records a state, and reports whether it is new.
func (s *Session) set(id, state string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.states[id] == state {
		return false
	}
	s.states[id] = state
	if kind, name := ParseID(id); kind == KindTool {
		if i := slices.Index(s.order, name); i < 0 && state == Active {
			s.order = append(s.order, name)
		} else if i >= 0 && state != Active {
			s.order = slices.Delete(s.order, i, i+1)
		}
	}
	return true
}

func (s *Session) change(id, state string) {
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.set(id, state) && s.opts.Changed != nil {
		s.opts.Changed(id, state)
	}
}

func (s *Session) state(id string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.states[id]
}

func (s *Session) offers(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.order, name)
}

// Tools returns what the agent is offered beyond the built-in tools: those that
// it has from the start, discovery, and then the rest in the order they came.
func (s *Session) Tools(ctx context.Context) []tools.Tool {
	if len(s.router.servers) == 0 && len(s.router.skills) == 0 {
		return nil
	}
	s.takeChanges()
	order := s.extend(s.startingTools(ctx))
	needed := s.router.serversWhere(func(server *server) bool { return slices.ContainsFunc(order, server.mayOwn) })
	entriesOf(ctx, needed)
	s.noteServers(needed)
	var list []tools.Tool
	for _, name := range order {
		if own := s.ownTool(name); own.Run != nil && s.opts.Allow(name) {
			list = append(list, own)
		} else if e := s.router.listed(name); e != nil && s.forbids(e) == nil {
			list = append(list, s.mcpTool(e))
		}
	}
	return list
}

// startingTools returns the names of the tools that need no activation.
func (s *Session) startingTools(ctx context.Context) []string {
	// Whether discovery is offered must not depend on which servers other agents
	// have happened to start.
	hidden := slices.ContainsFunc(s.router.skills, (*entry).findable)
	servers := s.router.serversWhere(func(server *server) bool {
		upFront := server.upFront || slices.ContainsFunc(s.opts.Named, server.mayMatch)
		hidden = hidden || !upFront
		return upFront
	})
	var list []string
	for _, e := range entriesOf(ctx, servers) {
		wanted := e.upFront() || slices.ContainsFunc(s.opts.Named, e.matches)
		switch {
		case s.forbids(e) != nil:
		case e.rule.Policy == config.Unmanaged, wanted && s.state(e.id) != Inactive:
			list = append(list, e.name)
		default:
			hidden = true
		}
	}
	s.noteServers(servers)
	if hidden {
		list = append(list, toolname.Discover)
	}
	// Each change of the list loses the provider's cache, so activation does not
	// wait for a search to find something.
	if hidden && s.opts.Allow(toolname.Discover) || len(s.advertised()) > 0 {
		list = append(list, toolname.Activate)
	}
	if slices.Contains(s.opts.Named, toolname.Deactivate) &&
		PolicyOf(s.router.opts.Config, toolname.Deactivate) != config.Disabled {
		list = append(list, toolname.Deactivate)
	}
	return list
}

// extend adds the names that are new to the order, and returns a copy of it.
// The first time, they go before what a resumed agent had activated.
func (s *Session) extend(names []string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	has := make(map[string]bool, len(s.order))
	for _, name := range s.order {
		has[name] = true
	}
	names = slices.DeleteFunc(names, func(name string) bool { return has[name] })
	if s.begun {
		s.order = append(s.order, names...)
	} else {
		s.order, s.begun = append(names, s.order...), true
	}
	return slices.Clone(s.order)
}

// noteServers records how the servers that the agent has needed are doing.
func (s *Session) noteServers(servers []*server) {
	for _, server := range servers {
		if state, _ := server.client.State(); state != mcpclient.Idle && state != mcpclient.Starting {
			s.change(KindServer.ID(server.name), string(state))
		}
	}
}

// forbids says why the agent may never use a tool or a skill.
func (s *Session) forbids(e *entry) error {
	switch {
	case e.rule.Policy == config.Disabled:
		return errDisabled(e.name)
	case e.skill != nil:
		return nil
	case !s.opts.Allow(e.name) && (!slices.Contains(s.opts.Named, e.raw) || !s.opts.Allow(e.raw)):
		return errNotAllowed(e.name)
	case s.opts.ReadOnly && !e.tool.ReadOnly:
		return fmt.Errorf("%s does not declare itself read-only, and this agent is read-only", e.name)
	}
	return nil
}

func errNotAllowed(name string) error {
	return fmt.Errorf("%s is not among the tools that this agent was given (--tools, --no-tools)", name)
}

func (s *Session) mcpTool(e *entry) tools.Tool {
	_, _, description := e.own()
	return tools.Tool{
		Name: e.name, Description: description, Schema: e.tool.Schema, ReadOnly: e.tool.ReadOnly,
		Run: func(ctx context.Context, arguments json.RawMessage) tools.Result {
			// The server's list, or the user's mind, may have changed since the offer.
			s.takeChanges()
			_, _ = e.server.entries(ctx) // The call reports a server that is down.
			if why := s.whyUnavailable(e.name); why != "" {
				return tools.Result{Text: why, Failed: true, Refusal: why}
			}
			defer s.noteServers([]*server{e.server})
			return s.call(ctx, e, arguments)
		},
	}
}

func (s *Session) call(ctx context.Context, e *entry, arguments json.RawMessage) tools.Result {
	inCheckout := s.opts.InWorktree && e.server.client.PathInCheckout(arguments)
	if inCheckout && !e.tool.ReadOnly {
		why := e.name + " would change the user's checkout, not this task's worktree; use the built-in tools"
		return tools.Result{Text: why, Failed: true, Refusal: why}
	}
	result := e.server.client.Call(ctx, e.tool.Name, arguments)
	if inCheckout {
		result.Text = "[This is from the user's checkout, which lacks the changes in your worktree.]\n" + result.Text
	}
	return result
}

// Refuse says why a call of a tool that was not offered can't run. It returns ""
// for a name that is not the router's, and starts no server.
func (s *Session) Refuse(name string) string {
	isOwn := s.ownTool(name).Run != nil
	switch {
	case !isOwn && !slices.ContainsFunc(s.router.servers, func(server *server) bool { return server.mayOwn(name) }):
		return ""
	case isOwn && !s.opts.Allow(name):
		return fault.Text(errNotAllowed(name))
	case name == toolname.Discover, name == toolname.Activate:
		return name + " is not offered: there is nothing to find"
	case name == toolname.Deactivate:
		return toolname.Deactivate + " is offered only when --tools names it"
	}
	return cmp.Or(s.whyUnavailable(name), name+" has only just been activated; call it again")
}

// whyUnavailable says why an MCP tool can't be called now, or returns "".
func (s *Session) whyUnavailable(name string) string {
	e := s.router.listed(name)
	var err error
	switch {
	case e != nil:
		name, err = e.name, s.forbids(e)
	case !s.opts.Allow(name):
		err = errNotAllowed(name)
	default:
		err = cmp.Or(s.router.assignable(name), s.router.missing(name))
	}
	switch {
	case err != nil:
		return fault.Text(err)
	case e != nil && s.offers(name):
		return ""
	case e != nil && s.offers(toolname.Activate):
		return fmt.Sprintf("%s is not active; call %s with the id %q first", name, toolname.Activate, KindTool.ID(name))
	}
	return fmt.Sprintf("%s is not active; find it with %s, then activate it", name, toolname.Discover)
}
