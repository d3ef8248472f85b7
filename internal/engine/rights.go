package engine

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"dsr/internal/agent"
	"dsr/internal/yamlfile"
)

// rights is what an agent may do. They only ever narrow: from the user to a
// task, from a task to its agent file, and from a parent to its child.
type rights struct {
	readOnly bool
	// A tool must match every list of only, and nothing in never.
	only  [][]string
	never []string
}

func (r rights) narrow(only, never []string, readOnly bool) rights {
	if only != nil {
		r.only = append(slices.Clip(r.only), only)
	}
	r.never = append(slices.Clip(r.never), never...)
	r.readOnly = r.readOnly || readOnly
	return r
}

func (r rights) allows(tool string) bool {
	for _, list := range r.only {
		if !matches(list, tool) {
			return false
		}
	}
	return !matches(r.never, tool)
}

func (r rights) restricted() bool { return r.readOnly || len(r.only) > 0 || len(r.never) > 0 }

// named returns the narrowest list of tools that was given in so many words.
func (r rights) named() []string {
	if len(r.only) == 0 {
		return nil
	}
	return r.only[len(r.only)-1]
}

func matches(patterns []string, tool string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, tool) // checkToolNames has seen the pattern
		return ok || strings.HasPrefix(pattern, "mcp__") && strings.HasPrefix(tool, pattern+"__")
	})
}

// ToolNames lists the tools that dsr itself provides.
var ToolNames = []string{
	"read", "write", "edit", "bash", "grep", "glob", agent.Subagent, agent.GiveUp, routerStatus, routerMode,
	"tool_router_discover", "tool_router_activate", "tool_router_deactivate",
}

func checkToolNames(patterns []string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("bad tool pattern %q: %w", pattern, err)
		}
		known := func(tool string) bool { return matches([]string{pattern}, tool) }
		if strings.HasPrefix(pattern, "mcp__") || slices.ContainsFunc(ToolNames, known) {
			continue
		}
		if near := yamlfile.Suggest(pattern, ToolNames); near != "" {
			return fmt.Errorf("unknown tool %q; did you mean %q?", pattern, near)
		}
		return fmt.Errorf("unknown tool %q; the tools are %s and mcp__SERVER__TOOL", pattern, strings.Join(ToolNames, ", "))
	}
	return nil
}
