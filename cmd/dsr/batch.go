package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/fsutil"
	"dsr/internal/journal"
	"dsr/internal/taskfile"
	"dsr/internal/yamlfile"
	"dsr/orchestrator"
)

type batchOptions struct {
	runOptions
	dryRun, reuse bool
	shard         shardFlag
	only          []string
	sample        int
}

func newBatchCommand(app *cli.App) *cobra.Command {
	var opts batchOptions
	cmd := &cobra.Command{
		Use:   "batch FILE",
		Short: "Run a task file: many tasks at once, each checked, escalated and merged",
		Long: `Run the tasks of a file (- for standard input), each in a worktree of its own.
What passes is merged, one commit a task, onto the branch dsr/RUN. The checkout is
untouched until --apply or dsr apply. Flags give defaults, which the file's fields beat.`,
		Example: `  dsr batch tasks.yaml --dry-run
  dsr batch tasks.yaml --sample 3
  dsr batch tasks.yaml --budget 5 -j 16 --junit results.xml
  dsr batch tasks.yaml --resume --state-dir "$CACHE/dsr"`,
		Args: cli.OneArg("a task file", "dsr init writes one to start from"),
		RunE: func(cmd *cobra.Command, args []string) error { return opts.batch(cmd.Context(), app, args[0]) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.dryRun, "dry-run", false, "print each task's route and send nothing")
	flags.BoolVar(&opts.reuse, "resume", false, "reuse the tasks that passed before, if their work still holds")
	flags.Var(&opts.shard, "shard", "run only part `I/N` of the tasks, with that part of --budget")
	flags.StringArrayVar(&opts.only, "only", nil, "run only these `IDS`, with commas between, and what they need")
	flags.Var(cli.CountValue(&opts.sample), "sample", "run `N` tasks spread over the file, and project the cost of all")
	opts.addFlags(cmd, orchestrator.Worktree)
	return cmd
}

func (o *batchOptions) batch(ctx context.Context, app *cli.App, file string) error {
	o.task.Only = yamlfile.SplitList(o.only...)
	if o.only != nil && len(o.task.Only) == 0 {
		return errors.New("--only names no task")
	}
	runner, err := app.Runner(&o.runner)
	if err != nil {
		return err
	}
	tasks, err := o.task.Tasks(app, runner, file)
	if err != nil {
		return err
	}
	if len(tasks) == 0 {
		fmt.Fprintln(app.Stderr, "there is nothing to do: the list of items is empty")
	}
	plan, request := o.plan.Plan(tasks...), o.request("batch")
	request.Reuse, request.Info.Reusable = o.reuse, true
	request.TaskFile = fsutil.Resolve(fsutil.Abs(file))
	if o.sample > 0 {
		plan.Tasks = taskfile.Sample(tasks, o.sample)
	}
	if o.shard.count > 0 {
		o.shard.narrow(&plan, &request.Info, app.Stderr)
	}
	if o.dryRun {
		return printRoutes(app, runner, plan, o.output.JSON)
	}
	err = o.run(ctx, app, runner, plan, request)
	if o.sample > 0 && o.sample < len(tasks) {
		projectCost(app.Stderr, journal.Store{Dir: app.StateDir()}.Run(request.Info.ID), len(tasks))
	}
	return err
}
