package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"dsr/internal/agent"
	"dsr/internal/toolname"
	"dsr/internal/toolrouter"
	"dsr/internal/tools"
	"dsr/prompts"
	"dsr/scoring"
)

// allowedTools returns those of dsr's own tools that the agent may use.
func (s *session) allowedTools() (allowed []tools.Tool) {
	rights, config := s.profile.Rights, s.profile.Settings.Config
	cell, hooks := s.assigned.Cell, s.assigned.Site.Hooks(s.profile.Task.ID)
	hooks.ReadWhole = s.routed.ReadWhole
	if rights.ReadOnly() {
		cell = cell.ReadOnly()
	}
	for _, tool := range tools.Builtin(cell, hooks) {
		// The sandbox is what keeps a read-only agent's shell from writing.
		harmless := tool.ReadOnly || tool.Name == toolname.Bash && config.Sandbox.Enabled
		if harmless || !rights.ReadOnly() {
			allowed = append(allowed, tool)
		}
	}
	allowed = append(allowed, s.assigned.Tools...)
	if s.startingMode() != scoring.None || s.agent.Conversation.Override != "" {
		allowed = append(allowed, s.modeTools()...)
	}
	disabled := toolrouter.DisabledBuiltIns(config)
	allowed = slices.DeleteFunc(allowed, func(tool tools.Tool) bool {
		return !rights.Allows(tool.Name) || slices.Contains(disabled, tool.Name)
	})
	if !rights.NoTools() {
		allowed = append(allowed, agent.GiveUpTool())
	}
	return allowed
}

// Offer implements [agent.Toolbox]. A mode limits the first request to a few
// tools, unless the agent's tools are already restricted.
func (s *session) Offer(ctx context.Context, first bool) []tools.Tool {
	few := prompts.FirstTools(s.agent.Conversation.Mode)
	if !first || few == nil || s.profile.Rights.Restricted() {
		return append(slices.Clip(s.builtin), s.routed.Tools(ctx)...)
	}
	offer := make([]tools.Tool, len(few))
	for i, name := range few {
		offer[i] = s.Find(ctx, name)
	}
	return offer
}

// Find implements [agent.Toolbox].
func (s *session) Find(ctx context.Context, name string) tools.Tool {
	named := func(tool tools.Tool) bool { return tool.Name == name }
	offer := s.builtin
	if !slices.ContainsFunc(offer, named) {
		offer = s.routed.Tools(ctx)
	}
	i := slices.IndexFunc(offer, named)
	switch {
	case i < 0:
		return s.refusal(name)
	case offer[i].ReadOnly || s.profile.Rights.ReadOnly() || name == toolname.Subagent:
		return offer[i]
	}
	return s.assigned.Site.Watch(offer[i])
}

// refusal returns a tool that only says why the named one can't be used.
func (s *session) refusal(name string) tools.Tool {
	why := s.routed.Refuse(name)
	result := tools.Failf("%s", why)
	switch {
	case why != "":
	case !slices.Contains(toolname.All(), name):
		result = tools.Failf("there is no tool %q; use one of those offered", name)
	case !s.profile.Rights.Allows(name):
		why = name + " is not among this agent's tools (--tools, --no-tools, or the tools of its task or agent file)"
	case name == toolname.Subagent:
		why = "subagent: children may go no deeper (limits.depth); do the work yourself"
	case s.profile.Rights.ReadOnly():
		why = name + " is refused: this agent is read-only (--read-only, or readOnly in its task or agent file)"
	default:
		why = name + " is not available to this agent"
	}
	result.Text, result.Refusal = cmp.Or(why, result.Text), why
	refuse := func(context.Context, json.RawMessage) tools.Result { return result }
	return tools.Tool{Name: name, ReadOnly: true, Run: refuse}
}
