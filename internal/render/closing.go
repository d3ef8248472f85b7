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

// Failures says why each task that did not pass did not, and what broke the
// run if anything did. Tasks that ended in the same way share an entry.
func (s Screen) Failures(r *report.Result) string {
	type ending struct {
		status               orchestrator.Status
		message, output, ref string
	}
	var order []ending
	ids := map[ending][]string{}
	for _, task := range r.Tasks {
		if task.Status == orchestrator.Passed || task.Open() || task.Cause == orchestrator.CauseDropped || task.Measured() {
			continue
		}
		key := ending{task.Status, task.Message(), task.ErrorOutput, task.Ref}
		if ids[key] == nil {
			order = append(order, key)
		}
		ids[key] = append(ids[key], task.ID)
	}
	var out strings.Builder
	for _, key := range order {
		fmt.Fprintf(&out, "dsr: %s %s: %s\n", someTasks(ids[key]), s.Status(key.status), Block(key.message, ""))
		if strings.TrimSpace(key.output) != "" {
			out.WriteString(Block(key.output, "  | ") + "\n")
		}
		if key.ref != "" {
			fmt.Fprintf(&out, "hint: its work is kept at %s\n", Line(key.ref, 2*nameWidth))
		}
	}
	if r.Error != nil {
		fmt.Fprintf(&out, "dsr: %s\n", Block(*r.Error, ""))
	}
	if r.Status == orchestrator.Cancelled && r.Shards == nil {
		fmt.Fprintf(&out, "hint: dsr resume %s goes on from here\n", Line(r.Run, nameWidth))
	}
	return out.String()
}

func someTasks(ids []string) string {
	const most = 8
	if len(ids) == 1 {
		return "task " + Line(ids[0], nameWidth)
	}
	names := "tasks " + Line(strings.Join(ids[:min(len(ids), most)], ", "), most*nameWidth)
	if len(ids) > most {
		names += fmt.Sprintf(" and %d more", len(ids)-most)
	}
	return names
}
