// Command dsr scores coding tasks, routes each to a model, and runs, checks and
// merges them.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
)

// version is set by a release build.
var version string

func main() {
	os.Exit(cli.Main(newRoot))
}

func newRoot(app *cli.App) *cobra.Command {
	root := &cobra.Command{
		Use:     "dsr",
		Version: cli.Version(version),
		Short:   "Score coding tasks, route each to a model, then run, check and merge them",
		Example: `  dsr run "refactor auth" --verify "go test ./..."
  dsr batch tasks.yaml --budget 5`,
	}
	app.AddGlobalFlags(root)
	cobra.EnableCommandSorting = false
	addGroup(root, "Do work:", newRunCommand(app), newBatchCommand(app), newPlanCommand(app),
		newCheckCommand(app), newResumeCommand(app), newMCPCommand(app))
	addGroup(root, "After a run:", newRunsCommand(app), newShowCommand(app), newDiffCommand(app),
		newDropCommand(app), newRebaseCommand(app), newApplyCommand(app), newUndoCommand(app),
		newExportCommand(app), newImportCommand(app), newPRCommand(app),
		newReportCommand(app), newMergeCommand(app), newStatsCommand(app), newUICommand(app), newCleanCommand(app))
	addGroup(root, "Routing and tools:", newScoreCommand(app), newEvalCommand(app), newTuneCommand(app),
		newPromptCommand(app), newAgentsCommand(app), newToolsCommand(app))
	addGroup(root, "Set up:", newInitCommand(app), newConfigCommand(app), newModelsCommand(app), newDoctorCommand(app))
	addCompletions(app, root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}
