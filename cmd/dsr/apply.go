package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/deliver"
	"dsr/internal/journal"
	"dsr/internal/text"
	"dsr/orchestrator"
)

func newApplyCommand(app *cli.App) *cobra.Command {
	return &cobra.Command{
		Use:   "apply [RUN]",
		Short: "Bring a batch's merged result into the checkout",
		Long: `Bring what a batch merged into the working files, and list them. HEAD, the index and
the stash stay as they are. If any of the files was edited since, nothing changes.
After dsr undo, it brings back what that took out, for a run in place too.`,
		Example: "  dsr apply",
		Args:    cobra.MaximumNArgs(1),
		RunE:    changeFiles(app, "apply", deliver.Apply),
	}
}

func newUndoCommand(app *cli.App) *cobra.Command {
	return &cobra.Command{
		Use:   "undo [RUN]",
		Short: "Take back what a run changed in the checkout",
		Long: `Put the files that a run changed back as they were, and list them. If any of them
was edited since, nothing changes. dsr apply reverses it.`,
		Example: "  dsr undo",
		Args:    cobra.MaximumNArgs(1),
		RunE:    changeFiles(app, "undo", deliver.Undo),
	}
}

func changeFiles(app *cli.App, verb string, change func(context.Context, journal.Run) ([]string, error)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		run, err := app.FindRun(args)
		if err != nil {
			return err
		}
		files, err := change(cmd.Context(), run)
		if err != nil {
			return &cli.Exit{Code: orchestrator.ExitFailed, Err: fmt.Errorf("can't %s run %s: %w", verb, run.ID, err)}
		}
		if len(files) == 0 {
			fmt.Fprintf(app.Stderr, "nothing to %s in run %s\n", verb, run.ID)
		} else if verb == "undo" {
			defer fmt.Fprintf(app.Stderr, "dsr apply %s reverses this\n", run.ID)
		}
		for _, file := range files {
			fmt.Fprintln(app.Stdout, text.Plain(file))
		}
		return nil
	}
}
