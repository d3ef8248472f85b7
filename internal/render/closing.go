package render

import (
	"cmp"
	"fmt"
	"strings"

	"dsr/internal/report"
	"dsr/orchestrator"
)

// Counts writes counts as "2 passed, 1 failed".
func Counts(counts report.Counts) string {
	var parts []string
	for _, status := range []orchestrator.Status{
		orchestrator.Passed, orchestrator.Failed, orchestrator.Skipped, orchestrator.Cancelled,
		report.Running, report.Pending,
	} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no tasks")
}

// Totals sums a run up in a line.
func Totals(r *report.Result) string {
	return fmt.Sprintf("%s in %s; %s", Counts(r.Counts()), Duration(r.Seconds), Spend(r.Usage))
}

// Whereabouts says which branches hold a run's changes, or why none does.
func Whereabouts(r *report.Result) string {
	var names []string
	for _, shard := range append([]report.ShardRun{{Branch: r.Branch}}, r.Shards...) {
		if shard.Branch != "" {
			names = append(names, Line(shard.Branch, nameWidth))
		}
	}
	why := Line(r.NoBranch, 10*noteWidth)
	if len(names) == 0 {
		return why
	}
	return strings.TrimSuffix("the changes are on "+strings.Join(names, ", ")+"; "+why, "; ")
}

// HowToApply says how to take a finished run's branch. It is "" if there is none.
func HowToApply(r *report.Result) string {
	if r.Branch == "" || r.Status == orchestrator.Cancelled {
		return ""
	}
	return fmt.Sprintf("dsr apply %s brings the changes into the checkout", Line(r.Run, nameWidth))
}
