package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/internal/run"
	"dsr/orchestrator"
)

const configFlag = "--config="

type resumeOptions struct {
	runOptions
	followUp   run.FollowUp
	taskBudget float64
	// drop and onto are those of dsr drop and dsr rebase.
	drop []string
	onto string
}

func newResumeCommand(app *cli.App) *cobra.Command {
	var opts resumeOptions
	cmd := &cobra.Command{
		Use:   "resume [RUN]",
		Short: "Go on with an interrupted run, or send a finished task a follow-up",
		Long: `Go on with a run from each agent's last recorded step; by default the latest run in
this folder. If the run ended by itself, its failed tasks are tried again. It keeps
the flags that it was started with, apart from --trust and those of output.
Each task keeps its check, setup, agent and schema; to change one, start a new run.`,
		Example: `  dsr resume
  dsr resume --budget 10
  dsr resume --task auth --message "also cover the expired token"`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.followUp.Message = strings.TrimSpace(opts.followUp.Message)
			switch {
			case opts.followUp.Message != "":
			case cmd.Flags().Changed("message"):
				return errors.New("--message is empty")
			case opts.followUp.Task != "":
				return fault.Errorf("--task goes with --message").
					WithHint(`add --message "..." for a follow-up, or leave out --task to go on with every task`)
			}
			stored, err := app.FindRun(args)
			if err != nil {
				return err
			}
			return opts.resume(cmd.Context(), app, stored)
		},
	}
	cmd.Flags().StringVar(&opts.followUp.Message, "message", "",
		"continue a finished task's conversation with `TEXT`")
	cmd.Flags().StringVar(&opts.followUp.Task, "task", "", "the `ID` of the task that --message is for")
	cmd.Flags().Var(cli.DollarsValue(&opts.taskBudget), "task-budget", "raise each task's own budget to `USD`")
	opts.runner.AddFlags(cmd)
	opts.task.AddLimitFlags(cmd)
	opts.plan.AddBudgetFlag(cmd)
	opts.plan.AddApplyFlag(cmd)
	opts.output.AddFlags(cmd)
	return cmd
}

func (o *resumeOptions) resume(ctx context.Context, app *cli.App, stored journal.Run) error {
	runner, info, err := o.restore(app, stored)
	if err != nil {
		return err
	}
	if info.Adopted && o.drop == nil && o.onto == "" {
		return fault.Errorf("run %s only merged branches", stored.ID).WithHint("run dsr merge again")
	}
	how := run.Resumption{Info: info, Mode: o.task.Limits.Mode, Amend: o.amend, Drop: o.drop, Onto: o.onto}
	if o.followUp.Message != "" {
		how.FollowUps = []run.FollowUp{o.followUp}
	}
	view := o.output.Open(app)
	if err := runner.Resume(ctx, stored, how, view); err != nil {
		view.Abandon()
		return err
	}
	return view.Close(stored)
}

// restore returns a runner in a run's folder with the run's flags, and the run's settings from now on.
func (o *resumeOptions) restore(app *cli.App, stored journal.Run) (*run.Runner, orchestrator.RunInfo, error) {
	info, err := stored.Info()
	if err != nil {
		return nil, info, err
	}
	err = cmp.Or(o.output.Check(), o.runner.Inherit(info.Flags), inheritConfig(app, stored, info), o.moveTo(app, info.Dir))
	if err != nil {
		return nil, info, err
	}
	info.Budget, info.Apply, info.Flags = o.plan.Budget, o.plan.Apply, o.runner.Given()
	runner, err := app.Runner(&o.runner)
	return runner, info, err
}

// amend gives a task the limits that were named for this resume.
func (o *resumeOptions) amend(task *orchestrator.Task) {
	limits := o.task.Limits
	task.Timeout = cmp.Or(limits.Timeout, task.Timeout)
	task.MaxTurns = cmp.Or(limits.MaxTurns, task.MaxTurns)
	if task.Budget > 0 {
		task.Budget = max(task.Budget, o.taskBudget)
	}
	if o.followUp.Message == "" {
		task.Mode = cmp.Or(limits.Mode, task.Mode)
	}
}

// inheritConfig keeps the run's --config, unless an agent may have rewritten it.
func inheritConfig(app *cli.App, run journal.Run, info orchestrator.RunInfo) error {
	for _, flag := range info.Flags {
		path, ok := strings.CutPrefix(flag, configFlag)
		if !ok || app.ConfigFile != "" {
			continue
		}
		if digest, err := fileDigest(path); err != nil || digest != info.ConfigDigest {
			return fault.Errorf("%s has changed since run %s began", path, run.ID).
				WithHint("to go on with it as it is now, give --config again")
		}
		app.ConfigFile = path
	}
	return nil
}

// moveTo changes to the run's folder. Paths that were typed keep their meaning.
func (o *resumeOptions) moveTo(app *cli.App, dir string) (err error) {
	app.StateFlag = app.StateDir()
	for _, path := range []*string{&app.ConfigFile, &o.output.JUnit, &o.output.HTML} {
		if *path != "" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	if err := cmp.Or(err, os.Chdir(dir)); err != nil {
		return fault.Errorf("can't work in the run's folder: %w", err).
			WithHint("to go on in another clone, use dsr export and dsr import")
	}
	return nil
}

func fileDigest(path string) (string, error) {
	data, err := os.ReadFile(path)
	return fmt.Sprintf("%x", sha256.Sum256(data)), err
}
