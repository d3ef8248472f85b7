package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"dsr/internal/cli"
	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/render"
	"dsr/internal/toolrouter"
	"dsr/internal/toolrouter/editor"
)

func newToolsPolicyCommand(app *cli.App) *cobra.Command {
	return &cobra.Command{
		Use:   "policy ID [POLICY]",
		Short: "Show or set the policy of a tool, a skill or a glob of them",
		Long: `ID is tool:NAME, skill:NAME or a tool's bare name, and may hold a glob. POLICY is:

  always      offered from the start
  on-demand   hidden until an agent finds and activates it (the default)
  disabled    never offered, found or run
  unmanaged   offered as its source offers it, and never deactivated
  inherit     remove this ID's own policy`,
		Example: `  dsr tools policy mcp__docs__search always
  dsr tools policy 'mcp__github__delete_*' disabled
  dsr tools policy skill:release-notes`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withRouter(cmd.Context(), app, func(router *toolrouter.Router, cfg *config.Loaded) error {
				id, err := router.Resolve(cmd.Context(), args[0])
				if len(args) == 1 {
					if err == nil {
						_, err = fmt.Fprintln(app.Stdout, toolrouter.PolicyOf(cfg, id))
					}
					return err
				}
				policy := config.Policy(args[1])
				if err := savePolicies(app, editor.Choice{ID: id, Policy: policy}); err != nil {
					return err
				}
				// The settings serve every project, and another may have the tool.
				if err != nil && policy != config.Inherit {
					warnOfTools(app, "the policy has no effect here: "+fault.Text(err))
				}
				return nil
			})
		},
	}
}

// savePolicies writes to the user's config, and says what is then in effect.
func savePolicies(app *cli.App, choices ...editor.Choice) error {
	var changes []config.Change
	for _, choice := range choices {
		change, err := toolrouter.PolicyChange(choice.ID, choice.Policy)
		if err != nil {
			return err
		}
		changes = append(changes, change)
	}
	if err := config.Edit(app.ConfigOptions(), config.UserFile(), changes...); err != nil {
		return err
	}
	cfg, err := config.Load(app.ConfigOptions())
	if err != nil {
		return err
	}
	for i, choice := range choices {
		policy := toolrouter.PolicyOf(cfg, choice.ID)
		fmt.Fprintf(app.Stdout, "%s is %s\n", toolCell(choice.ID), policy)
		if choice.Policy != policy && choice.Policy != config.Inherit {
			warnOfTools(
				app,
				fmt.Sprintf("%s was saved, but %s overrides it here", choice.Policy, cfg.Origin(changes[i].Path...)),
			)
		}
	}
	fmt.Fprintln(app.Stderr, "Saved in", config.UserFile())
	return nil
}

// toolSwitch is what sets activation apart from deactivation.
type toolSwitch struct {
	verb, short, long     string
	policy                config.Policy
	toolState, skillState string
}

func activation() toolSwitch {
	return toolSwitch{
		"activate", "Offer a tool or a skill without a search",
		"Without --run, this gives ID the policy always, for every later run.",
		config.Always, toolrouter.Active, toolrouter.Selected,
	}
}

func deactivation() toolSwitch {
	return toolSwitch{
		"deactivate", "Hide a tool or a skill until an agent finds it again",
		"Without --run, this gives ID the policy on-demand, for every later run.\n" +
			"To keep agents from it altogether, use: dsr tools policy ID disabled",
		config.OnDemand, toolrouter.Inactive, toolrouter.Inactive,
	}
}

func newToolsSwitchCommand(app *cli.App, to toolSwitch) *cobra.Command {
	var target toolsRunFlags
	cmd := &cobra.Command{
		Use:   to.verb + " ID",
		Short: to.short,
		Long:  "With --run, this changes the agents of that run, also while it is going.\n" + to.long,
		Example: fmt.Sprintf(`  dsr tools %s tool:mcp__docs__search
  dsr tools %[1]s tool:mcp__docs__search --run latest --task auth`, to.verb),
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, tasks, err := target.open(app)
			if err != nil {
				return err
			}
			return withRouter(cmd.Context(), app, func(router *toolrouter.Router, cfg *config.Loaded) error {
				kind, name := toolrouter.ParseID(args[0])
				id := kind.ID(name)
				// A run may have had servers that the settings here lack.
				isActive := func(task toolrouter.TaskStates) bool { return task.States[id] == toolrouter.Active }
				if to.toolState == toolrouter.Active || toolrouter.PolicyOf(cfg, id) != config.OnDemand ||
					!slices.ContainsFunc(tasks, isActive) {
					id, err = router.Changeable(cmd.Context(), args[0])
					if err != nil {
						return err
					}
				}
				if target.run == "" {
					return savePolicies(app, editor.Choice{ID: id, Policy: to.policy})
				}
				state := to.toolState
				if kind, _ := toolrouter.ParseID(id); kind == toolrouter.KindSkill {
					state = to.skillState
				}
				if err := toolrouter.Change(run, tasks, id, state); err != nil {
					return err
				}
				_, err := fmt.Fprintf(
					app.Stdout,
					"%s is %s for %s of run %s\n",
					toolCell(id),
					state,
					render.Count(len(tasks), "agent"),
					run.ID,
				)
				return err
			})
		},
	}
	target.add(cmd)
	return cmd
}

func newToolsEditCommand(app *cli.App) *cobra.Command {
	return &cobra.Command{
		Use:     "edit",
		Short:   "Edit the policies in the terminal",
		Example: "  dsr tools edit",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if in, ok := app.Stdin.(*os.File); !ok || !term.IsTerminal(int(in.Fd())) || !render.ScreenOf(app.Stdout).Terminal {
				return fault.Errorf("tools edit needs a terminal").WithHint("in a script, use dsr tools policy ID POLICY")
			}
			return withRouter(cmd.Context(), app, func(router *toolrouter.Router, cfg *config.Loaded) error {
				inventory := router.Inventory(cmd.Context())
				for _, problem := range inventory.Problems() {
					warnOfTools(app, problem)
				}
				choices, err := editor.Run(cmd.Context(), app.Stdin, app.Stdout, cfg, inventory)
				if err != nil || len(choices) == 0 {
					return err
				}
				return savePolicies(app, choices...)
			})
		},
	}
}
