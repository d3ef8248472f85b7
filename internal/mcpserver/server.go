// Package mcpserver serves dsr to other agents over MCP. Each call that does
// work is a run like any other, with its journal and its report.
package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dsr/internal/fault"
	"dsr/internal/profile"
	"dsr/internal/run"
	"dsr/internal/taskfile"
	"dsr/internal/toolname"
	"dsr/internal/tools"
	"dsr/orchestrator"
)

// Options hold the rights of a server. No caller gets more.
type Options struct {
	Version string
	Runner  *run.Runner
	// Flags are kept with each run, for dsr resume.
	Flags []string
	// Limits holds the defaults for every task.
	Limits orchestrator.Task
	// Budget caps, in US dollars, all calls together.
	Budget float64
	Warn   func(string)
}

type server struct {
	Options
	budget *orchestrator.Budget
	// stopping ends when the process is told to stop.
	stopping context.Context
}

// Serve answers one client until it leaves or ctx ends. Calls under way are then
// interrupted, and wound up before it returns.
func Serve(ctx context.Context, transport mcp.Transport, opts Options) error {
	s := &server{opts, orchestrator.NewBudget(opts.Budget, 0), ctx}
	m := mcp.NewServer(&mcp.Implementation{Name: "dsr", Version: opts.Version}, nil)
	add(m, "subagent", opts.Runner.Settings().Project.SubagentDescription(), opts.Runner.Options().ReadOnly, s.subagent)
	add(m, "score", "Say how hard a task is and which model would get it. Sends nothing and costs nothing.", true, s.score)
	add(
		m,
		"batch",
		"Run a dsr task file: each task in its own worktree, checked, escalated if it fails, "+
			"and merged onto a new branch. Give file or tasks.",
		false,
		s.batch,
	)
	return m.Run(ctx, transport)
}

// add registers a tool whose arguments are described and checked as those of
// dsr's own tools are.
func add[In any](
	m *mcp.Server,
	name, description string,
	readOnly bool,
	handle func(context.Context, *mcp.CallToolRequest, In) (*mcp.CallToolResult, error),
) {
	schema := tools.New[In](name, description, nil).Schema
	tool := &mcp.Tool{
		Name:        name,
		Description: description,
		InputSchema: schema,
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly},
	}
	m.AddTool(tool, func(ctx context.Context, call *mcp.CallToolRequest) (result *mcp.CallToolResult, _ error) {
		failed := tools.New(name, description, func(ctx context.Context, in In) tools.Result {
			var err error
			result, err = handle(ctx, call, in)
			if err != nil {
				return tools.Failf("%s: %s", name, fault.Text(err))
			}
			return tools.Result{}
		}).Run(ctx, call.Params.Arguments)
		if failed.Failed {
			return &mcp.CallToolResult{IsError: true, Content: content(failed.Text)}, nil
		}
		return result, nil
	})
}

func content(text string) []mcp.Content { return []mcp.Content{&mcp.TextContent{Text: text}} }

func (s *server) defaults() orchestrator.Task {
	task := s.Runner.Settings().Defaults()
	task.Timeout = s.Limits.Timeout
	return task
}

func (s *server) subagent(
	ctx context.Context, call *mcp.CallToolRequest, in profile.Delegation,
) (*mcp.CallToolResult, error) {
	if most := s.Runner.Options().Config.Limits.Children; len(in.Tasks) > most {
		return nil, fmt.Errorf("one call may start %d agents, not %d (limits.children)", most, len(in.Tasks))
	}
	tasks, err := s.Runner.Settings().Delegate(in, s.defaults(), s.Limits)
	if err != nil {
		return nil, err
	}
	for i := range tasks {
		tasks[i].ID = fmt.Sprint("task-", i+1)
	}
	request := run.Request{Info: orchestrator.RunInfo{Command: "mcp"}}
	result, err := s.run(ctx, call, orchestrator.Plan{Tasks: tasks, Workspace: orchestrator.Shared}, request)
	if err != nil {
		return nil, err
	}
	return reply(result, answers(result)), nil
}

type scoreInput struct {
	Task string `json:"task"`
}

func (s *server) score(_ context.Context, _ *mcp.CallToolRequest, in scoreInput) (*mcp.CallToolResult, error) {
	task := orchestrator.Task{ID: "main", Prompt: in.Task}
	if err := (orchestrator.Plan{Tasks: []orchestrator.Task{task}}).Validate(); err != nil {
		return nil, err
	}
	preview, err := s.Runner.Settings().Preview(task)
	if err != nil {
		return nil, err
	}
	routing := preview.Routing
	rung := routing.Ladder[0]
	out := scoreOutput{routing.Score, rung.Tier, routing.Mode, rung.Routes[0], append([]string{}, routing.Why...)}
	text := fmt.Sprintf(
		"%s (score %g), mode %s, on %s. %s",
		out.Tier,
		out.Score,
		out.Mode,
		out.Route,
		strings.Join(out.Reasons, ", "),
	)
	return &mcp.CallToolResult{Content: content(text), StructuredContent: out}, nil
}

type batchInput struct {
	File  string `json:"file,omitempty" jsonschema:"a task file in the project"`
	Tasks string `json:"tasks,omitempty" jsonschema:"a task file's YAML: a list of {id, prompt, needs, verify}"`
	Apply bool   `json:"apply,omitempty" jsonschema:"also bring the merged result into the checkout"`
}

func (s *server) batch(ctx context.Context, call *mcp.CallToolRequest, in batchInput) (*mcp.CallToolResult, error) {
	if in.Apply && s.Runner.Options().ReadOnly {
		return nil, errors.New("this server is read-only, so it applies nothing")
	}
	tasks, err := s.load(in)
	if err != nil {
		return nil, err
	}
	request := run.Request{Info: orchestrator.RunInfo{Command: "batch", Reusable: true, Apply: in.Apply}}
	result, err := s.run(ctx, call, orchestrator.Plan{Tasks: tasks, Workspace: orchestrator.Worktree}, request)
	if err != nil {
		return nil, err
	}
	return reply(result, summary(result, in.Apply)), nil
}

func (s *server) load(in batchInput) ([]orchestrator.Task, error) {
	opts := taskfile.Options{Base: s.defaults(), Check: s.admit, Mask: s.Runner.Mask}
	switch {
	case (in.File == "") == (in.Tasks == ""):
		return nil, errors.New("give one of file and tasks")
	case in.Tasks != "":
		return taskfile.Load("tasks", strings.NewReader(in.Tasks), opts)
	}
	file, err := s.Runner.Settings().Project.Open(in.File)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return taskfile.Load(in.File, file, opts)
}

// admit settles a caller's task, and refuses commands that would do what the
// server's own agents may not.
func (s *server) admit(task *orchestrator.Task) (field string, err error) {
	opts := s.Runner.Options()
	confined := opts.Config.Sandbox.Enabled
	shell := s.Runner.Settings().Ceiling.Allows(toolname.Bash) && (confined || !opts.ReadOnly)
	ownSetup := task.Setup != "" && task.Setup != opts.Config.Defaults.Task().Setup
	switch {
	case ownSetup && confined && !opts.Config.Sandbox.AllowNetwork:
		return "setup", errors.New("setup has the network, and this server was started without --allow-network")
	case ownSetup && !shell:
		return "setup", errNoShell
	case task.Verify != "" && task.VerifyFrom == orchestrator.FromTask && !shell:
		return "verify", errNoShell
	}
	return s.Runner.Settings().Settle(task, s.Limits)
}

var errNoShell = errors.New("this server was started without the bash tool, so it runs no command")
