package report

import (
	"cmp"
	"fmt"
	"strings"

	"dsr/orchestrator"
)

const (
	nameWidth = 120
	noteWidth = 100

	// checkNotFound begins the failure of a check whose program is missing.
	checkNotFound = "verify failed with exit code 127:"
)

// Counts holds how many tasks have each status. Children are not counted.
type Counts map[orchestrator.Status]int

// Counts counts the result's tasks.
func (r *Result) Counts() Counts {
	counts := Counts{}
	for _, task := range r.Tasks {
		counts[task.Status]++
	}
	return counts
}

// String gives the counts as "2 passed, 1 failed".
func (c Counts) String() string {
	var parts []string
	for _, status := range []orchestrator.Status{
		orchestrator.Passed, orchestrator.Failed, orchestrator.Skipped, orchestrator.Cancelled, Running, Pending,
	} {
		if c[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", c[status], status))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no tasks")
}

// Totals sums the run up in a line.
func (r *Result) Totals() string {
	return fmt.Sprintf("%s in %s; %s", r.Counts(), Duration(r.Seconds), Spend(r.Usage))
}

const taskAlign = "llllrrrrl"

var taskHeader = []string{"Task", "Status", "Tier", "Model", "Tries", "Files", "Time", "Cost", "Note"}

// row returns a task's cells under taskHeader.
func (t *Task) row(s Screen) []string {
	row := []string{Line(t.ID, nameWidth), s.Status(t.Status), "-", "-", "-", "-", "-", "-", t.note()}
	if t.Started.IsZero() {
		return row
	}
	tries := len(t.Attempts)
	for _, attempt := range t.Attempts {
		tries += attempt.Repairs
	}
	if t.Model != "" {
		row[2], row[3] = t.climb(s), ShortRoute(t.Model, string(t.Effort))
	}
	copy(row[4:], []string{fmt.Sprint(tries), fmt.Sprint(len(t.Files)), Duration(t.Seconds), Cost(t.Usage)})
	return row
}

// ShortRoute names a model and its effort, without the provider.
func ShortRoute(model, effort string) string {
	if effort != "" {
		model += " (" + effort + ")"
	}
	return Line(model, nameWidth)
}

// climb gives the tier that a task began on and, if it is another, the one it reached.
func (t *Task) climb(s Screen) string {
	if len(t.Attempts) == 0 || t.Attempts[0].Tier == t.Tier {
		return s.Tier(t.Tier)
	}
	return s.Tier(t.Attempts[0].Tier) + " → " + s.Tier(t.Tier)
}

func (t *Task) note() string {
	var notes []string
	if t.Verified {
		notes = append(notes, "verified")
	}
	if t.Reused != "" {
		notes = append(notes, "reused from "+t.Reused)
	}
	if len(t.Refusals) > 0 {
		notes = append(notes, Count(len(t.Refusals), "refusal"))
	}
	if t.Error != nil {
		notes = append(notes, *t.Error)
	}
	return Line(strings.Join(notes, "; "), noteWidth)
}

// Table returns a row for each task and child, then the totals.
func (r *Result) Table(s Screen) string {
	var rows [][]string
	for task := range r.All() {
		row := task.row(s)
		row[0] = strings.Repeat("  ", strings.Count(task.ID, "/")) + row[0]
		rows = append(rows, row)
	}
	var out strings.Builder
	if len(rows) > 0 {
		out.WriteString(s.Table(taskAlign, taskHeader, rows, "Model", "Files", "Tries", "Time", "Tier", "Cost") + "\n")
	}
	out.WriteString(r.Totals() + "\n")
	if where := r.Whereabouts(); where != "" {
		out.WriteString(where + "\n")
	}
	return out.String()
}

// Whereabouts says which branches hold the changes, or why none does.
func (r *Result) Whereabouts() string {
	var names []string
	for _, shard := range append([]ShardRun{{Branch: r.Branch}}, r.Shards...) {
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
func (r *Result) HowToApply() string {
	if r.Branch == "" || r.Status == orchestrator.Cancelled {
		return ""
	}
	return fmt.Sprintf("dsr apply %s brings the changes into the checkout", Line(r.Run, nameWidth))
}

// Failures says why each task that did not pass did not, and what broke the
// run if anything did. Tasks that ended in the same way share an entry.
func (r *Result) Failures(s Screen) string {
	type ending struct {
		status               orchestrator.Status
		message, output, ref string
	}
	var order []ending
	ids := map[ending][]string{}
	for _, task := range r.Tasks {
		if task.Status == orchestrator.Passed || task.open() {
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
		if r.Workspace == orchestrator.Worktree && strings.HasPrefix(key.message, checkNotFound) {
			out.WriteString("hint: a worktree has no ignored files, such as node_modules or .venv; install them with setup, or name them in .worktreeinclude\n")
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
