package render

import (
	"fmt"
	"strings"

	"dsr/internal/report"
	"dsr/orchestrator"
)

// Run returns a run for a person: its one task with the answer, or else its table.
func (s Screen) Run(r *report.Result) string {
	page := s.heading(r) + "\n"
	if len(r.Tasks) != 1 {
		return page + s.TaskTable(r) + s.Failures(r)
	}
	task := r.Tasks[0]
	page += s.Task(task)
	for _, part := range []string{task.Answer, Whereabouts(r), r.Message()} {
		if strings.TrimSpace(part) != "" {
			page += "\n" + Block(part, "") + "\n"
		}
	}
	return page
}

func (s Screen) heading(r *report.Result) string {
	started := r.Started.Local().Format(dateLayout)
	line := fmt.Sprintf("%s %s: dsr %s, started %s", s.Paint(Bold, "run "+r.Run), s.Status(r.Status), r.Command, started)
	if r.Commit != "" {
		line += fmt.Sprintf(" from commit %.8s", r.Commit)
	}
	for _, warning := range r.Warnings {
		line += "\n" + s.Paint(Yellow, "warning: ") + Block(warning, "")
	}
	return line + "\n"
}

// Task returns all that a result holds of a task, but for its answer.
func (s Screen) Task(t *report.Task) string {
	var out strings.Builder
	fact := func(name, value string) { out.WriteString(s.fact(name, value)) }
	fmt.Fprintf(&out, "%s %s\n", s.Paint(Bold, "task "+Line(t.ID, nameWidth)), s.Ending(t.Status, t.Decision))
	fact("prompt", t.Prompt)
	fact("check", describeEvidence(t))
	fact("unverified", t.Unverified)
	fact("review", describeReview(t.Review))
	fact("error", t.Message()+"\n"+t.ErrorOutput)
	if t.Score != nil {
		fact("score", strings.TrimSuffix(fmt.Sprintf("%.3g: %s", *t.Score, strings.Join(t.Reasons, ", ")), ": "))
	}
	fact("mode", t.Mode)
	for i, attempt := range t.Attempts {
		fact(fmt.Sprint("attempt ", i+1), describeAttempt(attempt))
	}
	if t.Choice != nil {
		fact("chosen", describeChoice(*t.Choice))
	}
	if t.Measured() {
		fact("graded", gradeOf(t))
	}
	fact("refused", strings.Join(t.Refusals, "\n"))
	fact("warnings", strings.Join(t.Warnings, "\n"))
	fact("files", strings.Join(t.Files, "\n"))
	fact("kept at", t.Ref)
	fact("reused", t.Reused)
	for _, child := range t.Children {
		fact("child", fmt.Sprintf("%s %s: %s", child.ID, Screen{}.Ending(child.Status, child.Decision), child.Prompt))
	}
	if !t.Started.IsZero() {
		fact("took", Duration(t.Seconds)+"; "+Spend(t.Usage))
	}
	return out.String()
}

// fact returns a name with its value in a column beside it, or "" if there is no value.
func (s Screen) fact(name, value string) string {
	const indent = "           "
	if strings.TrimSpace(value) == "" {
		return ""
	}
	padding := indent[min(len(name), len(indent)-1):]
	return s.Paint(Faint, name) + padding + Block(value, indent)[len(indent):] + "\n"
}

func describeChoice(choice orchestrator.Choice) string {
	switch choice.By {
	case orchestrator.ByGates:
		return choice.Candidate + ", the only one that passed"
	case orchestrator.ByEvidence:
		return choice.Candidate + ", which has the strongest evidence"
	case orchestrator.ByJudge:
		return choice.Candidate + ", by the judge\n" + choice.Reasons
	case orchestrator.BySize:
		return choice.Candidate + ", the smallest change"
	}
	return ""
}

func describeAttempt(a report.Attempt) string {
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
