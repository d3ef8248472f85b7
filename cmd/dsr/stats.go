package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/render"
	"dsr/internal/stats"
)

func newStatsCommand(app *cli.App) *cobra.Command {
	var here, asJSON bool
	cmd := &cobra.Command{
		Use:   "stats",
		Short: "Show pass rates and cost by tier, model and mode over past runs",
		Long: `A task counts towards the tier, model and mode that it began on, with the cost of
its escalations and children. TIME is the mean for a task. /VERIFIED spreads the
cost of all tasks with a check over those that passed it.`,
		Example: `  dsr stats
  dsr stats --here --json`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			cfg, err := app.Config()
			if err != nil {
				return err
			}
			runs, err := pastRuns(app, !here)
			if err != nil {
				return err
			}
			figures := stats.Of(runs, stats.HardOf(cfg, app.StateDir()))
			switch {
			case asJSON:
				return render.WriteJSON(app.Stdout, figures)
			case figures.Total.Tasks == 0:
				fmt.Fprintln(app.Stderr, "No task has run yet.")
				return nil
			}
			_, err = io.WriteString(app.Stdout, figures.Table(render.ScreenOf(app.Stdout)))
			return err
		},
	}
	cmd.Flags().BoolVar(&here, "here", false, "count only the runs of this folder")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
