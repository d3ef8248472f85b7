// Command dsr scores coding tasks, routes each to a model, and runs, checks and
// merges them.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
)

func main() {
	os.Exit(cli.Main(newRoot))
}

func newRoot(app *cli.App) *cobra.Command {
	root := &cobra.Command{
		Use:   "dsr",
		Short: "Score coding tasks, route each to a model, then run, check and merge them",
		Example: `  dsr run "refactor auth" --verify "go test ./..."
  dsr batch tasks.yaml --budget 5`,
	}
	app.AddGlobalFlags(root)
	root.AddCommand(newRunCommand(app), newBatchCommand(app), newPlanCommand(app), newResumeCommand(app))
	root.AddCommand(newApplyCommand(app), newUndoCommand(app), newCleanCommand(app), newPromptCommand(app))
	root.AddCommand(newToolsCommand(app))
	root.AddCommand(newConfigCommand(app), newInitCommand(app), newAgentsCommand(app))
	root.AddCommand(newRunsCommand(app), newShowCommand(app), newStatsCommand(app), newReportCommand(app), newUICommand(app))
	root.AddCommand(newScoreCommand(app), newTuneCommand(app))
	return root
}
