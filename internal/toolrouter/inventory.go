package toolrouter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/text"
	"dsr/internal/toolrouter/mcpclient"
	"dsr/internal/toolrouter/search"
)

// Inventory is all that the router knows, for people.
type Inventory struct {
	Servers []ServerInfo `json:"servers"`
	Tools   []Item       `json:"tools"`
	Skills  []Item       `json:"skills"`
	// Unmatched holds the ids in the settings that match no tool or skill.
	Unmatched []string `json:"unmatched,omitempty"`
}

// Problems returns a message for each thing that the user should fix.
func (inv Inventory) Problems() []string {
	var problems []string
	for _, server := range inv.Servers {
		if server.Error != "" {
			problems = append(problems, server.Error)
		}
	}
	for _, skill := range inv.Skills {
		if skill.Error != "" && skill.Policy != config.Disabled {
			problems = append(problems, skill.Error)
		}
	}
	for _, id := range inv.Unmatched {
		problems = append(problems, fmt.Sprintf("the settings have a rule for %s, which matches nothing here", id))
	}
	return problems
}

// Item describes a tool or a skill.
type Item struct {
	ID       string        `json:"id"`
	Name     string        `json:"name"`
	Policy   config.Policy `json:"policy"`
	Category string        `json:"category"`
	Aliases  []string      `json:"aliases,omitempty"`
	// Summary is one plain line.
	Summary string `json:"summary"`
	// State is what a new agent would find: [Active], [Inactive] or [Failed].
	State string `json:"state"`

	// Server is empty for a built-in tool.
	Server   string `json:"server,omitempty"`
	ReadOnly bool   `json:"readOnly,omitempty"`
	// RawName is the name as the server spells it, which settings may use too.
	RawName string `json:"-"`

	// Path is a skill's SKILL.md, and Error says why it can't be loaded.
	Path  string `json:"path,omitempty"`
	Error string `json:"error,omitempty"`
}

// ServerDisabled is the state of a server that is never started, since its
// policies leave it no tool.
const ServerDisabled mcpclient.State = "disabled"

// ServerInfo describes an MCP server.
type ServerInfo struct {
	Name     string          `json:"name"`
	State    mcpclient.State `json:"state"`
	Required bool            `json:"required"`
	Tools    int             `json:"tools"`
	// Glob matches the names of all its tools.
	Glob  string `json:"glob"`
	Error string `json:"error,omitempty"`
}

// Inventory starts every server that is not disabled, and lists what there is.
func (r *Router) Inventory(ctx context.Context) Inventory {
	inventory := Inventory{Tools: builtInItems(r.opts.Config), Skills: []Item{}}
	entries := r.all(ctx)
	for _, e := range entries {
		if e.skill != nil {
			inventory.Skills = append(inventory.Skills, e.item())
		} else {
			inventory.Tools = append(inventory.Tools, e.item())
		}
	}
	inventory.Servers, inventory.Unmatched = r.Servers(), r.unmatched(entries)
	return inventory
}

// Servers says how each server is doing, and starts none.
func (r *Router) Servers() []ServerInfo {
	list := []ServerInfo{}
	for _, s := range r.servers {
		state, err := s.client.State()
		if s.disabled {
			state = ServerDisabled
		}
		list = append(list, ServerInfo{s.name, state, s.required, len(s.latest()), s.prefixes[0] + "*", message(err)})
	}
	return list
}

// unmatched finds the rules that a typo has left without effect.
func (r *Router) unmatched(entries []*entry) []string {
	var ids []string
	byKind := map[Kind]map[string]config.ToolRule{KindTool: r.opts.Config.Tools, KindSkill: r.opts.Config.Skills}
	for kind, rules := range byKind {
		for key := range rules {
			_, pattern := ParseID(key)
			matched := slices.ContainsFunc(entries, func(e *entry) bool {
				return (e.skill != nil) == (kind == KindSkill) && e.matches(pattern)
			})
			unlisted := slices.ContainsFunc(r.servers, func(s *server) bool { return s.mayMatch(pattern) && !s.hasListed() })
			if !matched && (kind == KindSkill || !unlisted && mayMatch(pattern, "mcp__")) {
				ids = append(ids, kind.ID(pattern))
			}
		}
	}
	slices.Sort(ids)
	return ids
}

// Search returns what an agent with no ceiling would find for a need.
func (r *Router) Search(ctx context.Context, query string, limit int) []Item {
	items := []Item{}
	for _, e := range r.search(r.all(ctx), query, limit, (*entry).findable) {
		items = append(items, e.item())
	}
	return items
}

// Changeable returns the full id of a tool or a skill, or says why it can't be
// activated or deactivated.
func (r *Router) Changeable(ctx context.Context, id string) (string, error) {
	e, err := r.lookup(ctx, id)
	if err != nil {
		return "", err
	}
	return e.id, e.changeable()
}

// Resolve returns the full form of an id or a glob as a user typed it. With it
// comes an error if the id is known to name nothing.
func (r *Router) Resolve(ctx context.Context, id string) (string, error) {
	kind, name := ParseID(id)
	if builtInPolicy(name) != "" || strings.ContainsAny(name, "*?[") {
		return kind.ID(name), nil
	}
	e, err := r.lookup(ctx, id)
	if err == nil {
		return e.id, nil
	}
	if errors.Is(err, errUnknown) {
		return kind.ID(name), err
	}
	return kind.ID(name), nil
}

func (e *entry) item() Item {
	name, source, description := e.own()
	item := Item{
		ID: e.id, Name: e.name, RawName: e.raw, Policy: e.rule.Policy, Category: e.category(), State: Inactive,
		Aliases: slices.Concat(e.rule.Aliases, search.Aliases(name, source)),
		Summary: text.Line(search.Summary(description), toolSummaryWidth), Server: source, ReadOnly: e.tool.ReadOnly,
	}
	if e.upFront() {
		item.State = Active
	}
	if e.skill != nil {
		item.Path = e.skill.Path
		if e.skill.Err != nil {
			item.State, item.Error = Failed, message(e.loadError())
		}
	}
	return item
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return text.Plain(fault.Text(err))
}
