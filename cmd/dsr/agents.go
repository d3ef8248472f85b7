package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"dsr/internal/agentfile"
	"dsr/internal/checkout"
	"dsr/internal/cli"
	"dsr/internal/render"
	"dsr/internal/text"
)

func newAgentsCommand(app *cli.App) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "agents",
		Short: "List the agents that --agent, tasks and subagents can name",
		Long: `List the built-in agents, and the Markdown files in .dsr/agents and .claude/agents
of the project and of your home folder.`,
		Example: `  dsr agents
  dsr run --agent reviewer "review the last commit"`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			dir, err := os.Getwd()
			if err != nil {
				return err
			}
			home, _ := os.UserHomeDir() // without one, the project's agents are all
			set, warnings := agentfile.Load(dir, home)
			for _, warning := range warnings {
				fmt.Fprintln(app.Stderr, "warning:", text.Plain(warning))
			}
			if asJSON {
				return render.WriteJSON(app.Stdout, set.All())
			}
			return printAgents(app.Stdout, dir, set.All())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the agents as JSON, with their personas")
	return cmd
}

func printAgents(w io.Writer, dir string, agents []agentfile.Agent) error {
	var b strings.Builder
	for _, a := range agents {
		fmt.Fprintf(&b, "%s  (%s)\n", text.Line(a.Name, 80), checkout.Show(dir, a.Source))
		for _, line := range append([]string{text.Line(a.Description, 160), agentTraits(a)}, a.Notes...) {
			if line != "" {
				fmt.Fprintf(&b, "    %s\n", line)
			}
		}
	}
	_, err := io.WriteString(w, text.Plain(b.String()))
	return err
}

func agentTraits(a agentfile.Agent) string {
	tools := "all"
	if a.Tools != nil {
		tools = cmp.Or(strings.Join(a.Tools, ", "), "none")
	}
	if len(a.Disallowed) > 0 {
		tools += " except " + strings.Join(a.Disallowed, ", ")
	}
	traits := []string{"tools: " + tools}
	if a.ReadOnly {
		traits = append(traits, "read-only")
	}
	for _, trait := range [][2]string{
		{"tier", string(a.Tier)}, {"provider", a.Pin.Provider}, {"model", a.Pin.Model},
		{"effort", string(a.Pin.Effort)}, {"mode", string(a.Mode)},
	} {
		if trait[1] != "" {
			traits = append(traits, trait[0]+": "+trait[1])
		}
	}
	return strings.Join(traits, "; ")
}
