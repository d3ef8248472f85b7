package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/internal/report"
	"dsr/internal/text"
	"dsr/orchestrator"
)

func newDropCommand(app *cli.App) *cobra.Command {
	var opts resumeOptions
	cmd := &cobra.Command{
		Use:   "drop [RUN] --task ID",
		Short: "Reject a task for good, and rebuild the branch without it",
		Long: `Take a task and those that need it off a run's branch, and check what is left. No resume
runs them again, and no later batch reuses their work. No model is asked: a task that
conflicts or breaks without them fails, and dsr resume has it done again.`,
		Example: `  dsr drop --task auth
  dsr drop --task auth,docs`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(opts.drop) == 0 {
				return fault.Errorf("name the task to drop with --task ID").WithHint("dsr show lists the tasks")
			}
			return opts.rebuild(cmd.Context(), app, args)
		},
	}
	cmd.Flags().StringSliceVar(&opts.drop, "task", nil, "the `ID` of the task to drop")
	opts.runner.AddFlags(cmd)
	opts.plan.AddApplyFlag(cmd)
	opts.output.AddFlags(cmd)
	return cmd
}

func newRebaseCommand(app *cli.App) *cobra.Command {
	var opts resumeOptions
	cmd := &cobra.Command{
		Use:   "rebase [RUN]",
		Short: "Move a run's branch onto newer commits, and check it there",
		Long: `Put the commits of a run's branch on HEAD, or on another commit, and run the tasks' checks
there. A model is asked only for the tasks that conflict or break.`,
		Example: `  dsr rebase
  dsr rebase --onto origin/main --budget 2`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if opts.onto == "" {
				return errors.New("--onto is empty")
			}
			return opts.rebuild(cmd.Context(), app, args)
		},
	}
	cmd.Flags().StringVar(&opts.onto, "onto", "HEAD", "put the branch on `REF`")
	opts.runner.AddFlags(cmd)
	opts.task.AddLimitFlags(cmd)
	opts.plan.AddBudgetFlag(cmd)
	opts.plan.AddApplyFlag(cmd)
	opts.output.AddFlags(cmd)
	return cmd
}

// rebuild drops or rebases. Its exit code speaks of that alone, and not of tasks that had failed before.
func (o *resumeOptions) rebuild(ctx context.Context, app *cli.App, args []string) error {
	stored, err := app.FindRun(args)
	if err != nil {
		return err
	}
	err = o.resume(ctx, app, stored)
	exit, ended := errors.AsType[*cli.Exit](err)
	if err != nil && (!ended || exit.Err != nil) {
		return err
	}
	return judgeRebuild(stored, err)
}

// beforeRebuild returns a run's result from before its latest rebuild, which an earlier command may have begun.
func beforeRebuild(stored journal.Run) (*report.Result, error) {
	var before *report.Result
	fold, ended := report.New(), true
	_, err := stored.Read(0, func(e orchestrator.Event) {
		if e.Kind == orchestrator.KindRebuilt && ended {
			before, ended = fold.Final(), false
		}
		ended = ended || e.Kind == orchestrator.KindFinished
		fold.Apply(e)
	})
	return before, err
}

// judgeRebuild returns the error of a command that rebuilt a run, and that ended with runErr.
func judgeRebuild(stored journal.Run, runErr error) error {
	before, err := beforeRebuild(stored)
	if err != nil {
		return errors.Join(err, runErr)
	}
	after, err := report.Load(stored)
	if err != nil || after.Cause != "" {
		return errors.Join(err, runErr)
	}
	var unverified []string
	for i, now := range after.Tasks {
		switch was := before.Tasks[i]; {
		case was.Status != orchestrator.Passed || now.Cause == orchestrator.CauseDropped:
		case now.Status != orchestrator.Passed:
			return runErr
		case was.Verified && !now.Verified:
			unverified = append(unverified, now.ID)
		}
	}
	if len(unverified) > 0 {
		err := fmt.Errorf("%s is rebuilt, but these tasks are no longer verified: %s", after.Branch, text.List(unverified))
		return &cli.Exit{Code: orchestrator.ExitFailed, Err: err}
	}
	return nil
}
