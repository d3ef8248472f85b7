package engine

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"dsr/internal/agent"
	"dsr/internal/fault"
	"dsr/internal/text"
	"dsr/internal/tools"
	"dsr/orchestrator"
	"dsr/scoring"
	"dsr/tiers"
)

// Delegation is the input of the subagent tool.
type Delegation struct {
	Tasks []Delegated `json:"tasks"`
}

// Delegated is a task for a subagent.
type Delegated struct {
	Prompt string       `json:"prompt"`
	Mode   modeArgument `json:"mode,omitempty" jsonschema:"spec (fix), react (build) or weak"`
	Tier   string       `json:"tier,omitempty" jsonschema:"easy, medium or hard; default: scored"`
	Agent  string       `json:"agent,omitempty"`
}

// Delegate turns the input of the subagent tool into settled tasks without ids.
func (e *Engine) Delegate(in Delegation, defaults orchestrator.Task) ([]orchestrator.Task, error) {
	if len(in.Tasks) == 0 {
		return nil, fmt.Errorf("tasks is empty")
	}
	tasks := make([]orchestrator.Task, len(in.Tasks))
	for i, d := range in.Tasks {
		task := &tasks[i]
		task.Prompt, task.Agent = d.Prompt, d.Agent
		err := task.Tier.UnmarshalText([]byte(d.Tier))
		if err == nil && d.Mode != "" {
			task.Mode, err = scoring.ParseMode(string(d.Mode))
		}
		if err == nil {
			_, err = e.Settle(task, defaults)
		}
		if strings.TrimSpace(d.Prompt) == "" {
			err = fmt.Errorf("the prompt is empty")
		}
		if err != nil {
			return nil, fmt.Errorf("task %d: %w", i+1, err)
		}
	}
	return tasks, nil
}

// SubagentDescription describes the subagent tool, and names the agents that it can use.
func (e *Engine) SubagentDescription() string {
	const described = 12 // with more agents than this, names alone keep requests small
	var b strings.Builder
	b.WriteString("Run independent tasks at once, each by a fresh agent that shares your files but sees only its prompt. Returns their answers in order. Agents:")
	all := e.agents.All()
	for _, file := range all {
		b.WriteString(" " + file.Name)
		if len(all) <= described {
			b.WriteString(" (" + text.Line(file.Description, 100) + ")")
		}
	}
	return b.String()
}

func (m *member) depth() int { return strings.Count(m.task.ID, "/") }

func (m *member) subagentTool() tools.Tool {
	return tools.New(agent.Subagent, m.job.subagentDescription(), m.delegate)
}

// delegate runs children and waits for them all.
func (m *member) delegate(ctx context.Context, in Delegation) tools.Result {
	defaults := orchestrator.Task{MaxTurns: m.job.task.MaxTurns}
	if m.task.Mode == scoring.None { // modes were turned off
		defaults.Mode = scoring.None
	}
	tasks, err := m.job.Delegate(in, defaults)
	if err != nil {
		return tools.Failf("subagent: %s", fault.Text(err))
	}
	table := m.job.settings.Table().Under(m.Routes[0])
	if refusal := m.enrol(tasks, agent.CallID(ctx), table); refusal != "" {
		return tools.Result{Text: refusal, Failed: true, Refusal: refusal}
	}
	outcomes := make([]orchestrator.Outcome, len(tasks))
	var children errgroup.Group
	for i, task := range tasks {
		children.Go(func() error {
			outcomes[i] = m.runChild(ctx, task, table)
			return stopsParent(outcomes[i].Failure)
		})
	}
	if err := children.Wait(); err != nil {
		return tools.Result{Err: err}
	}
	return gather(outcomes)
}

// enrol gives children their ids, and routes those that are new: a call that is
// run again after an interruption takes up the same ones. It says why it can't.
func (m *member) enrol(tasks []orchestrator.Task, call string, table tiers.Table) (refusal string) {
	j := m.job
	j.enrolling.Lock()
	defer j.enrolling.Unlock()
	j.mu.Lock()
	known, started, left := m.past.byCall[call], m.past.children, j.settings.Limits.Children-j.past.descendants
	j.mu.Unlock()
	if len(tasks)-len(known) > left {
		return fmt.Sprintf("subagent: this task may start %d more children, not %d (limits.children); do the rest yourself", max(left, 0), len(tasks))
	}
	for i := range tasks {
		if i < len(known) {
			tasks[i].ID = known[i]
			continue
		}
		started++
		tasks[i].ID = fmt.Sprintf("%s/%d", m.task.ID, started)
		routed := j.settings.route(tasks[i], tasks[i].Prompt, table)
		routed.Text, routed.CallID, routed.Ladder = tasks[i].Prompt, call, routed.Ladder[:1]
		j.classified(routed, tasks[i].ID, tasks[i].Prompt)
	}
	return ""
}

func (m *member) runChild(ctx context.Context, task orchestrator.Task, table tiers.Table) orchestrator.Outcome {
	j := m.job
	past := j.memory(task.ID)
	outcome := past.outcome
	if outcome.Rungs == 0 || suspended(outcome.Failure) {
		child, err := j.hire(task, m.rights, table.Rung(past.routed.Tier, task.Pin), past.conversation == nil)
		outcome = orchestrator.Outcome{Rungs: 1}
		if err == nil {
			outcome.Answer, err = child.answer(ctx)
			outcome.Files = j.site.writtenBy(task.ID)
		}
		outcome.Failure = orchestrator.AsFailure(err)
		j.Record(orchestrator.Event{Kind: orchestrator.KindOutcome, Task: task.ID, Outcome: &outcome})
	}
	done := orchestrator.Event{Kind: orchestrator.KindDone, Task: task.ID, Status: orchestrator.Passed, Failure: outcome.Failure}
	if outcome.Failure != nil {
		done.Status = outcome.Failure.Cause.Status()
	}
	j.Record(done)
	return outcome
}

func (m *member) answer(ctx context.Context) (string, error) {
	if !m.past.opened() {
		message, err := m.fromUser(m.task.Prompt)
		if err != nil {
			return "", err
		}
		m.Tell(message)
	}
	return m.Run(ctx)
}

// stopsParent returns a child's failure if it is the whole task's, which a
// resumed run then takes up together with the child.
func stopsParent(failure *orchestrator.Failure) error {
	if suspended(failure) && failure.Cause != orchestrator.CauseRoute && failure.Cause != orchestrator.CauseInternal {
		return failure
	}
	return nil
}

func gather(outcomes []orchestrator.Outcome) (result tools.Result) {
	parts := make([]string, len(outcomes))
	for i, outcome := range outcomes {
		if outcome.Failure != nil {
			parts[i], result.Failed = fmt.Sprintf("## Task %d FAILED\n%s", i+1, outcome.Failure.Message), true
		} else {
			parts[i] = fmt.Sprintf("## Task %d\n%s", i+1, text.Clip(outcome.Answer, min(2*answerLimit, answersLimit/len(parts))))
		}
	}
	result.Text = strings.Join(parts, "\n\n")
	return result
}
