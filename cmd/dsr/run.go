package main

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/engine"
	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/orchestrator"
)

// runOptions holds the flags that run, batch and resume share.
type runOptions struct {
	engine cli.EngineFlags
	task   cli.TaskFlags
	plan   cli.PlanFlags
	output cli.Output
}

func (o *runOptions) addFlags(cmd *cobra.Command, workspace orchestrator.Workspace) {
	o.engine.AddFlags(cmd)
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
  git diff | dsr run - --agent reviewer --json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			prompt, err := app.ReadTask(args, file)
			if err != nil {
				return err
			}
			return withEngine(app, &opts.engine, func(e *engine.Engine) error {
				task, err := opts.task.Task(e, prompt)
				if err != nil {
					return err
				}
				return opts.run(cmd.Context(), app, e, opts.plan.Plan(task), opts.request("run"))
			})
		},
	}
	cmd.Flags().StringVar(&file, "file", "", "read the task from `FILE`")
	opts.addFlags(cmd, orchestrator.Shared)
	return cmd
}

func withEngine(app *cli.App, flags *cli.EngineFlags, use func(*engine.Engine) error) error {
	e, err := app.Engine(flags)
	if err != nil {
		return err
	}
	defer func() {
		if err := e.Close(); err != nil {
			app.Warn(fault.Text(err))
		}
	}()
	return use(e)
}

func (o *runOptions) request(command string) engine.Request {
	info := orchestrator.RunInfo{ID: journal.NewID(), Command: command, Flags: o.engine.Given(), Budget: o.plan.Budget}
	return engine.Request{Info: info, Apply: o.plan.Apply}
}

// run runs a plan and reports it.
func (o *runOptions) run(ctx context.Context, app *cli.App, e *engine.Engine, plan orchestrator.Plan, request engine.Request) error {
	if err := o.output.Check(); err != nil {
		return err
	}
	mayWrite := !e.Options().ReadOnly && slices.ContainsFunc(plan.Tasks, func(task orchestrator.Task) bool { return !task.ReadOnly })
	if mayWrite || plan.Workspace == orchestrator.Worktree {
		if err := git.NeedGit(e.Options().Dir); err != nil {
			return err
		}
	}
	if app.ConfigFile != "" {
		path, err := filepath.Abs(app.ConfigFile)
		if err != nil {
			return err
		}
		if request.Info.ConfigDigest, err = fileDigest(path); err != nil {
			return err
		}
		request.Info.Flags = append(request.Info.Flags, configFlag+path)
	}
	view := o.output.Open(app)
	if err := e.Run(ctx, plan, request, view); err != nil {
		view.Abandon()
		return err
	}
	return view.Close(journal.Store{Dir: app.StateDir()}.Run(request.Info.ID))
}
