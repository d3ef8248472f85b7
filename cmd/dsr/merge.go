package main

import (
	"errors"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/engine"
	"dsr/internal/report"
	"dsr/orchestrator"
)

func newMergeCommand(app *cli.App) *cobra.Command {
	var opts runOptions
	cmd := &cobra.Command{
		Use:   "merge FILE RESULT...",
		Short: "Merge the branches of a task file's shards into one, under its checks",
		Long: `Put the commits of every shard on one new branch, as a batch would have: the merged
tree must pass the checks of the task file. Give each shard's --json result, and fetch
its branch first. No model is asked, so a task that does not merge fails and is left out.`,
		Example: `  git fetch origin "refs/heads/dsr/*:refs/remotes/origin/dsr/*"
  dsr merge tasks.yaml shard-*.json`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			branches, err := shardBranches(args[1:])
			if err != nil {
				return err
			}
			return withEngine(app, &opts.engine, func(e *engine.Engine) error {
				tasks, err := opts.task.Tasks(app, e, args[0])
				if err != nil {
					return err
				}
				plan, request := opts.plan.Plan(tasks...), opts.request("merge")
				if plan.Tasks, request.Commits, err = e.Adopt(cmd.Context(), plan.Tasks, branches); err != nil {
					return err
				}
				return opts.run(cmd.Context(), app, e, plan, request)
			})
		},
	}
	opts.plan.Workspace = orchestrator.Worktree
	opts.plan.AddApplyFlag(cmd)
	opts.engine.AddCommandFlags(cmd)
	opts.task.AddCheckFlags(cmd)
	opts.output.AddFlags(cmd)
	return cmd
}

func shardBranches(paths []string) (branches []engine.Branch, err error) {
	files, err := report.ReadFiles(paths...)
	if err != nil {
		return nil, err
	}
	if _, err := report.Combine(files); err != nil {
		return nil, err
	}
	for _, file := range files {
		switch {
		case file.Branch != "":
			branches = append(branches, engine.Branch{Name: file.Branch, From: file.Commit})
		case file.Tip != "" && file.Tip != file.Base:
			return nil, errors.New(file.Name + " has changes but no branch\nhint: run shards in worktrees, from a checkout with no uncommitted work")
		}
	}
	return branches, nil
}
