// Package profile decides how an agent starts: its route, mode, system prompt and rights.
//
// Start with [Settings]. [Settings.Settle] completes a task, [Settings.Classify] routes it, and
// [Settings.Profile] describes the agent that works on it. Nothing here sends a request.
package profile

import (
	"cmp"

	"dsr/internal/agentfile"
	"dsr/internal/config"
	"dsr/orchestrator"
	"dsr/prompts"
	"dsr/scoring"
)

// Settings are what a task starts under. An edit of the config changes them for later tasks only.
type Settings struct {
	Config  *config.Loaded
	Scorer  *scoring.Scorer
	Project *Project
	// Ceiling is the most that the user lets any agent do.
	Ceiling Rights
}

// Profile describes one agent: a task's own, or a child at any depth.
type Profile struct {
	Settings Settings
	Task     orchestrator.Task
	Rights   Rights
	// Notes are what the user should hear about the agent's file.
	Notes []string

	persona    string
	classified scoring.Mode
}

// Profile returns the agent for a settled task whose text was classified as a mode.
// It has no more rights than ceiling.
func (s Settings) Profile(task orchestrator.Task, classified scoring.Mode, ceiling Rights) (Profile, error) {
	file, err := s.Project.agentFile(task.Agent)
	p := Profile{Settings: s, Task: task, persona: cmp.Or(task.System, file.Persona), classified: classified}
	p.Rights = rightsOf(task, file, ceiling)
	for _, note := range file.Notes {
		p.Notes = append(p.Notes, "agent "+file.Name+": "+note)
	}
	return p, err
}

func rightsOf(task orchestrator.Task, file agentfile.Agent, ceiling Rights) Rights {
	return ceiling.Narrow(task.Tools, nil, task.ReadOnly).Narrow(file.Tools, file.Disallowed, file.ReadOnly)
}

// Mode returns the mode in force on a model. One that was named applies on any
// model, and the classified one only on the models that the config lists.
func (p Profile) Mode(named scoring.Mode, model string) scoring.Mode {
	switch {
	case named != "" && named != scoring.Auto:
		return named
	case p.Settings.Config.GetsMode(model):
		return p.classified
	}
	return scoring.None
}

// Describe returns what the agent's system prompt is made from.
func (p Profile) Describe(mode scoring.Mode, model string) prompts.Agent {
	agent := p.Settings.Project.instructions
	agent.Mode, agent.Persona, agent.Model = mode, p.persona, model
	agent.Environment = p.Settings.environment()
	return agent
}

// System returns the agent's system prompt.
func (p Profile) System(mode scoring.Mode, model string) string {
	return p.Settings.Project.Prompts.System(p.Describe(mode, model))
}
