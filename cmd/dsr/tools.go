package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/render"
	"dsr/internal/toolrouter"
	"dsr/internal/toolrouter/editor"
)

func newToolsCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tools",
		Short: "List, search and set policies for MCP tools and skills",
		Long: `Agents start without MCP tools and skills, and find them when they need them.
These commands show what there is to find, and change when it is offered.
They write to your own config, never to a file in the project.`,
		Example: `  dsr tools list
  dsr tools search "take a screenshot"
  dsr tools policy 'mcp__github__*' disabled
  dsr tools status --run latest`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newToolsListCommand(app), newToolsSearchCommand(app), newToolsPolicyCommand(app),
		newToolsSwitchCommand(app, activation()), newToolsSwitchCommand(app, deactivation()),
		newToolsStatusCommand(app), newToolsEditCommand(app))
	return cmd
}

// withRouter gives use a router for the current folder, and then stops its servers.
func withRouter(ctx context.Context, app *cli.App, use func(*toolrouter.Router, *config.Loaded) error) error {
	cfg, err := app.Config()
	if err != nil {
		return err
	}
	dir, err := cli.WorkDir()
	if err != nil {
		return err
	}
	home, _ := os.UserHomeDir() // Without one there are only the project's skills.
	router := toolrouter.New(toolrouter.Options{Config: cfg, Dir: dir, Home: home})
	err = use(router, cfg)
	_ = router.Close() // It only stops the servers.
	return cmp.Or(context.Cause(ctx), err)
}

func newToolsListCommand(app *cli.App) *cobra.Command {
	var asJSON bool
	var policy, category string
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List every tool and skill, with its policy and category",
		Example: `  dsr tools list
  dsr tools list --policy always --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !slices.Contains(append(toolrouter.Policies(), config.Core, ""), config.Policy(policy)) {
				return fault.Errorf("--policy: unknown policy %q", policy).
					WithHint("use core, always, on-demand, disabled or unmanaged")
			}
			return withRouter(cmd.Context(), app, func(router *toolrouter.Router, _ *config.Loaded) error {
				inventory := router.Inventory(cmd.Context())
				for _, problem := range inventory.Problems() {
					warnOfTools(app, problem)
				}
				items := slices.DeleteFunc(slices.Concat(inventory.Tools, inventory.Skills), func(item toolrouter.Item) bool {
					return policy != "" && policy != string(item.Policy) ||
						category != "" && !strings.EqualFold(category, item.Category)
				})
				return printToolItems(app.Stdout, items, asJSON)
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringVar(&policy, "policy", "", "list only those with this `POLICY`")
	cmd.Flags().StringVar(&category, "category", "", "list only those in this `CATEGORY`")
	return cmd
}

func newToolsSearchCommand(app *cli.App) *cobra.Command {
	var asJSON bool
	var limit uint
	cmd := &cobra.Command{
		Use:   "search NEED...",
		Short: "Show what an agent would find for a need",
		Example: `  dsr tools search rename a file
  dsr tools search 数据库 --json`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withRouter(cmd.Context(), app, func(router *toolrouter.Router, _ *config.Loaded) error {
				items := router.Search(cmd.Context(), strings.Join(args, " "), int(limit))
				for _, problem := range (toolrouter.Inventory{Servers: router.Servers()}).Problems() {
					warnOfTools(app, problem)
				}
				if len(items) == 0 && !asJSON {
					fmt.Fprintln(app.Stderr, "Nothing matches; dsr tools list shows all that there is.")
				}
				return printToolItems(app.Stdout, items, asJSON)
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().UintVar(&limit, "limit", toolrouter.MaxFound, "show `N` at most")
	return cmd
}

const toolCellWidth = 160

func printToolItems(w io.Writer, items []toolrouter.Item, asJSON bool) error {
	if asJSON {
		return render.WriteJSON(w, struct {
			Version int               `json:"version"`
			Items   []toolrouter.Item `json:"items"`
		}{1, append([]toolrouter.Item{}, items...)})
	}
	screen := render.ScreenOf(w)
	var rows [][]string
	for _, item := range items {
		summary := item.Summary
		if item.Error != "" {
			summary = "(can't be loaded)"
		}
		rows = append(
			rows,
			[]string{toolCell(item.ID), editor.Paint(screen, item.Policy), toolCell(item.Category), toolCell(summary)},
		)
	}
	return printToolTables(w, toolTable{[]string{"Id", "Policy", "Category", "Summary"}, rows})
}

func toolCell(s string) string { return cmp.Or(render.Line(s, toolCellWidth), "-") }

type toolTable struct {
	header []string
	rows   [][]string
}

// printToolTables prints the tables that have rows, with a blank line between them.
func printToolTables(w io.Writer, tables ...toolTable) error {
	var printed []string
	for _, table := range tables {
		if len(table.rows) > 0 {
			printed = append(printed, render.ScreenOf(w).Table("", table.header, table.rows))
		}
	}
	_, err := io.WriteString(w, strings.Join(printed, "\n"))
	return err
}

func warnOfTools(app *cli.App, message string) {
	app.Warn(render.Defuse(message)) // It may quote a server.
}
