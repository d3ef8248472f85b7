package main

import (
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/mcpserver"
)

func newMCPCommand(app *cli.App) *cobra.Command {
	var opts runOptions
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve dsr to other agents over MCP, on stdio",
		Long: `Serve the tools subagent, score and batch over MCP on standard input and output.
The flags are ceilings for every call, and --budget caps all calls together.`,
		Example: `  claude mcp add dsr -- dsr mcp --budget 5
  codex mcp add dsr -- dsr mcp --read-only`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			runner, err := app.Runner(&opts.runner)
			if err != nil {
				return err
			}
			app.WarnAll(runner.Warnings())
			return mcpserver.Serve(cmd.Context(), &mcp.StdioTransport{}, mcpserver.Options{
				Version: cmd.Root().Version, Runner: runner, Flags: opts.runner.Given(),
				Limits: opts.task.Limits, Budget: opts.plan.Budget, Warn: app.Warn,
			})
		},
	}
	opts.runner.AddFlags(cmd)
	opts.task.AddLimitFlags(cmd)
	opts.plan.AddBudgetFlag(cmd)
	return cmd
}
