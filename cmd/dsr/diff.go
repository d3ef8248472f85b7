package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/deliver"
	"dsr/internal/render"
)

func newDiffCommand(app *cli.App) *cobra.Command {
	var task string
	cmd := &cobra.Command{
		Use:   "diff [RUN]",
		Short: "Print a run's work, or one task's, as a patch",
		Long: `Print what a run's branch changes, or what a run changed in place, as a patch for git apply.
For a task that failed or was dropped, it is the work that the task left.`,
		Example: `  dsr diff
  dsr diff --task auth | git apply`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := app.FindRun(args)
			if err != nil {
				return err
			}
			work, err := deliver.Read(run)
			if err != nil {
				return cannot("diff", run.ID, err)
			}
			defer work.Close()
			return cannot("diff", run.ID, printDiff(cmd.Context(), app, work, task))
		},
	}
	cmd.Flags().StringVar(&task, "task", "", "print only the work of the task with this `ID`")
	return cmd
}

func printDiff(ctx context.Context, app *cli.App, work *deliver.Work, task string) (err error) {
	var patch strings.Builder
	if task == "" {
		err = work.Diff(ctx, &patch)
	} else {
		err = work.TaskDiff(ctx, &patch, task, app.ViewMasker(work.Info().Dir))
	}
	if err != nil {
		return err
	}
	shown := patch.String()
	if shown == "" {
		fmt.Fprintln(app.Stderr, "no changes")
		return nil
	}
	if screen := render.ScreenOf(app.Stdout); screen.Terminal {
		shown = screen.Patch(shown)
	}
	_, err = io.WriteString(app.Stdout, shown)
	return err
}
