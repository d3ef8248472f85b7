package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/deliver"
	"dsr/internal/fault"
	"dsr/internal/fsutil"
	"dsr/internal/journal"
)

func newExportCommand(app *cli.App) *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "export [RUN] -o FILE",
		Short: "Write a run, with all of its work, to one file",
		Long: `Write a run's journal and commits, those of failed tasks too, to a file for dsr import.
Untracked and ignored files that no task changed stay behind, and known secrets are masked.`,
		Example: "  dsr export -o run.dsr",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// The file is replaced whole, which would do away with a link or a device.
			info, err := os.Lstat(file)
			if file == "" || file == "-" || err == nil && !info.Mode().IsRegular() {
				return fault.Errorf("name a plain file to write with -o FILE").WithHint("as in dsr export -o run.dsr")
			}
			run, err := app.FindRun(args)
			if err != nil {
				return err
			}
			return cannot("export", run.ID, exportRun(cmd.Context(), app, run, file))
		},
	}
	cmd.Flags().StringVarP(&file, "output", "o", "", "write to `FILE`")
	return cmd
}

func exportRun(ctx context.Context, app *cli.App, run journal.Run, file string) error {
	work, err := deliver.Open(run)
	if err != nil {
		return err
	}
	defer work.Close()
	err = fsutil.WriteWhole(file, func(out io.Writer) error {
		warnings, err := work.Export(ctx, out, app.ViewMasker(work.Info().Dir))
		for _, warning := range warnings {
			app.Warn(warning)
		}
		return err
	})
	if err == nil {
		fmt.Fprintf(app.Stderr, "exported run %s; in another clone, run dsr import %s\n", run.ID, filepath.Base(file))
	}
	return err
}

func newImportCommand(app *cli.App) *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE",
		Short: "Take in a run that was exported from another clone",
		Long: `Make an exported run, with its branch, a run of this clone, and print its id. It keeps
none of the flags that loosened its sandbox, and its setup gets only the package registries.`,
		Example: "  dsr import run.dsr",
		Args:    cli.OneArg("an exported run", "dsr export -o FILE writes one"),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := cli.WorkDir()
			if err != nil {
				return err
			}
			imported, err := deliver.Import(cmd.Context(), args[0], journal.Store{Dir: app.StateDir()}, dir)
			if err != nil {
				return err
			}
			for _, warning := range imported.Warnings {
				app.Warn(warning)
			}
			if imported.Known {
				fmt.Fprintln(app.Stderr, "this clone has all of the run already")
			}
			fmt.Fprintln(app.Stdout, imported.Run.ID)
			fmt.Fprintf(app.Stderr, "next: dsr show %s lists its tasks\n", imported.Run.ID)
			return nil
		},
	}
}
