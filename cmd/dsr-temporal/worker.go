package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	charm "charm.land/log/v2"
	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/fleet"
	"dsr/internal/run"
	"dsr/internal/sandbox"
	"dsr/orchestrator"
)

type workerOptions struct {
	runner        cli.RunnerFlags
	queue, remote string
	setupNetwork  bool
}

func newWorkerCommand(app *cli.App) *cobra.Command {
	var opts workerOptions
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Serve a task queue from this clone",
		Long: `Do the tasks and merges of the runs on a task queue, until a signal. Keys, sandbox,
trust and MCP servers are this worker's own, and no run can loosen them. On SIGINT or
SIGTERM it pushes the work under way, for another worker to go on with.`,
		Example: `  dsr-temporal worker -j 4
  TEMPORAL_ADDRESS=temporal.internal:7233 dsr-temporal worker --queue web --setup-network`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return inClone(app, &opts.runner, opts.remote, func(c clone) error { return opts.serve(cmd.Context(), app, c) })
		},
	}
	opts.runner.AddFlags(cmd)
	addQueueFlag(cmd, &opts.queue)
	addRemoteFlag(cmd, &opts.remote)
	cmd.Flags().BoolVar(&opts.setupNetwork, "setup-network", false,
		"give the setup commands of submitted tasks the network")
	return cmd
}

func (o *workerOptions) serve(ctx context.Context, app *cli.App, c clone) error {
	options := c.runner.Options()
	if err := checkUsable(c.runner); err != nil {
		return err
	}
	logger := func(level charm.Level) *slog.Logger {
		return slog.New(charm.NewWithOptions(app.Stderr, charm.Options{Level: level, ReportTimestamp: true}))
	}
	client, err := fleet.Connect(ctx, logger(charm.WarnLevel))
	if err != nil {
		return err
	}
	defer client.Close()
	confined := options.Config.Sandbox.Enabled && !options.Config.Sandbox.AllowNetwork
	worker := &fleet.Worker{
		Client: client, Queue: o.queue, Repo: c.repo, Remote: o.remote, StateDir: options.StateDir,
		Concurrency: options.Concurrency,
		Policy:      run.Policy{OfflineSetup: confined && !o.setupNetwork, Hide: fleet.CredentialFiles()},
		Masker:      c.masker, Log: logger(charm.InfoLevel),
		NewRunner: func(pin fleet.Pin) (*run.Runner, error) {
			flags := o.runner
			flags.Config.Model = cmp.Or(pin.Model, flags.Config.Model)
			flags.Config.Effort = cmp.Or(pin.Effort, flags.Config.Effort)
			return app.Runner(&flags)
		},
	}
	err = worker.Serve(ctx)
	if _, signalled := errors.AsType[cli.Interrupt](err); signalled {
		return nil
	}
	return err
}

// checkUsable fails for a worker with no key or no sandbox, which would only turn runs away.
func checkUsable(runner *run.Runner) error {
	if err := runner.CheckRoutes(make([]orchestrator.Task, 1), 0); err != nil {
		return err
	}
	box, err := sandbox.New(run.SandboxOptions(runner.Options().Config, runner.Options().StateDir))
	if err != nil {
		return err
	}
	return box.Close()
}
