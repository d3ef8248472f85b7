// Package toolname holds the names of the tools that dsr itself provides.
package toolname

// The file and shell tools.
const (
	Read  = "read"
	Write = "write"
	Edit  = "edit"
	Bash  = "bash"
	Grep  = "grep"
	Glob  = "glob"
	// ApplyPatch is no right of its own: it goes by the rights to [Edit] and [Write].
	ApplyPatch = "apply_patch"
)

// The tools that start other agents, or end an agent's run.
const (
	Subagent = "subagent"
	GiveUp   = "give_up"
	NoChange = "no_change"
	Verdict  = "verdict"
	Choose   = "choose"
)

// The tools that change an agent's mode, or its list of tools.
const (
	RouterStatus = "router_status"
	RouterMode   = "router_mode"
	Discover     = "tool_router_discover"
	Activate     = "tool_router_activate"
	Deactivate   = "tool_router_deactivate"
)

// Core returns the tools whose policy can't be changed.
func Core() []string { return []string{Read, Write, Edit, Bash, Grep, Glob, Discover, Activate} }

// All returns the tools that a list of rights, such as --tools, may name.
func All() []string {
	return []string{
		Read, Write, Edit, Bash, Grep, Glob, Subagent, GiveUp, RouterStatus, RouterMode, Discover, Activate, Deactivate,
	}
}

// IsConclusion reports whether a tool only says how an agent's work ends. No list of rights takes such a tool away.
func IsConclusion(name string) bool { return name == NoChange || name == Verdict || name == Choose }
