package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"dsr/internal/cli"
	"dsr/internal/run"
	"dsr/internal/text"
	"dsr/orchestrator"
	"dsr/scoring"
	"dsr/tiers"
)

// plannedTask is how a task would start.
type plannedTask struct {
	ID    string       `json:"id"`
	Needs []string     `json:"needs"`
	Score float64      `json:"score"`
	Tier  tiers.Tier   `json:"tier"`
	Mode  scoring.Mode `json:"mode"`
	tiers.Route
	Reasons []string     `json:"reasons"`
	Ladder  []tiers.Rung `json:"ladder"`

	prompt string
}

func printRoutes(app *cli.App, runner *run.Runner, plan orchestrator.Plan, asJSON bool) error {
	app.WarnAll(runner.Warnings())
	tasks := make([]plannedTask, len(plan.Tasks))
	for i, task := range plan.Tasks {
		preview, err := runner.Settings().Preview(task)
		if err != nil {
			return err
		}
		routing := preview.Routing
		first := routing.Ladder[0]
		tasks[i] = plannedTask{
			task.ID, append([]string{}, task.Needs...), routing.Score, first.Tier, preview.Mode, first.Routes[0],
			append([]string{}, routing.Why...), routing.Ladder, task.Prompt,
		}
	}
	if asJSON {
		return json.NewEncoder(app.Stdout).Encode(struct {
			Version int           `json:"version"`
			Tasks   []plannedTask `json:"tasks"`
		}{1, tasks})
	}
	table := tabwriter.NewWriter(app.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TASK\tSCORE\tTIER\tMODE\tROUTE\tNEEDS\tPROMPT")
	for _, t := range tasks {
		fmt.Fprintf(table, "%s\t%.1f\t%s\t%s\t%s\t%s\t%s\n", t.ID, t.Score, t.Tier, t.Mode, text.Line(t.String(), 80),
			cmp.Or(text.Line(strings.Join(t.Needs, ", "), 30), "-"), text.Line(t.prompt, 50))
	}
	return table.Flush()
}
