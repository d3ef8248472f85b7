package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/journal"
	"dsr/internal/report"
)

func newReportCommand(app *cli.App) *cobra.Command {
	var output cli.Output
	cmd := &cobra.Command{
		Use:   "report [RUN | FILES...]",
		Short: "Report a run again, or combine the results of shards",
		Long: `Given a run, which defaults to the latest of this folder, report writes its table,
JSON, JUnit or HTML. Given files that --json wrote, it first combines them: they
must be all the shards of one task file. It exits with the code of the whole.`,
		Example: `  dsr report --html report.html
  dsr report shard-*.json --junit junit.xml`,
		RunE: func(_ *cobra.Command, args []string) error {
			if err := output.Check(); err != nil {
				return err
			}
			if namesRun(args) {
				run, result, err := loadRun(app, args)
				if err != nil {
					return err
				}
				return output.Report(app, result, run)
			}
			files, err := report.ReadFiles(args...)
			if err != nil {
				return err
			}
			result, err := report.Combine(files)
			if err != nil {
				return err
			}
			return output.Report(app, result, journal.Run{})
		},
	}
	output.AddResultFlags(cmd)
	output.AddOutcomesFlag(cmd)
	return cmd
}

// namesRun tells a run's id from the names of files, which may be missing.
func namesRun(args []string) bool {
	if len(args) != 1 {
		return len(args) == 0
	}
	_, err := os.Stat(args[0])
	return err != nil && filepath.Ext(args[0]) == ""
}
