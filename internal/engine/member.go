package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"dsr/internal/agent"
	"dsr/internal/toolrouter"
	"dsr/internal/tools"
	"dsr/orchestrator"
	"dsr/prompts"
	"dsr/scoring"
	"dsr/tiers"
)

// member is one agent of a job: the task's own, or a child at any depth. It is
// that agent's [agent.Toolbox].
type member struct {
	*agent.Agent
	job     *job
	task    orchestrator.Task
	past    *memory
	persona string
	rights  rights
	session *toolrouter.Session
	builtin []tools.Tool // those that it may use
}

// hire returns the agent for a settled task, with no more rights than ceiling.
// With fresh it opens a conversation; otherwise it goes on with the last.
func (j *job) hire(task orchestrator.Task, ceiling rights, rung tiers.Rung, fresh bool) (*member, error) {
	file, err := j.agentFile(task.Agent)
	if err != nil {
		return nil, err
	}
	for _, note := range file.Notes {
		j.warnOnce(fmt.Sprintf("agent %s: %s", file.Name, note))
	}
	m := &member{
		job: j, task: task, past: j.memory(task.ID), persona: cmp.Or(task.System, file.Persona),
		rights: ceiling.narrow(task.Tools, nil, task.ReadOnly).narrow(file.Tools, file.Disallowed, file.ReadOnly),
	}
	m.Agent = &agent.Agent{
		Model: j.asker, Routes: rung.Routes, Prompts: j.prompts, Tools: m, Budgets: j.budgets, Slots: j.slots,
		MaxTurns: cmp.Or(task.MaxTurns, j.settings.Limits.MaxTurns),
		Emit: func(e orchestrator.Event) {
			e.Task = task.ID
			j.Record(e)
		},
	}
	if fresh {
		mode := m.startingMode()
		m.warnIfMixed(mode)
		m.Emit(orchestrator.Event{Kind: orchestrator.KindAttempt, Tier: rung.Tier, Route: rung.Routes[0], Mode: mode, Text: m.system(mode)})
	}
	m.Conversation = m.past.conversation
	m.session = j.router.Session(toolrouter.SessionOptions{
		Task: task.ID, Allow: m.rights.allows, Named: m.rights.named(), ReadOnly: m.rights.readOnly, InWorktree: !j.shared,
		Changed: func(id, state string) {
			m.Emit(orchestrator.Event{Kind: orchestrator.KindToolState, Name: id, Text: state})
		},
	})
	for _, e := range m.past.toolStates {
		m.session.Restore(e.Name, e.Text)
	}
	m.equip()
	return m, nil
}

// fromUser makes one message of a user's words, any notes on them, and the
// guidance that the mode gives.
func (m *member) fromUser(words string, notes ...string) (string, error) {
	expanded, err := m.session.Expand(words)
	message := prompts.Join(expanded, prompts.Join(notes...))
	if m.Conversation.Mode == scoring.Weak {
		message = prompts.Join(message, m.Prompts.Guidance(m.past.messages, m.job.settings.scorer.Score(words).Complex))
	}
	return message, err
}

func (m *member) equip() {
	cell, wrote := m.job.site.agentCell, func(path string) { m.job.wrote(m.task.ID, path) }
	if m.rights.readOnly {
		cell = cell.ReadOnly()
	}
	for _, tool := range tools.Builtin(cell, tools.Hooks{Replacing: m.job.replacing, Wrote: wrote, ReadWhole: m.session.ReadWhole}) {
		// The sandbox is what keeps a read-only agent's shell from writing.
		harmless := tool.ReadOnly || tool.Name == "bash" && m.job.opts.Config.Sandbox.Enabled
		if harmless || !m.rights.readOnly {
			m.builtin = append(m.builtin, tool)
		}
	}
	if m.depth() < m.job.settings.Limits.Depth && m.job.settings.Limits.Children > 0 {
		m.builtin = append(m.builtin, m.subagentTool())
	}
	if m.startingMode() != scoring.None || m.Conversation.Override != "" {
		m.builtin = append(m.builtin, m.modeTools()...)
	}
	disabled := toolrouter.DisabledBuiltIns(m.job.settings.Loaded)
	m.builtin = slices.DeleteFunc(m.builtin, func(tool tools.Tool) bool {
		return !m.rights.allows(tool.Name) || slices.Contains(disabled, tool.Name)
	})
	if !slices.ContainsFunc(m.rights.only, func(list []string) bool { return len(list) == 0 }) {
		m.builtin = append(m.builtin, agent.GiveUpTool())
	}
}

// Offer implements [agent.Toolbox]. A mode anchors the first request to a few
// tools, unless the agent's tools are already restricted.
func (m *member) Offer(ctx context.Context, first bool) []tools.Tool {
	if anchor := prompts.FirstTools(m.Conversation.Mode); first && anchor != nil && !m.rights.restricted() {
		offer := make([]tools.Tool, len(anchor))
		for i, name := range anchor {
			offer[i] = m.Find(ctx, name)
		}
		return offer
	}
	return append(slices.Clip(m.builtin), m.session.Tools(ctx)...)
}

// Find implements [agent.Toolbox].
func (m *member) Find(ctx context.Context, name string) tools.Tool {
	named := func(tool tools.Tool) bool { return tool.Name == name }
	offer := m.builtin
	if !slices.ContainsFunc(offer, named) {
		offer = m.session.Tools(ctx)
	}
	i := slices.IndexFunc(offer, named)
	switch {
	case i < 0:
		return m.refusal(name)
	case offer[i].ReadOnly || m.rights.readOnly || name == agent.Subagent:
		return offer[i]
	}
	return m.job.watch(offer[i])
}

// refusal returns a tool that only says why the named one can't be used.
func (m *member) refusal(name string) tools.Tool {
	why := m.session.Refuse(name)
	result := tools.Failf("%s", why)
	switch {
	case why != "":
	case !slices.Contains(ToolNames, name):
		result = tools.Failf("there is no tool %q; use one of those offered", name)
	case !m.rights.allows(name):
		why = name + " is not among this agent's tools (--tools, --no-tools, or the tools of its task or agent file)"
	case name == agent.Subagent:
		why = "subagent: children may go no deeper (limits.depth); do the work yourself"
	case m.rights.readOnly:
		why = name + " is refused: this agent is read-only (--read-only, or readOnly in its task or agent file)"
	default:
		why = name + " is not available to this agent"
	}
	result.Text, result.Refusal = cmp.Or(why, result.Text), why
	return tools.Tool{Name: name, ReadOnly: true, Run: constant(result)}
}
