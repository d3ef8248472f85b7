package toolrouter

import (
	"cmp"
	"fmt"
	"slices"

	"dsr/internal/config"
	"dsr/internal/fault"
)

// builtIns are dsr's own tools. Those that are not core can be disabled.
var builtIns = []Item{
	{Name: "read", Policy: config.Core, Category: "workspace", Summary: "Read a file"},
	{Name: "write", Policy: config.Core, Category: "workspace", Summary: "Create or replace a file"},
	{Name: "edit", Policy: config.Core, Category: "workspace", Summary: "Replace text in a file"},
	{Name: "bash", Policy: config.Core, Category: "workspace", Summary: "Run a command in the sandbox"},
	{Name: "grep", Policy: config.Core, Category: "workspace", Summary: "Search the contents of files"},
	{Name: "glob", Policy: config.Core, Category: "workspace", Summary: "Find files by name"},
	{Name: Discover, Policy: config.Core, Category: "router", Summary: "Search for hidden tools and skills"},
	{Name: Activate, Policy: config.Core, Category: "router", Summary: "Add a tool, or load a skill"},
	{Name: "subagent", Policy: config.Always, Category: "agent", Summary: "Hand tasks to child agents"},
	{Name: "router_status", Policy: config.Always, Category: "agent", Summary: "Show the reasoning mode, where modes apply"},
	{Name: "router_mode", Policy: config.Always, Category: "agent", Summary: "Change the reasoning mode, where modes apply"},
}

// builtInPolicy returns the default policy of a built-in tool, or "" for any other.
func builtInPolicy(name string) config.Policy {
	if i := slices.IndexFunc(builtIns, func(item Item) bool { return item.Name == name }); i >= 0 {
		return builtIns[i].Policy
	}
	return ""
}

func builtInItems(cfg *config.Loaded) []Item {
	items := slices.Clone(builtIns)
	for i := range items {
		item := &items[i]
		item.ID, item.Policy, item.State = KindTool.ID(item.Name), PolicyOf(cfg, item.Name), Active
		if item.Policy == config.Disabled {
			item.State = Inactive
		}
	}
	return items
}

// DisabledBuiltIns returns the built-in tools that the settings disable, which no
// agent may be given.
func DisabledBuiltIns(cfg *config.Loaded) []string {
	var list []string
	for _, item := range builtIns {
		if PolicyOf(cfg, item.Name) == config.Disabled {
			list = append(list, item.Name)
		}
	}
	return list
}

// PolicyOf returns the policy in effect for an id, which may hold a glob.
func PolicyOf(cfg *config.Loaded, id string) config.Policy {
	switch kind, name := ParseID(id); {
	case kind == KindSkill:
		return cmp.Or(cfg.SkillRule(name).Policy, config.OnDemand)
	case builtInPolicy(name) == config.Core:
		return config.Core
	case cfg.ToolRule(name).Policy == config.Disabled:
		return config.Disabled
	default:
		return cmp.Or(builtInPolicy(name), cfg.ToolRule(name).Policy, config.OnDemand)
	}
}

// Policies returns the policies that a user can assign.
func Policies() []config.Policy {
	return []config.Policy{config.Always, config.OnDemand, config.Disabled, config.Unmanaged}
}

// PolicyChange returns the edit that gives an id, which may hold a glob, a
// policy. [config.Inherit] removes its own.
func PolicyChange(id string, policy config.Policy) (config.Change, error) {
	kind, name := ParseID(id)
	change := config.Change{Path: []string{string(kind) + "s", name, "policy"}}
	switch {
	case kind == KindServer || name == "":
		return change, fault.Errorf("%q names no tool or skill", id).
			WithHint("write tool:NAME, skill:NAME, or 'mcp__SERVER__*' for all of a server's tools")
	case kind == KindTool && builtInPolicy(name) == config.Core:
		return change, fault.Errorf("%s is a core tool, whose policy can't be changed", name).
			WithHint("withhold it with --tools or --read-only")
	case kind == KindTool && builtInPolicy(name) != "" && (policy == config.OnDemand || policy == config.Unmanaged):
		return change, fmt.Errorf("%s is built in, so it is either always offered or disabled", name)
	case slices.Contains(Policies(), policy):
		change.Value = string(policy)
	case policy != config.Inherit:
		return change, fault.Errorf("%q is not a policy that can be assigned", policy).
			WithHint("use always, on-demand, disabled, unmanaged or inherit")
	}
	return change, nil
}
