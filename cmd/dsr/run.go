package main

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/internal/run"
	"dsr/orchestrator"
)

// runOptions holds the flags that run, batch and resume share.
type runOptions struct {
	runner cli.RunnerFlags
	task   cli.TaskFlags
	plan   cli.PlanFlags
	output cli.Output
}

func (o *runOptions) addFlags(cmd *cobra.Command, workspace orchestrator.Workspace) {
	o.runner.AddFlags(cmd)
	o.task.AddFlags(cmd)
	o.plan.AddFlags(cmd, workspace)
	o.output.AddFlags(cmd)
}

func newRunCommand(app *cli.App) *cobra.Command {
	var opts runOptions
	var file string
	cmd := &cobra.Command{
		Use:   "run TASK...",
		Short: "Score one task, route it and carry it out",
		Long: `Score one task, route it to a model and carry it out, in place and in the sandbox.
The answer goes to stdout and progress to stderr. dsr undo takes the changes back.`,
		Example: `  dsr run "refactor auth" --verify "go test ./..."
  dsr run --read-only "where are sessions expired?"
  cat ci.log | dsr run "fix this failure" -
  git diff | dsr run - --agent reviewer --json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			prompt, err := app.ReadTask(args, file)
			if err != nil {
				return err
			}
			if !app.WarnOfUnreadInput() {
				defer app.WarnOfUnreadInput() // the program before dsr in a pipe may be slow to write
			}
			runner, err := app.Runner(&opts.runner)
			if err != nil {
				return err
			}
			task, err := opts.task.Task(runner, prompt)
			if err != nil {
				return err
			}
			// Candidates can't share the checkout, so they work apart and the winner is applied.
			if task.Candidates > 1 && !cmd.Flags().Changed("workspace") {
				opts.plan.Workspace, opts.plan.Apply = orchestrator.Worktree, true
			}
			return opts.answer(cmd.Context(), app, runner, "run", task)
		},
	}
	cmd.Flags().StringVar(&file, "file", "", "read the task, or what follows its words, from `FILE`")
	opts.addFlags(cmd, orchestrator.Shared)
	return cmd
}

func (o *runOptions) request(command string) run.Request {
	return run.Request{Info: orchestrator.RunInfo{
		ID: journal.NewID(), Command: command, Flags: o.runner.Given(), Budget: o.plan.Budget, Apply: o.plan.Apply,
	}}
}

// answer runs a plan of one task, and prints its answer.
func (o *runOptions) answer(
	ctx context.Context, app *cli.App, runner *run.Runner, command string, task orchestrator.Task,
) error {
	request := o.request(command)
	request.Info.PrintsAnswer = true
	return o.run(ctx, app, runner, o.plan.Plan(task), request)
}

// run runs a plan and reports it.
func (o *runOptions) run(
	ctx context.Context, app *cli.App, runner *run.Runner, plan orchestrator.Plan, request run.Request,
) error {
	if err := o.output.Check(); err != nil {
		return err
	}
	mayWrite := slices.ContainsFunc(plan.Tasks, func(task orchestrator.Task) bool { return !task.ReadOnly })
	if mayWrite || plan.Workspace == orchestrator.Worktree {
		if err := git.NeedGit(runner.Options().Dir); err != nil {
			return err
		}
	}
	if err := recordConfig(app, &request.Info); err != nil {
		return err
	}
	view := o.output.Open(app)
	if err := runner.Run(ctx, plan, request, view); err != nil {
		view.Abandon()
		return err
	}
	return view.Close(journal.Store{Dir: app.StateDir()}.Run(request.Info.ID))
}

// recordConfig notes --config in a run's info, for a resume to inherit.
func recordConfig(app *cli.App, info *orchestrator.RunInfo) error {
	if app.ConfigFile == "" {
		return nil
	}
	path, err := filepath.Abs(app.ConfigFile)
	if err != nil {
		return err
	}
	info.Flags = append(info.Flags, configFlag+path)
	info.ConfigDigest, err = fileDigest(path)
	return err
}
