package toolrouter

import (
	"cmp"
	"fmt"
	"slices"

	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/toolname"
)

// builtIns are dsr's own tools. Those that are not core can be disabled.
var builtIns = []struct {
	name              string
	policy            config.Policy
	category, summary string
}{
	{toolname.Read, config.Core, "workspace", "Read a file"},
	{toolname.Write, config.Core, "workspace", "Create or replace a file"},
	{toolname.Edit, config.Core, "workspace", "Replace text in a file"},
	{toolname.Bash, config.Core, "workspace", "Run a command in the sandbox"},
	{toolname.Grep, config.Core, "workspace", "Search the contents of files"},
	{toolname.Glob, config.Core, "workspace", "Find files by name"},
	{toolname.Discover, config.Core, "router", "Search for hidden tools and skills"},
	{toolname.Activate, config.Core, "router", "Add a tool, or load a skill"},
	{toolname.Subagent, config.Always, "agent", "Hand tasks to child agents"},
	{toolname.RouterStatus, config.Always, "agent", "Show the reasoning mode, where modes apply"},
	{toolname.RouterMode, config.Always, "agent", "Change the reasoning mode, where modes apply"},
}

// builtInPolicy returns the default policy of a built-in tool, or "" for any other.
func builtInPolicy(name string) config.Policy {
	for _, tool := range builtIns {
		if tool.name == name {
			return tool.policy
		}
	}
	return ""
}

func builtInItems(cfg *config.Loaded) []Item {
	items := make([]Item, len(builtIns))
	for i, tool := range builtIns {
		items[i] = Item{
			ID: KindTool.ID(tool.name), Name: tool.name, Category: tool.category, Summary: tool.summary,
			Policy: PolicyOf(cfg, tool.name), State: Active,
		}
		if items[i].Policy == config.Disabled {
			items[i].State = Inactive
		}
	}
	return items
}

// DisabledBuiltIns returns the built-in tools that the settings disable, which no
// agent may be given.
func DisabledBuiltIns(cfg *config.Loaded) []string {
	var list []string
	for _, tool := range builtIns {
		if PolicyOf(cfg, tool.name) == config.Disabled {
			list = append(list, tool.name)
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
