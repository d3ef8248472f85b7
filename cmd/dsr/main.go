// Command dsr scores coding tasks, routes each to a model, and runs, checks and
// merges them.
package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
)

// version is set by a release build.
var version string

func main() {
	os.Exit(cli.Main(func(app *cli.App) *cobra.Command { return newRoot(app, os.Args[1:]...) }))
}

// newRoot returns dsr with the commands that args may need.
func newRoot(app *cli.App, args ...string) *cobra.Command {
	root := &cobra.Command{
		Use:     "dsr",
		Version: cli.Version(version),
		Short:   "Score coding tasks, route each to a model, then run, check and merge them",
		Example: `  dsr run "refactor auth" --verify "go test ./..."
  dsr batch tasks.yaml --budget 5`,
	}
	app.AddGlobalFlags(root)
	cobra.EnableCommandSorting = false
	for _, c := range neededBy(args) {
		if !root.ContainsGroup(c.group) {
			root.AddGroup(&cobra.Group{ID: c.group, Title: c.group})
		}
		cmd := c.build(app)
		cmd.GroupID = c.group
		root.AddCommand(cmd)
	}
	addCompletions(app, root)
	return root
}

// neededBy leaves out the commands that args can't reach, since building them all is a large part of start-up.
func neededBy(args []string) []subcommand {
	all := subcommands()
	var bare cobra.Command
	new(cli.App).AddGlobalFlags(&bare)
	flags := bare.PersistentFlags()
	flags.SetInterspersed(false)
	asksVersion := flags.Bool("version", false, "")
	if flags.Parse(args) != nil {
		return all
	}
	if *asksVersion && flags.NArg() == 0 {
		return nil
	}
	if i := slices.IndexFunc(all, func(c subcommand) bool { return c.name == flags.Arg(0) }); i >= 0 {
		return all[i : i+1]
	}
	return all
}

type subcommand struct {
	group, name string
	build       func(*cli.App) *cobra.Command
}

func subcommands() []subcommand {
	const work, after, routing, setUp = "Do work:", "After a run:", "Routing and tools:", "Set up:"
	return []subcommand{
		{work, "run", newRunCommand},
		{work, "batch", newBatchCommand},
		{work, "plan", newPlanCommand},
		{work, "check", newCheckCommand},
		{work, "resume", newResumeCommand},
		{work, "mcp", newMCPCommand},
		{after, "runs", newRunsCommand},
		{after, "show", newShowCommand},
		{after, "diff", newDiffCommand},
		{after, "drop", newDropCommand},
		{after, "rebase", newRebaseCommand},
		{after, "apply", newApplyCommand},
		{after, "undo", newUndoCommand},
		{after, "export", newExportCommand},
		{after, "import", newImportCommand},
		{after, "pr", newPRCommand},
		{after, "report", newReportCommand},
		{after, "merge", newMergeCommand},
		{after, "stats", newStatsCommand},
		{after, "ui", newUICommand},
		{after, "clean", newCleanCommand},
		{routing, "score", newScoreCommand},
		{routing, "eval", newEvalCommand},
		{routing, "tune", newTuneCommand},
		{routing, "prompt", newPromptCommand},
		{routing, "agents", newAgentsCommand},
		{routing, "tools", newToolsCommand},
		{setUp, "init", newInitCommand},
		{setUp, "config", newConfigCommand},
		{setUp, "models", newModelsCommand},
		{setUp, "doctor", newDoctorCommand},
	}
}
