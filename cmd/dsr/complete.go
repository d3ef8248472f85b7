package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"dsr/internal/agentfile"
	"dsr/internal/catalog"
	"dsr/internal/cli"
	"dsr/internal/config"
	"dsr/internal/journal"
	"dsr/internal/toolname"
	"dsr/orchestrator"
	"dsr/scoring"
	"dsr/tiers"
)

// addCompletions teaches shells the values of flags and arguments, by their names.
func addCompletions(app *cli.App, cmd *cobra.Command) {
	runs := func() []string { return runIDs(app) }
	for flag, values := range map[string]func() []string{
		"tier": names(tiers.All...), "effort": names(tiers.Efforts...), "mode": names(scoring.Modes...),
		"start":     names(orchestrator.Scored, orchestrator.Cheapest),
		"expect":    names(orchestrator.ExpectChange, orchestrator.ExpectAnswer),
		"review":    names(orchestrator.ReviewAuto, orchestrator.ReviewAlways, orchestrator.ReviewNever),
		"workspace": names(orchestrator.Shared, orchestrator.Worktree),
		"sandbox":   names("on", "off"), "tools": names(toolname.All()...), "agent": agentNames, "run": runs,
		"model": func() []string { return modelNames(app) },
	} {
		if cmd.Flags().Lookup(flag) != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag, offer(values)) // the flag exists, and has none yet
		}
	}
	if strings.Contains(cmd.Use, "[RUN | FILES") {
		cmd.ValidArgsFunction = func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return runs(), cobra.ShellCompDirectiveKeepOrder // A shell offers files once no run matches.
		}
	} else if strings.Contains(cmd.Use, "[RUN") {
		cmd.ValidArgsFunction = offer(runs)
	}
	for _, sub := range cmd.Commands() {
		addCompletions(app, sub)
	}
}

func offer(values func() []string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return values(), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func names[T ~string](values ...T) func() []string {
	return func() (all []string) {
		for _, v := range values {
			all = append(all, string(v))
		}
		return all
	}
}

// The rest offer what they can: a shell has nowhere to show an error.

func modelNames(app *cli.App) []string {
	var own map[string]catalog.Model
	if loaded, err := config.Load(app.ConfigOptions()); err == nil {
		own = loaded.Models
	}
	table, _ := catalog.Models(own).WithRefreshed(app.StateDir())
	return table.Names()
}

func agentNames() (all []string) {
	dir, _ := cli.WorkDir()
	home, _ := os.UserHomeDir()
	set, _ := agentfile.Load(dir, home)
	for _, agent := range set.All() {
		all = append(all, agent.Name)
	}
	return all
}

func runIDs(app *cli.App) (ids []string) {
	dir, _ := cli.WorkDir()
	runs, _ := journal.Store{Dir: app.StateDir()}.Runs()
	for _, run := range runs {
		if info, err := run.Info(); err == nil && info.Dir == dir {
			ids = append(ids, run.ID)
		}
	}
	return ids
}
