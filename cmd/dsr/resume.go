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
	"dsr/internal/engine"
	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/orchestrator"
)

const configFlag = "--config="

type resumeOptions struct {
	runOptions
	followUp engine.FollowUp
}

func newResumeCommand(app *cli.App) *cobra.Command {
	var opts resumeOptions
	cmd := &cobra.Command{
		Use:   "resume [RUN]",
		Short: "Go on with an interrupted run, or send a finished task a follow-up",
		Long: `Go on with a run from each agent's last recorded step; by default the latest run in
this folder. If the run ended by itself, its failed tasks are tried again. It keeps
the flags that it was started with, apart from --trust, --apply and those of output.
Each task keeps its check, setup, agent and schema; to change one, start a new run.`,
		Example: `  dsr resume
  dsr resume --budget 10
  dsr resume --task auth --message "also cover the expired token"`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch opts.followUp.Message = strings.TrimSpace(opts.followUp.Message); {
			case opts.followUp.Message != "":
			case cmd.Flags().Changed("message"):
				return errors.New("--message is empty")
			case opts.followUp.Task != "":
				return errors.New("--task goes with --message")
			}
			run, err := app.FindRun(args)
			if err != nil {
				return err
			}
			return opts.resume(cmd.Context(), app, run)
		},
	}
	cmd.Flags().StringVar(&opts.followUp.Message, "message", "", "continue a finished task's conversation with `TEXT`")
	cmd.Flags().StringVar(&opts.followUp.Task, "task", "", "the `ID` of the task that --message is for")
	opts.engine.AddFlags(cmd)
	opts.task.AddLimitFlags(cmd)
	opts.plan.AddBudgetFlag(cmd)
	opts.plan.AddApplyFlag(cmd)
	opts.output.AddFlags(cmd)
	return cmd
}

func (o *resumeOptions) resume(ctx context.Context, app *cli.App, run journal.Run) error {
	info, err := run.Info()
	if err != nil {
		return err
	}
	if info.Command == "merge" {
		return fault.Errorf("run %s only merged branches", run.ID).WithHint("run dsr merge again")
	}
	if err := cmp.Or(o.output.Check(), o.engine.Inherit(info.Flags), inheritConfig(app, run, info), o.moveTo(app, info.Dir)); err != nil {
		return err
	}
	limits := o.task.Limits
	amend := func(task *orchestrator.Task) {
		task.Timeout, task.MaxTurns = cmp.Or(limits.Timeout, task.Timeout), cmp.Or(limits.MaxTurns, task.MaxTurns)
		if o.followUp.Message == "" {
			task.Mode = cmp.Or(limits.Mode, task.Mode)
		}
	}
	info.Budget, info.Flags, o.followUp.Mode = o.plan.Budget, o.engine.Given(), limits.Mode
	return withEngine(app, &o.engine, func(e *engine.Engine) error {
		view := o.output.Open(app)
		if err := e.Resume(ctx, run, engine.Request{Info: info, Apply: o.plan.Apply}, o.followUp, amend, view); err != nil {
			view.Abandon()
			return err
		}
		return view.Close(run)
	})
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
			WithHint("in another clone, use dsr batch FILE --resume")
	}
	return nil
}

func fileDigest(path string) (string, error) {
	data, err := os.ReadFile(path)
	return fmt.Sprintf("%x", sha256.Sum256(data)), err
}
