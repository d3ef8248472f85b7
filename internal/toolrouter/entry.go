package toolrouter

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"dsr/internal/config"
	"dsr/internal/toolrouter/mcpclient"
	"dsr/internal/toolrouter/search"
	"dsr/internal/toolrouter/skill"
)

// entry is an MCP tool or a skill, with its rule. It never changes.
type entry struct {
	id, name string
	rule     config.ToolRule

	// A tool has these.
	server *server
	tool   mcpclient.Tool
	raw    string

	skill *skill.Skill
}

func toolEntry(s *server, tool mcpclient.Tool) *entry {
	e := &entry{name: toolName(s.name, tool.Name), raw: rawName(s.name, tool.Name), server: s, tool: tool}
	e.id, e.rule = KindTool.ID(e.name), toolRule(s.config, e.name, e.raw)
	return e
}

func skillEntry(s *skill.Skill, cfg *config.Loaded) *entry {
	e := &entry{id: KindSkill.ID(s.Name), name: s.Name, skill: s, rule: cfg.SkillRule(s.Name)}
	e.rule.Policy = cmp.Or(e.rule.Policy, config.OnDemand)
	return e
}

// toolRule returns the rule for a tool, which settings may spell by its raw name
// too. Either spelling disables it, unless the user's key for the other is exact.
func toolRule(cfg *config.Loaded, name, raw string) config.ToolRule {
	rule := cfg.ToolRule(name)
	if raw != name {
		exact := func(key string) bool {
			return cfg.Tools[key].Policy != "" && cfg.Origin("tools", key, "policy").Layer != config.FromProject
		}
		other := cfg.ToolRule(raw)
		if !exact(name) && (exact(raw) || other.Policy == config.Disabled || rule.Policy == "") {
			rule.Policy = other.Policy
		}
		rule.Category = cmp.Or(other.Category, rule.Category)
		rule.Aliases = slices.Compact(slices.Concat(rule.Aliases, other.Aliases))
	}
	rule.Policy = cmp.Or(rule.Policy, config.OnDemand)
	return rule
}

func names(entries []*entry) []string {
	list := make([]string, len(entries))
	for i, e := range entries {
		list[i] = e.name
	}
	return list
}

// matches reports whether a name or a glob names it.
func (e *entry) matches(pattern string) bool {
	byName, _ := path.Match(pattern, e.name) // A bad pattern matches nothing.
	byRaw, _ := path.Match(pattern, e.raw)
	return byName || byRaw && e.raw != ""
}

// upFront reports whether the policy offers it from the start.
func (e *entry) upFront() bool { return isUpFront(e.rule.Policy) }

func isUpFront(p config.Policy) bool { return p == config.Always || p == config.Unmanaged }

func (e *entry) findable() bool {
	return e.rule.Policy != config.Disabled && (e.skill == nil || e.skill.Err == nil && !e.skill.Manual)
}

// loadError says why a skill can't be loaded.
func (e *entry) loadError() error {
	return fmt.Errorf("skill %q can't be loaded: %w", e.name, e.skill.Err)
}

// changeable says why it can't be activated or deactivated.
func (e *entry) changeable() error {
	switch e.rule.Policy {
	case config.Disabled:
		return errDisabled(e.name)
	case config.Unmanaged:
		return fmt.Errorf("%s is unmanaged: it is offered as it is, and the router never changes that", e.name)
	}
	return nil
}

// own returns its own name, its source's name, and its description.
func (e *entry) own() (name, source, description string) {
	if e.skill != nil {
		return e.name, "", e.skill.Description
	}
	return e.tool.Name, e.server.name, cmp.Or(e.tool.Description, e.tool.Title)
}

func (e *entry) category() string {
	if e.rule.Category != "" {
		return e.rule.Category
	}
	return search.Categorize(e.own())
}

func (e *entry) doc() search.Doc {
	name, source, description := e.own()
	doc := search.Doc{
		Name: name, FullNames: append(search.Aliases(name, source), e.name, e.id, e.raw),
		Aliases: e.rule.Aliases, Category: e.category(), Description: description,
	}
	if e.skill != nil {
		doc.FullNames, doc.Context = append(doc.FullNames, e.skill.Title), "skill "+e.skill.Title
		return doc
	}
	var schema struct {
		Properties map[string]struct{ Description string }
	}
	_ = json.Unmarshal(e.tool.Schema, &schema) // An odd schema only gives fewer words.
	context := []string{source, e.tool.Title}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		context = append(context, name, search.Summary(schema.Properties[name].Description))
	}
	doc.Context = strings.Join(context, " . ")
	return doc
}
