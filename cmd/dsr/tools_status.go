package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/internal/render"
	"dsr/internal/toolrouter"
)

// toolsRunFlags pick the agents of a run.
type toolsRunFlags struct{ run, task string }

func (f *toolsRunFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.run, "run", "", "the `RUN` to work on: its id, or \"latest\" for the last one in this folder")
	cmd.Flags().StringVar(&f.task, "task", "", "only the task or child with this `ID` (default all)")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		// An unset shell variable must not turn a change to one run into a change to all.
		if f.run == "" && (cmd.Flags().Changed("run") || f.task != "") {
			return fault.Errorf("--run needs the id of a run").
				WithHint("dsr runs lists them, and --run latest is the last one in this folder")
		}
		return nil
	}
}

// open returns the run and the states of the chosen agents, or nothing without --run.
func (f *toolsRunFlags) open(app *cli.App) (journal.Run, []toolrouter.TaskStates, error) {
	id := f.run
	switch id {
	case "":
		return journal.Run{}, nil, nil
	case "latest":
		id = ""
	}
	run, err := app.FindRun([]string{id})
	if err != nil {
		return run, nil, err
	}
	tasks, err := toolrouter.RunStates(run)
	if err != nil || f.task == "" {
		return run, tasks, err
	}
	tasks = slices.DeleteFunc(tasks, func(t toolrouter.TaskStates) bool { return t.Task != f.task })
	if len(tasks) == 0 {
		err = fault.Errorf("run %s has no task %q", run.ID, f.task).WithHint("dsr show %s lists its tasks", run.ID)
	}
	return run, tasks, err
}

func newToolsStatusCommand(app *cli.App) *cobra.Command {
	var target toolsRunFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the state of each server, tool and skill",
		Long: `Starts each MCP server to see how it is doing. With --run it starts nothing, and
shows what that run's agents have activated, loaded and needed.`,
		Example: `  dsr tools status
  dsr tools status --run latest --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			run, tasks, err := target.open(app)
			if err != nil {
				return err
			}
			if target.run != "" {
				return printRunTools(app.Stdout, run, tasks, asJSON)
			}
			return withRouter(cmd.Context(), app, func(router *toolrouter.Router, _ *config.Loaded) error {
				inventory := router.Inventory(cmd.Context())
				if asJSON {
					return render.WriteJSON(app.Stdout, struct {
						Version int `json:"version"`
						toolrouter.Inventory
					}{1, inventory})
				}
				err := printToolsStatus(app.Stdout, inventory)
				for _, problem := range inventory.Problems() {
					warnOfTools(app, problem)
				}
				return err
			})
		},
	}
	target.add(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printToolsStatus(w io.Writer, inventory toolrouter.Inventory) error {
	servers := toolTable{header: []string{"Server", "State", "Tools"}}
	for _, server := range inventory.Servers {
		servers.rows = append(servers.rows, []string{toolCell(server.Name), string(server.State), strconv.Itoa(server.Tools)})
	}
	policies := toolTable{header: []string{"Policy", "Tools", "Need no activation"}}
	for _, policy := range slices.Insert(toolrouter.Policies(), 0, config.Core) {
		var count int
		var offered []string
		for _, tool := range inventory.Tools {
			if tool.Policy != policy {
				continue
			}
			if count++; tool.State == toolrouter.Active {
				offered = append(offered, tool.Name)
			}
		}
		policies.rows = append(
			policies.rows,
			[]string{string(policy), strconv.Itoa(count), toolCell(strings.Join(offered, ", "))},
		)
	}
	skills := toolTable{header: []string{"Skill", "Policy", "State", "Path"}}
	for _, skill := range inventory.Skills {
		skills.rows = append(
			skills.rows,
			[]string{toolCell(skill.Name), string(skill.Policy), skill.State, toolCell(skill.Path)},
		)
	}
	return printToolTables(w, servers, policies, skills)
}

func printRunTools(w io.Writer, run journal.Run, tasks []toolrouter.TaskStates, asJSON bool) error {
	if asJSON {
		return render.WriteJSON(w, struct {
			Version int                     `json:"version"`
			Run     string                  `json:"run"`
			Tasks   []toolrouter.TaskStates `json:"tasks"`
		}{1, run.ID, tasks})
	}
	table := toolTable{header: []string{"Task", "Id", "State"}}
	for _, task := range tasks {
		for _, id := range slices.Sorted(maps.Keys(task.States)) {
			table.rows = append(table.rows, []string{toolCell(task.Task), toolCell(id), toolCell(task.States[id])})
		}
	}
	if len(table.rows) == 0 {
		_, err := fmt.Fprintf(w, "No agent of run %s has needed an MCP server or a skill.\n", run.ID)
		return err
	}
	return printToolTables(w, table)
}
