package report

import (
	"fmt"
	"strings"

	"dsr/orchestrator"
)

// Page returns a run for a person: its one task with the answer, or else its table.
func (r *Result) Page(s Screen) string {
	if len(r.Tasks) != 1 {
		return r.heading(s) + "\n" + r.Table(s) + r.Failures(s)
	}
	task := r.Tasks[0]
	page := r.heading(s) + "\n" + task.Sheet(s)
	for _, part := range []string{task.Answer, r.Whereabouts(), r.Message()} {
		if strings.TrimSpace(part) != "" {
			page += "\n" + Block(part, "") + "\n"
		}
	}
	return page
}

func (r *Result) heading(s Screen) string {
	line := fmt.Sprintf("%s %s: dsr %s, started %s", s.Paint(Bold, "run "+r.Run), s.Status(r.Status), r.Command,
		r.Started.Local().Format(dateLayout))
	if r.Commit != "" {
		line += fmt.Sprintf(" from commit %.8s", r.Commit)
	}
	for _, warning := range r.Warnings {
		line += "\n" + s.Paint(Yellow, "warning: ") + Block(warning, "")
	}
	return line + "\n"
}

const dateLayout = "2006-01-02 15:04"

// Sheet returns all that a result holds of a task, but for its answer.
func (t *Task) Sheet(s Screen) string {
	var out strings.Builder
	fact := func(name, value string) {
		if strings.TrimSpace(value) != "" {
			const indent = "           "
			fmt.Fprintf(&out, "%s%s%s\n", s.Paint(Faint, name), indent[len(name):], Block(value, indent)[len(indent):])
		}
	}
	fmt.Fprintf(&out, "%s %s\n", s.Paint(Bold, "task "+Line(t.ID, nameWidth)), s.Status(t.Status))
	fact("prompt", t.Prompt)
	if t.Verified {
		fact("check", "passed")
	}
	fact("error", t.Message()+"\n"+t.ErrorOutput)
	if t.Score != nil {
		fact("score", strings.TrimSuffix(fmt.Sprintf("%.3g: %s", *t.Score, strings.Join(t.Reasons, ", ")), ": "))
	}
	fact("mode", t.Mode)
	for i, attempt := range t.Attempts {
		fact(fmt.Sprint("attempt ", i+1), attempt.describe())
	}
	fact("refused", strings.Join(t.Refusals, "\n"))
	fact("warnings", strings.Join(t.Warnings, "\n"))
	fact("files", strings.Join(t.Files, "\n"))
	fact("kept at", t.Ref)
	fact("reused", t.Reused)
	for _, child := range t.Children {
		fact("child", fmt.Sprintf("%s %s: %s", child.ID, child.Status, child.Prompt))
	}
	if !t.Started.IsZero() {
		fact("took", Duration(t.Seconds)+"; "+Spend(t.Usage))
	}
	return out.String()
}

func (a Attempt) describe() string {
	line := fmt.Sprintf("%s on %s, %s", a.Status, a.Tier, a.Used())
	if a.Asked != a.Used() {
		line += fmt.Sprintf(" in place of %s", a.Asked)
	}
	line += "; " + Count(a.Turns, "turn")
	if a.Repairs > 0 {
		line += ", " + Count(a.Repairs, "repair")
	}
	return line + "\n" + a.Message()
}

// RunTable returns a row for each run, with its folder if folders is set.
func (s Screen) RunTable(runs []Summary, folders bool) string {
	header := []string{"Run", "Status", "Started", "Passed", "Time", "Cost", "", "Task"}
	rows := make([][]string, len(runs))
	for i, run := range runs {
		rows[i] = []string{
			run.Run, s.Status(run.Status), run.Started.Local().Format(dateLayout),
			fmt.Sprintf("%d/%d", run.Counts[orchestrator.Passed], run.Tasks), Duration(run.Seconds), Cost(run.Usage),
			"", Line(run.Prompt, 60),
		}
		if folders {
			header[6], rows[i][6] = "Folder", Line(run.Dir, 2*nameWidth)
		}
	}
	return s.Table("lllrrr", header, rows, "Started", "Time", "Cost")
}
