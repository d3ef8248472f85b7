package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/report"
	"dsr/internal/run"
	"dsr/orchestrator"
)

func newMergeCommand(app *cli.App) *cobra.Command {
	var opts runOptions
	cmd := &cobra.Command{
		Use:   "merge FILE RESULT...",
		Short: "Merge the branches of a task file's shards into one, under its checks",
		Long: `Put the commits of every shard on one new branch, as a batch would have: the merged
tree must pass the checks of the task file. Give each shard's --json result, and fetch
its branch first. No model is asked, so a task that does not merge fails and is left out.
The result covers every task, so one that failed in its shard fails here too.`,
		Example: `  git fetch origin "refs/heads/dsr/*:refs/remotes/origin/dsr/*"
  dsr merge tasks.yaml shard-*.json`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			shards, err := report.ReadFiles(args[1:]...)
			err = cmp.Or(err, opts.output.Check())
			if err != nil {
				return err
			}
			runner, err := app.Runner(&opts.runner)
			if err != nil {
				return err
			}
			tasks, err := opts.task.Tasks(app, runner, args[0])
			if err != nil {
				return err
			}
			return opts.merge(cmd.Context(), app, runner, tasks, shards)
		},
	}
	opts.plan.Workspace = orchestrator.Worktree
	opts.plan.AddApplyFlag(cmd)
	opts.runner.AddCommandFlags(cmd)
	opts.task.AddCheckFlags(cmd)
	opts.output.AddFlags(cmd)
	return cmd
}

func (o *runOptions) merge(
	ctx context.Context,
	app *cli.App,
	runner *run.Runner,
	tasks []orchestrator.Task,
	shards []report.File,
) error {
	whole, err := report.Combine(shards)
	if err == nil {
		err = checkSameTasks(tasks, whole.Tasks)
	}
	if err != nil {
		return err
	}
	request := o.request("merge")
	request.Info.Adopted = true
	request.Adoption, err = adoptShards(ctx, runner, tasks, shards)
	if err != nil {
		return err
	}
	request.Adoption.Verdicts = verdictsOf(whole.Tasks)
	leftOut := slices.DeleteFunc(whole.Tasks, func(task *report.Task) bool { return task.Status == orchestrator.Passed })
	for _, task := range leftOut {
		why := orchestrator.Failf(task.Cause, "in its shard: %s", cmp.Or(task.Message(), "it has not ended"))
		why.Output = task.ErrorOutput
		request.Adoption.LeftOut = append(request.Adoption.LeftOut,
			orchestrator.Event{Kind: orchestrator.KindDone, Task: task.ID, Status: task.Status, Failure: why})
	}
	for i := range tasks {
		tasks[i].Candidates = 0 // Their shards have chosen.
	}
	// A task that passed without a change stays, for its check.
	return o.run(ctx, app, runner, o.plan.Plan(without(tasks, leftOut)...), request)
}

func verdictsOf(results []*report.Task) map[string]orchestrator.Outcome {
	verdicts := map[string]orchestrator.Outcome{}
	for _, task := range results {
		verdicts[task.ID] = orchestrator.Outcome{Verified: task.Verified, Findings: orchestrator.Findings{
			Evidence: task.Evidence, Unchanged: task.Unchanged, Review: task.Review, Unverified: task.Unverified,
		}}
	}
	return verdicts
}

func without(tasks []orchestrator.Task, leftOut []*report.Task) (rest []orchestrator.Task) {
	gone := map[string]bool{}
	for _, task := range leftOut {
		gone[task.ID] = true
	}
	for _, task := range tasks {
		if !gone[task.ID] {
			// A follow-up can fail a task that others have already built on.
			task.Needs = slices.DeleteFunc(slices.Clone(task.Needs), func(id string) bool { return gone[id] })
			rest = append(rest, task)
		}
	}
	return rest
}

// checkSameTasks fails unless the results are those of the tasks, in order.
func checkSameTasks(tasks []orchestrator.Task, results []*report.Task) error {
	if !slices.EqualFunc(
		tasks,
		results,
		func(task orchestrator.Task, result *report.Task) bool { return task.ID == result.ID },
	) {
		return fault.Errorf("the shards ran other tasks than the %d in this file", len(tasks)).
			WithHint("give the task file that they ran")
	}
	for i, task := range tasks {
		if results[i].Verified && task.Verify == "" {
			return fault.Errorf("task %q had a check in its shard, and has none here", task.ID).
				WithHint("give dsr merge the shards' --verify and --setup")
		}
	}
	return nil
}

// adoptShards returns each task's commits. It has tasks need those that they may build on.
func adoptShards(
	ctx context.Context,
	runner *run.Runner,
	tasks []orchestrator.Task,
	shards []report.File,
) (*run.Adoption, error) {
	var branches []run.Branch
	for _, shard := range shards {
		if shard.Branch != "" {
			branches = append(branches, run.Branch{Name: shard.Branch, From: shard.Commit})
		} else if shard.Tip != "" && shard.Tip != shard.Base {
			return nil, fault.Errorf("%s has changes but no branch", shard.Name).
				WithHint("run shards in worktrees, from a checkout with no uncommitted work")
		}
	}
	adoption, err := runner.Adopt(ctx, tasks, branches)
	if err != nil {
		return nil, err
	}
	for _, shard := range shards {
		if !holdsTip(adoption.Commits, shard.Result) {
			return nil, fault.Errorf("%s lacks some of the work in %s", shard.Branch, shard.Name).WithHint("fetch it again")
		}
	}
	return adoption, nil
}

// holdsTip reports whether commits reach as far as a shard got, which a resume may
// have moved. With uncommitted work its branch holds copies, and there is no telling.
func holdsTip(commits map[string][]git.Entry, shard *report.Result) bool {
	return shard.Branch == "" || shard.Base != shard.Commit ||
		slices.ContainsFunc(shard.Tasks, func(task *report.Task) bool {
			return slices.ContainsFunc(commits[task.ID], func(entry git.Entry) bool { return entry.Commit == shard.Tip })
		})
}
