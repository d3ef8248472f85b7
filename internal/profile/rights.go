package profile

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"dsr/internal/toolname"
	"dsr/internal/yamlfile"
)

// Rights are what an agent may do. They only ever narrow: from the user to a
// task, from a task to its agent file, and from a parent to its child.
type Rights struct {
	readOnly bool
	// A tool must match every list of only, and nothing in never.
	only  [][]string
	never []string
}

// Narrow returns the rights that are left by a list of the only tools (nil for all), and one of tools never to use.
func (r Rights) Narrow(only, never []string, readOnly bool) Rights {
	if only != nil {
		r.only = append(slices.Clip(r.only), only)
	}
	r.never = append(slices.Clip(r.never), never...)
	r.readOnly = r.readOnly || readOnly
	return r
}

// Allows reports whether the agent may use a tool.
func (r Rights) Allows(tool string) bool {
	for _, list := range r.only {
		if !matches(list, tool) {
			return false
		}
	}
	return !matches(r.never, tool)
}

// ReadOnly reports whether the agent may change no file.
func (r Rights) ReadOnly() bool { return r.readOnly }

// NoTools reports whether the agent was given no tool at all.
func (r Rights) NoTools() bool {
	return slices.ContainsFunc(r.only, func(list []string) bool { return len(list) == 0 })
}

// Restricted reports whether anything was withheld.
func (r Rights) Restricted() bool { return r.readOnly || len(r.only) > 0 || len(r.never) > 0 }

// Named returns the narrowest list of tools that was given in so many words.
func (r Rights) Named() []string {
	if len(r.only) == 0 {
		return nil
	}
	return r.only[len(r.only)-1]
}

func matches(patterns []string, tool string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, tool) // CheckToolNames has seen the pattern
		return ok || strings.HasPrefix(pattern, "mcp__") && strings.HasPrefix(tool, pattern+"__")
	})
}

// CheckToolNames fails for a pattern that can match no tool.
func CheckToolNames(patterns []string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("bad tool pattern %q: %w", pattern, err)
		}
		known := func(tool string) bool { return matches([]string{pattern}, tool) }
		if strings.HasPrefix(pattern, "mcp__") || slices.ContainsFunc(toolname.All(), known) {
			continue
		}
		if near := yamlfile.Suggest(pattern, toolname.All()); near != "" {
			return fmt.Errorf("unknown tool %q; did you mean %q?", pattern, near)
		}
		return fmt.Errorf("unknown tool %q; the tools are %s and mcp__SERVER__TOOL",
			pattern, strings.Join(toolname.All(), ", "))
	}
	return nil
}
