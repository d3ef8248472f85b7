package task

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"dsr/internal/fault"
	"dsr/internal/taskfile"
	"dsr/internal/text"
	"dsr/internal/toolname"
	"dsr/orchestrator"
	"dsr/prompts"
)

// A FailedCheck is a setup and check that fail on the untouched checkout.
type FailedCheck struct {
	Tasks   []string
	Failure *orchestrator.Failure
	// CannotRun says that it lacks a program or a right, or never ends. Others may only await the work.
	CannotRun bool
}

// planTerms tells an agent how to split a goal, and what the project's tasks get by default.
func (r *round) planTerms() string {
	defaults := r.settings.Defaults()
	var parts []string
	for _, command := range [][2]string{{"setup", defaults.Setup}, {"verify", defaults.Verify}} {
		if command[1] != "" {
			parts = append(parts, fmt.Sprintf("A task with no %q gets the project's own: %s", command[0], command[1]))
		}
	}
	return prompts.Join(r.prompt("plan"), strings.Join(parts, "\n"))
}

// fitPlan takes the answer as a task file, and tries its checks. The agent hears
// of those that can't run, unless it has had its say; after that the user does.
func (r *round) fitPlan(ctx context.Context, last bool) (misfit error) {
	file, tasks, err := r.asTaskFile(unfence(r.outcome.Answer))
	if err != nil {
		return err
	}
	r.outcome.Answer = file
	failed, err := r.runner.TryChecks(ctx, r.triable(tasks))
	if err != nil {
		r.runner.Journal.Warn(r.task.ID, "the plan's checks were not tried: %v", err)
	}
	var broken []string
	for _, check := range failed {
		if check.CannotRun {
			output := r.runner.Journal.Masker.Mask(check.Failure.Output)
			broken = append(broken, prompts.Join(check.describe(), text.Clip(strings.TrimSpace(output), 2<<10)))
		}
	}
	if len(broken) > 0 && !last && !r.heardOfChecks {
		r.heardOfChecks = true
		return fault.Errorf("%s", r.prompt("plan-checks", "failures", prompts.Join(broken...)))
	}
	r.reportChecks(tasks, failed)
	return nil
}

func (c FailedCheck) describe() string {
	return fmt.Sprintf("for %s, %s", text.List(c.Tasks), fault.Text(c.Failure))
}

func (r *round) reportChecks(tasks []orchestrator.Task, failed []FailedCheck) {
	for _, check := range failed {
		if check.CannotRun {
			r.runner.Journal.Warn(r.task.ID, "a check can't run on the untouched checkout: %s", check.describe())
		} else {
			r.runner.Journal.Notify(r.task.ID, "a check fails before the work is done: %s", check.describe())
		}
	}
	var untried []string
	for _, task := range tasks {
		if task.Setup+task.Verify != "" && !r.mayTry(task) {
			untried = append(untried, task.ID)
		}
	}
	if len(untried) > 0 {
		r.runner.Journal.Warn(r.task.ID, "the checks of %s were not tried, as they would have more rights than the "+
			"agent that wrote them; read the plan, then run dsr check on it", text.List(untried))
	}
}

func (r *round) triable(tasks []orchestrator.Task) []orchestrator.Task {
	return slices.DeleteFunc(slices.Clone(tasks), func(task orchestrator.Task) bool { return !r.mayTry(task) })
}

// mayTry reports whether a planned task's commands may run before anyone has read them. Without
// --trust, they get no more than the agent had: the sandbox, and so no setup, which has the network.
func (r *round) mayTry(task orchestrator.Task) bool {
	config := r.settings.Config
	usersSetup := task.Setup == "" || task.Setup == config.Defaults.Task().Setup
	confined := config.Sandbox.Enabled && (usersSetup || config.Sandbox.AllowNetwork)
	return r.settings.Ceiling.Allows(toolname.Bash) && (confined || config.Trusted())
}

// asTaskFile returns an answer as block YAML that has the goal, with its tasks, if that loads.
func (r *round) asTaskFile(answer string) (string, []orchestrator.Task, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(answer), &document); err != nil {
		return "", nil, err
	}
	unstyle(&document)
	if len(document.Content) == 1 {
		document.Content[0] = withGoal(document.Content[0], r.task.Prompt)
	}
	file, err := yaml.Dump(&document, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false))
	if err != nil {
		return "", nil, err
	}
	tasks, err := taskfile.Load("tasks.yaml", bytes.NewReader(file), taskfile.Options{
		Dir: r.settings.Project.Dir, Base: r.settings.Defaults(),
		Check: func(task *orchestrator.Task) (string, error) { return r.settings.Settle(task, orchestrator.Task{}) },
	})
	return string(file), tasks, err
}

func unstyle(node *yaml.Node) {
	node.Style = 0
	for _, child := range node.Content {
		unstyle(child)
	}
}

// withGoal returns a task file that starts with the user's goal, in place of any that the agent wrote.
func withGoal(file *yaml.Node, goal string) *yaml.Node {
	scalar := func(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value} }
	fields := []*yaml.Node{scalar("goal"), scalar(goal)}
	switch file.Kind {
	case yaml.SequenceNode:
		fields = append(fields, scalar("tasks"), file)
	case yaml.MappingNode:
		for field := range slices.Chunk(file.Content, 2) {
			if field[0].Value != "goal" {
				fields = append(fields, field...)
			}
		}
	default:
		return file
	}
	return &yaml.Node{Kind: yaml.MappingNode, Content: fields}
}
