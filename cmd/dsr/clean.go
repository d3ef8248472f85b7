package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/deliver"
	"dsr/internal/journal"
	"dsr/orchestrator"
)

type cleanOptions struct {
	olderThan  time.Duration
	all, force bool
}

func newCleanCommand(app *cli.App) *cobra.Command {
	opts := cleanOptions{olderThan: 30 * 24 * time.Hour}
	cmd := &cobra.Command{
		Use:   "clean [RUN...]",
		Short: "Free old runs, and the worktrees that killed runs left",
		Long: `Remove the named runs or, without any, those not touched for 30 days, and the
worktrees that killed runs left. Work that exists nowhere else is kept under a ref,
which is listed. Branches and runs that are still going are never touched.`,
		Example: `  dsr clean
  dsr clean --older-than 48h
  dsr clean --all --force`,
		RunE: func(cmd *cobra.Command, args []string) error { return opts.clean(cmd.Context(), app, args) },
	}
	cmd.Flags().Var(cli.DurationValue(&opts.olderThan), "older-than",
		"remove the runs not touched for this `TIME` (default 720h)")
	cmd.Flags().BoolVar(&opts.all, "all", false, "remove every run, however new")
	cmd.Flags().BoolVar(&opts.force, "force", false, "also drop the work of removed runs that exists nowhere else")
	return cmd
}

func (o *cleanOptions) clean(ctx context.Context, app *cli.App, ids []string) error {
	runs, err := journal.Store{Dir: app.StateDir()}.Runs()
	if len(ids) > 0 {
		runs, o.all = make([]journal.Run, len(ids)), true
	}
	for i := 0; i < len(ids) && err == nil; i++ {
		runs[i], err = app.FindRun(ids[i:])
	}
	if err != nil {
		return err
	}
	var failures []error
	removed := 0
	for _, run := range runs {
		if run.Live() {
			fmt.Fprintf(app.Stdout, "kept run %s: it is still going\n", run.ID)
			continue
		}
		how := deliver.Cleaning{Remove: o.all || o.old(run), Force: o.force}
		kept, err := deliver.Clean(ctx, run, how)
		for _, ref := range kept {
			fmt.Fprintf(app.Stdout, "kept %s: it holds the only copy of some work\n", ref)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("kept run %s: %w", run.ID, err))
		} else if how.Remove {
			removed++
		}
	}
	fmt.Fprintf(app.Stdout, "removed %d of %d runs\n", removed, len(runs))
	if len(failures) > 0 {
		return &cli.Exit{Code: orchestrator.ExitFailed, Err: errors.Join(failures...)}
	}
	return nil
}

func (o *cleanOptions) old(run journal.Run) bool {
	stat, err := os.Stat(run.Path())
	return err == nil && time.Since(stat.ModTime()) > o.olderThan
}
