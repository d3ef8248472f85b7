package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"dsr/internal/agent"
	"dsr/internal/catalog"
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
	hooks.ReadWhole, hooks.Allows = s.routed.ReadWhole, rights.Allows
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
		return !toolname.IsConclusion(tool.Name) && (!s.allows(tool.Name) || slices.Contains(disabled, tool.Name))
	})
	if !rights.NoTools() {
		allowed = append(allowed, agent.GiveUpTool())
	}
	return allowed
}

// allows reports whether the agent's rights cover a tool. A patch needs one of two, and then checks each part.
func (s *session) allows(name string) bool {
	rights := s.profile.Rights
	if name == toolname.ApplyPatch {
		return rights.Allows(toolname.Edit) || rights.Allows(toolname.Write)
	}
	return rights.Allows(name)
}

// editor returns the one of the two tools for changing part of a file that the model is offered. Both run.
func (s *session) editor() string {
	provider := s.profile.Settings.Config.Providers[s.assigned.Rung.Routes[0].Provider]
	prefersPatch := tools.PrefersPatch(s.model()) || provider.Type == catalog.Codex
	if prefersPatch && s.profile.Rights.Allows(toolname.Edit) {
		return toolname.ApplyPatch
	}
	return toolname.Edit
}

// Offer implements [agent.Toolbox]. A mode limits the first request to a few
// tools, unless the agent's tools are already restricted.
func (s *session) Offer(ctx context.Context, first bool) []tools.Tool {
	few := prompts.FirstTools(s.agent.Conversation.Mode)
	if !first || few == nil || s.profile.Rights.Restricted() {
		editor := s.editor()
		offer := slices.DeleteFunc(slices.Clone(s.builtin), func(tool tools.Tool) bool {
			return (tool.Name == toolname.Edit || tool.Name == toolname.ApplyPatch) && tool.Name != editor
		})
		return append(offer, s.routed.Tools(ctx)...)
	}
	offer := make([]tools.Tool, len(few))
	for i, name := range few {
		if name == toolname.Edit {
			name = s.editor()
		}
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
		return s.refusal(ctx, name)
	case offer[i].ReadOnly || s.profile.Rights.ReadOnly() || name == toolname.Subagent:
		return offer[i]
	}
	return s.assigned.Site.Watch(offer[i])
}

// refusal returns a tool that only says why the named one can't be used.
func (s *session) refusal(ctx context.Context, name string) tools.Tool {
	why := s.routed.Refuse(name)
	result := tools.Failf("%s", why)
	switch {
	case why != "":
	case !slices.Contains(toolname.All(), name) && name != toolname.ApplyPatch:
		var names []string
		for _, tool := range s.Offer(ctx, false) {
			names = append(names, tool.Name)
		}
		result = tools.Failf("there is no tool %q; the tools are: %s", name, cmp.Or(strings.Join(names, ", "), "none"))
	case !s.allows(name):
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
	return tools.Tool{Name: name, ReadOnly: true, Unknown: why == "", Run: refuse}
}
