package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	charm "charm.land/log/v2"
	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/engine"
	"dsr/internal/fleet"
	"dsr/internal/sandbox"
	"dsr/orchestrator"
)

type workerOptions struct {
	engine        cli.EngineFlags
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
			return inClone(app, &opts.engine, opts.remote, func(c clone) error { return opts.serve(cmd.Context(), app, c) })
		},
	}
	opts.engine.AddFlags(cmd)
	addQueueFlag(cmd, &opts.queue)
	addRemoteFlag(cmd, &opts.remote)
	cmd.Flags().BoolVar(&opts.setupNetwork, "setup-network", false, "give the setup commands of submitted tasks the network")
	return cmd
}

func (o *workerOptions) serve(ctx context.Context, app *cli.App, c clone) error {
	options := c.engine.Options()
	if err := checkFit(c.engine); err != nil {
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
		Client: client, Queue: o.queue, Repo: c.repo, Remote: o.remote, StateDir: options.StateDir, Concurrency: options.Concurrency,
		Rules:  engine.HouseRules{OfflineSetup: confined && !o.setupNetwork, Hide: fleet.CredentialFiles()},
		Masker: c.masker, Log: logger(charm.InfoLevel),
		NewEngine: func(pin fleet.Pin) (*engine.Engine, error) {
			flags := o.engine
			flags.Config.Model, flags.Config.Effort = cmp.Or(pin.Model, flags.Config.Model), cmp.Or(pin.Effort, flags.Config.Effort)
			return app.Engine(&flags)
		},
	}
	err = worker.Serve(ctx)
	if _, signalled := errors.AsType[cli.Interrupt](err); signalled {
		return nil
	}
	return err
}

// checkFit fails for a worker with no key or no sandbox, which would only turn runs away.
func checkFit(e *engine.Engine) error {
	if err := e.Check(orchestrator.Plan{Tasks: make([]orchestrator.Task, 1)}, 0); err != nil {
		return err
	}
	box, err := sandbox.New(engine.SandboxOptions(e.Options().Config, e.Options().StateDir))
	if err != nil {
		return err
	}
	return box.Close()
}
