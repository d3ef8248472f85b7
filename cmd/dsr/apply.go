package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/deliver"
	"dsr/internal/text"
	"dsr/orchestrator"
)

func newApplyCommand(app *cli.App) *cobra.Command {
	var tasks []string
	cmd := &cobra.Command{
		Use:   "apply [RUN]",
		Short: "Bring a run's work, or one task's, into the checkout",
		Long: `Merge what a batch delivered into the working files, and list them. HEAD, the index and
the stash stay as they are. If it conflicts with your own changes, nothing changes.
After dsr undo, it brings back what that took out, for a run in place too.`,
		Example: `  dsr apply
  dsr apply --task auth`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return changeFiles(app, args, "apply", func(work *deliver.Work) ([]string, error) {
				return work.Apply(cmd.Context(), tasks...)
			})
		},
	}
	cmd.Flags().StringSliceVar(&tasks, "task", nil, "apply only the task with this `ID`, and those that it needs")
	return cmd
}

func newUndoCommand(app *cli.App) *cobra.Command {
	return &cobra.Command{
		Use:   "undo [RUN]",
		Short: "Take back what a run changed in the checkout",
		Long: `Take what a run changed, or what dsr apply wrote, out of the working files, and list
them. If that would lose an edit of yours, nothing changes. dsr apply reverses it.`,
		Example: "  dsr undo",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return changeFiles(app, args, "undo", func(work *deliver.Work) ([]string, error) {
				files, err := work.Undo(cmd.Context())
				if len(files) > 0 {
					fmt.Fprintf(app.Stderr, "dsr apply %s brings the run's work back\n", work.Run.ID)
				}
				return files, err
			})
		},
	}
}

// changeFiles opens the run that args name, and lists the files that change writes.
func changeFiles(app *cli.App, args []string, verb string, change func(*deliver.Work) ([]string, error)) error {
	run, err := app.FindRun(args)
	if err != nil {
		return err
	}
	work, err := deliver.Open(run)
	if err != nil {
		return cannot(verb, run.ID, err)
	}
	defer work.Close()
	files, err := change(work)
	for _, file := range files {
		fmt.Fprintln(app.Stdout, text.Plain(file))
	}
	if err == nil && len(files) == 0 {
		fmt.Fprintf(app.Stderr, "nothing to %s in run %s\n", verb, run.ID)
	}
	return cannot(verb, run.ID, err)
}

// cannot turns an error with a run's work into the command's. Naming a task that the run lacks is bad usage.
func cannot(verb, run string, err error) error {
	if _, usage := errors.AsType[*deliver.UnknownTaskError](err); usage || err == nil {
		return err
	}
	return &cli.Exit{Code: orchestrator.ExitFailed, Err: fmt.Errorf("can't %s run %s: %w", verb, run, err)}
}
