package profile

import (
	"errors"
	"fmt"
	"strings"

	"dsr/internal/text"
	"dsr/orchestrator"
	"dsr/scoring"
)

// Delegation is the input of the subagent tool.
type Delegation struct {
	Tasks []Delegated `json:"tasks"`
}

// Delegated is a task for a subagent.
type Delegated struct {
	Prompt string       `json:"prompt"`
	Mode   ModeArgument `json:"mode,omitempty" jsonschema:"spec (fix), react (build) or weak"`
	Tier   string       `json:"tier,omitempty" jsonschema:"easy, medium or hard; default: scored"`
	Agent  string       `json:"agent,omitempty"`
}

// ModeArgument is a mode as a model gives it: a string or a number.
type ModeArgument string

// UnmarshalJSON takes either form.
func (a *ModeArgument) UnmarshalJSON(data []byte) error {
	if string(data) != "null" {
		*a = ModeArgument(strings.Trim(string(data), `"`))
	}
	return nil
}

// Delegate turns the input of the subagent tool into settled tasks without ids.
// Each starts as base, and is settled with defaults.
func (s Settings) Delegate(in Delegation, base, defaults orchestrator.Task) ([]orchestrator.Task, error) {
	if len(in.Tasks) == 0 {
		return nil, errors.New("tasks is empty")
	}
	tasks := make([]orchestrator.Task, len(in.Tasks))
	for i, delegated := range in.Tasks {
		task, err := delegated.over(base)
		if err == nil {
			_, err = s.Settle(&task, defaults)
		}
		if err != nil {
			return nil, fmt.Errorf("task %d: %w", i+1, err)
		}
		tasks[i] = task
	}
	return tasks, nil
}

func (d Delegated) over(task orchestrator.Task) (orchestrator.Task, error) {
	task.Prompt, task.Agent = d.Prompt, d.Agent
	if strings.TrimSpace(d.Prompt) == "" {
		return task, errors.New("the prompt is empty")
	}
	err := task.Tier.UnmarshalText([]byte(d.Tier))
	if err == nil && d.Mode != "" {
		task.Mode, err = scoring.ParseMode(string(d.Mode))
	}
	return task, err
}

// describeSubagent describes the subagent tool, and names the agents that it can use.
func (p *Project) describeSubagent() string {
	const described = 12 // with more agents than this, names alone keep requests small
	var b strings.Builder
	b.WriteString("Run independent tasks at once, each by a fresh agent that shares your files " +
		"but sees only its prompt. Returns their answers in order. Agents:")
	all := p.agents.All()
	for _, file := range all {
		b.WriteString(" " + file.Name)
		if len(all) <= described {
			b.WriteString(" (" + text.Line(file.Description, 100) + ")")
		}
	}
	return b.String()
}
