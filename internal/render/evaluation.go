package render

import (
	"fmt"
	"strconv"
	"strings"

	"dsr/internal/ladder"
	"dsr/internal/report"
	"dsr/internal/shell"
	"dsr/orchestrator"
	"dsr/tiers"
)

// Evaluation returns a row for each route, then the ladder to use and the command that sets it.
func (s Screen) Evaluation(e *report.Evaluation) string {
	var out strings.Builder
	out.WriteString(s.routeTable(e) + "\n")
	if e.Refusals != nil {
		out.WriteString(s.refusalTable(*e.Refusals) + "\n")
	}
	if e.Finding == ladder.Saves {
		out.WriteString(s.saving(e))
	} else {
		out.WriteString(noSaving(e) + "\n")
	}
	for _, warning := range e.Caveats {
		out.WriteString(s.Paint(Yellow, "warning: ") + Line(warning, 4*noteWidth) + "\n")
	}
	if command := ConfigCommand(e); command != "" {
		out.WriteString("\nTo use it, run:\n" + Block(command, "  ") + "\n")
	}
	return out.String()
}

func (s Screen) routeTable(e *report.Evaluation) string {
	header := []string{"Route", "Solved", "Rate", "95% interval", "Cost a task"}
	if e.Pace != nil {
		header = append(header, "Time", "Turns")
	}
	var rows [][]string
	for _, route := range e.Routes {
		cost := "unknown"
		if route.Cost != nil {
			cost = Dollars(*route.Cost)
		}
		row := []string{
			Line(route.Route, nameWidth),
			fmt.Sprintf("%d/%d", route.Solved, route.Tasks),
			percent(route.Rate.Value),
			interval(route.Rate),
			cost,
		}
		if pace, ok := e.Pace[route.Route]; ok {
			row = append(row, Duration(pace.Seconds), fmt.Sprintf("%.1f", pace.Turns))
		}
		rows = append(rows, row)
	}
	return s.Table("lrrrrrr", header, rows, "Solved")
}

func (s Screen) refusalTable(refusals report.Refusals) string {
	row := func(name string, r report.Refused) []string {
		share := "-"
		if r.Total > 0 {
			share = fmt.Sprintf("%s (%s)", percent(r.Share().Value), interval(r.Share()))
		}
		return []string{
			name, strconv.Itoa(r.Total), strconv.Itoa(r.ByCheck), strconv.Itoa(r.ByReview), strconv.Itoa(r.ByOther), share,
		}
	}
	header := []string{"Work", "Total", "Check refused", "Review refused", "Failed otherwise", "Refused in all"}
	return s.Table("lrrrrl", header, [][]string{row("wrong", refusals.Wrong), row("right", refusals.Right)})
}

func interval(share ladder.Estimate) string { return percent(share.Low) + " to " + percent(share.High) }

func gradeOf(trial *report.Task) string {
	if *trial.Trial.Resolved {
		return "resolved"
	}
	return "not resolved"
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func points(share float64) string { return fmt.Sprintf("%+.1f", 100*share) }

func (s Screen) saving(e *report.Evaluation) string {
	const headline = 4 * nameWidth
	held := e.HeldOut
	start := "starting each task on the first"
	if e.Start == orchestrator.Scored {
		start = "starting each task where its score says"
	}
	if len(e.Rungs) == 1 {
		start = "alone"
	}
	return fmt.Sprintf("Proposed: %s, %s.\n", s.Paint(Bold, Line(strings.Join(e.Rungs, " → "), headline)), start) +
		fmt.Sprintf(
			"Beside %s, the best single route, on tasks that the ladder was not chosen on:\n",
			Line(e.Best, nameWidth),
		) +
		fmt.Sprintf("  solved  %s points (95%% interval %s to %s)\n",
			points(held.Lead.Value), points(held.Lead.Low), points(held.Lead.High)) +
		fmt.Sprintf("  cost    %s as much, or %s a task\n", percent(held.CostShare), Dollars(held.Cost)) +
		fmt.Sprintf("This holds if your checks catch %s of wrong work.\n", percent(e.Catch))
}

func noSaving(e *report.Evaluation) string {
	best := Line(e.Best, nameWidth)
	switch e.Finding {
	case ladder.NoneSolved:
		return "No route solved any task, so there is nothing to propose."
	case ladder.OneRoute:
		return fmt.Sprintf("Only %s was measured, so there is nothing to compare.", best)
	case ladder.TooFew:
		return fmt.Sprintf("Too few tasks to tell: %s solved the most of these %d, but a ladder takes at least %d.",
			best, e.Compared, ladder.MinTasks)
	case ladder.Unpriced:
		return fmt.Sprintf("Proposed: %s alone. It solves the most, and with its cost unknown no saving can be shown.", best)
	case ladder.FarAhead:
		return fmt.Sprintf("Proposed: %s alone. It is far ahead of every other route, and no cheaper ladder keeps up.", best)
	}
	return fmt.Sprintf("Proposed: %s alone. No cheaper ladder stays within a point of it, "+
		"if your checks catch %s of wrong work.", best, percent(e.Catch))
}

// ConfigCommand returns the shell command that sets the proposed tiers, or "" if the evidence supports none.
func ConfigCommand(e *report.Evaluation) string {
	switch e.Finding {
	case ladder.NoneSolved, ladder.OneRoute, ladder.TooFew:
		return ""
	}
	command := "dsr config set"
	for _, tier := range tiers.All {
		command += fmt.Sprintf(" tiers.%s %s", tier, shell.Quote(routeYAML(e.Tiers[tier])))
	}
	return command + " defaults.start " + string(e.Start)
}

func routeYAML(route tiers.Route) string {
	var fields []string
	add := func(key, value string) {
		if value != "" {
			fields = append(fields, key+": "+strconv.Quote(value))
		}
	}
	add("provider", route.Provider)
	add("model", route.Model)
	add("reasoningEffort", string(route.Effort))
	return "{" + strings.Join(fields, ", ") + "}"
}
