package main

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/fault"
	"dsr/internal/fleet"
	"dsr/internal/journal"
	"dsr/orchestrator"
)

// followOptions holds the flags that batch and attach share.
type followOptions struct {
	runner cli.RunnerFlags
	plan   cli.PlanFlags
	output cli.Output
	remote string
}

func newAttachCommand(app *cli.App) *cobra.Command {
	var opts followOptions
	cmd := &cobra.Command{
		Use:   "attach [RUN]",
		Short: "Follow a submitted run again, and bring its result here",
		Long: `Follow a run whose submitter has gone, and end as batch would have; by default the
latest run in this folder. With a run's full id it also works in another clone.`,
		Example: `  dsr-temporal attach
  dsr-temporal attach 20270104-093000-123abcd --json --apply`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := opts.output.Check(); err != nil {
				return err
			}
			return inClone(app, &opts.runner, opts.remote, func(c clone) error {
				id, err := findRun(app, args, c.runner.Options().Dir)
				if err != nil {
					return err
				}
				return opts.follow(cmd.Context(), app, c, id, func(*fleet.Submitter) error { return nil })
			})
		},
	}
	opts.plan.AddApplyFlag(cmd)
	opts.output.AddFlags(cmd)
	addRemoteFlag(cmd, &opts.remote)
	return cmd
}

// findRun returns the id of the run that args name, which this machine may not know yet.
func findRun(app *cli.App, args []string, dir string) (string, error) {
	run, err := app.FindRun(args)
	if err != nil && len(args) == 1 && filepath.IsLocal(args[0]) && filepath.Base(args[0]) == args[0] {
		return args[0], nil
	}
	if info, unknown := run.Info(); err == nil && unknown == nil && info.Dir != dir {
		err = fault.Errorf("run %s was started in another folder", run.ID).WithHint("add -C %s", info.Dir)
	}
	return run.ID, err
}

// follow calls start, then follows a run to its end and reports it.
func (o *followOptions) follow(
	ctx context.Context, app *cli.App, c clone, id string, start func(*fleet.Submitter) error,
) error {
	client, err := fleet.Connect(ctx, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer client.Close()
	s := &fleet.Submitter{
		Client: client, Runner: c.runner, Repo: c.repo, Remote: o.remote, Masker: c.masker, Warn: app.Warn,
	}
	if err := start(s); err != nil {
		return err
	}
	view := o.output.Open(app)
	err = s.Follow(ctx, id, o.plan.Apply, view)
	if err == nil {
		return view.Close(journal.Store{Dir: app.StateDir()}.Run(id))
	}
	view.Abandon()
	if _, detached := errors.AsType[*fleet.DetachedError](err); detached && ctx.Err() == nil {
		return &cli.Exit{Code: orchestrator.ExitFailed, Err: err} // not bad usage: something may have been sent
	}
	return err
}
