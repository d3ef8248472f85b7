package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/internal/render"
	"dsr/internal/report"
)

func newRunsCommand(app *cli.App) *cobra.Command {
	var all, asJSON bool
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List the runs of this folder, the latest first",
		Example: `  dsr runs
  dsr runs --all --json`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			runs, err := pastRuns(app, all)
			switch {
			case err != nil:
				return err
			case asJSON:
				return render.WriteJSON(app.Stdout, struct {
					Version int              `json:"version"`
					Runs    []report.Summary `json:"runs"`
				}{report.Version, runs})
			case len(runs) > 0:
				_, err = io.WriteString(app.Stdout, render.ScreenOf(app.Stdout).RunTable(runs, all))
			case all:
				fmt.Fprintln(app.Stderr, "No runs yet.")
			default:
				fmt.Fprintln(app.Stderr, "No run was started in this folder; --all lists those of every folder.")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list the runs of every folder")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// pastRuns sums up the runs of the working folder, or of all.
func pastRuns(app *cli.App, all bool) (runs []report.Summary, err error) {
	var dir string
	if !all {
		dir, err = cli.WorkDir()
		if err != nil {
			return nil, err
		}
	}
	return report.Summaries(journal.Store{Dir: app.StateDir()}, dir, func(err error) {
		app.Warn(fault.Text(err))
	})
}

// loadRun loads the run that args name, or else the latest of the working folder.
func loadRun(app *cli.App, args []string) (journal.Run, *report.Result, error) {
	run, err := app.FindRun(args)
	if err != nil {
		return run, nil, err
	}
	result, err := report.Load(run)
	return run, result, err
}
