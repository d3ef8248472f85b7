package main

import (
	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/orchestrator"
)

func newBatchCommand(app *cli.App) *cobra.Command {
	var opts runOptions
	var dryRun, reuse bool
	var shard shardFlag
	cmd := &cobra.Command{
		Use:   "batch FILE",
		Short: "Run a task file: many tasks at once, each checked, escalated and merged",
		Long: `Run the tasks of a file (- for standard input), each in a worktree of its own.
What passes is merged, one commit a task, onto the branch dsr/RUN. The checkout is
untouched until --apply or dsr apply. Flags give defaults, which the file's fields beat.`,
		Example: `  dsr batch tasks.yaml --dry-run
  dsr batch tasks.yaml --budget 5 -j 16 --junit results.xml
  dsr batch tasks.yaml --resume --state-dir "$CACHE/dsr"`,
		Args: cli.OneArg("a task file", "dsr init writes one to start from"),
		RunE: func(cmd *cobra.Command, args []string) error {
			runner, err := app.Runner(&opts.runner)
			if err != nil {
				return err
			}
			tasks, err := opts.task.Tasks(app, runner, args[0])
			if err != nil {
				return err
			}
			plan, request := opts.plan.Plan(tasks...), opts.request("batch")
			request.Reuse, request.Info.Reusable = reuse, true
			if shard.count > 0 {
				shard.narrow(&plan, &request.Info, app.Stderr)
			}
			if dryRun {
				return printRoutes(app, runner, plan, opts.output.JSON)
			}
			return opts.run(cmd.Context(), app, runner, plan, request)
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print each task's route and send nothing")
	cmd.Flags().BoolVar(&reuse, "resume", false, "reuse the tasks that passed before, if they and their inputs are unchanged")
	cmd.Flags().Var(&shard, "shard", "run only part `I/N` of the tasks, with that part of --budget")
	opts.addFlags(cmd, orchestrator.Worktree)
	return cmd
}
