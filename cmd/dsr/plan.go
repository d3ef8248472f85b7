package main

import (
	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/orchestrator"
)

func newPlanCommand(app *cli.App) *cobra.Command {
	var opts runOptions
	var file string
	cmd := &cobra.Command{
		Use:   "plan GOAL...",
		Short: "Have a read-only agent split a goal into a task file",
		Long: `Have a read-only agent look at the project and split a goal into tasks. The task
file goes to stdout, and is sure to load. Its checks are tried as dsr check would.
Read it before you run it.`,
		Example: `  dsr plan "move every handler to the new router" > tasks.yaml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			goal, err := app.ReadTask(args, file)
			if err != nil {
				return err
			}
			runner, err := app.Runner(&opts.runner)
			if err != nil {
				return err
			}
			task, err := opts.task.Task(runner, goal)
			if err != nil {
				return err
			}
			task.ReadOnly, task.Splits, opts.plan.Workspace = true, true, orchestrator.Shared
			task.Expect, task.Setup, task.Verify = orchestrator.ExpectAnswer, "", ""
			return opts.answer(cmd.Context(), app, runner, "plan", task)
		},
	}
	cmd.Flags().StringVar(&file, "file", "", "read the goal from `FILE`")
	opts.runner.AddFlags(cmd)
	opts.task.AddRouteFlags(cmd)
	opts.plan.AddBudgetFlag(cmd)
	opts.output.AddFlags(cmd)
	return cmd
}
