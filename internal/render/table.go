package render

import (
	"fmt"
	"strconv"
	"strings"

	"dsr/internal/report"
	"dsr/orchestrator"
)

const taskAlign = "llllrrrrl"

var taskHeader = []string{"Task", "Status", "Tier", "Model", "Tries", "Files", "Time", "Cost", "Note"}

// TaskTable returns a row for each task and child, then the totals.
func (s Screen) TaskTable(r *report.Result) string {
	var rows [][]string
	for task := range r.All() {
		row := s.taskRow(task)
		row[0] = strings.Repeat("  ", strings.Count(task.ID, "/")) + row[0]
		rows = append(rows, row)
	}
	var out strings.Builder
	if len(rows) > 0 {
		out.WriteString(s.Table(taskAlign, taskHeader, rows, "Model", "Files", "Tries", "Time", "Tier", "Cost") + "\n")
	}
	out.WriteString(Totals(r) + "\n")
	if where := Whereabouts(r); where != "" {
		out.WriteString(where + "\n")
	}
	if r.Evaluation != nil {
		out.WriteString("\n" + s.Evaluation(r.Evaluation))
	}
	return out.String()
}

// taskRow returns a task's cells under taskHeader.
func (s Screen) taskRow(t *report.Task) []string {
	id, status := Line(t.ID, nameWidth), s.Ending(t.Status, t.Decision)
	if t.Started.IsZero() {
		return []string{id, status, "-", "-", "-", "-", "-", "-", taskNote(t)}
	}
	tries := len(t.Attempts)
	for _, attempt := range t.Attempts {
		tries += attempt.Repairs
	}
	tier, model := "-", "-"
	if t.Model != "" {
		tier, model = s.tierChange(t), ShortRoute(t.Model, string(t.Effort))
	}
	return []string{
		id, status, tier, model, strconv.Itoa(tries), strconv.Itoa(len(t.Files)),
		Duration(t.Seconds), Cost(t.Usage), taskNote(t),
	}
}

// tierChange gives the tier that a task began on and, if it is another, the one it reached.
func (s Screen) tierChange(t *report.Task) string {
	if len(t.Attempts) == 0 || t.Attempts[0].Tier == t.Tier {
		return s.Tier(t.Tier)
	}
	return s.Tier(t.Attempts[0].Tier) + " → " + s.Tier(t.Tier)
}

func taskNote(t *report.Task) string {
	var notes []string
	if t.Measured() {
		notes = append(notes, gradeOf(t))
	}
	if t.Choice != nil && t.Choice.By != orchestrator.ByNone {
		notes = append(notes, fmt.Sprint("candidate ", orchestrator.CandidateNumber(t.Choice.Candidate), " won"))
	}
	notes = append(notes, findings(t)...)
	if t.Reused != "" {
		notes = append(notes, "reused from "+t.Reused)
	}
	if t.Mends > 0 {
		notes = append(notes, Count(t.Mends, "mend"))
	}
	if len(t.Refusals) > 0 {
		notes = append(notes, Count(len(t.Refusals), "refusal"))
	}
	if t.Decision != nil {
		notes = append(notes, Gist(t.Decision.Reasons, noteWidth))
	}
	if t.Error != nil {
		notes = append(notes, Gist(*t.Error, noteWidth))
	}
	return Line(strings.Join(notes, "; "), noteWidth)
}

// RunTable returns a row for each run, with its folder if folders is set.
func (s Screen) RunTable(runs []report.Summary, folders bool) string {
	const folderColumn, promptWidth = 6, 60
	header := []string{"Run", "Status", "Started", "Passed", "Time", "Cost", "", "Task"}
	rows := make([][]string, len(runs))
	for i, run := range runs {
		passed := fmt.Sprintf("%d/%d", run.Counts[orchestrator.Passed], run.Tasks)
		rows[i] = []string{
			run.Run, s.Status(run.Status), run.Started.Local().Format(dateLayout), passed,
			Duration(run.Seconds), Cost(run.Usage), "", Line(run.Prompt, promptWidth),
		}
		if folders {
			header[folderColumn] = "Folder"
			rows[i][folderColumn] = Line(run.Dir, 2*nameWidth)
		}
	}
	return s.Table("lllrrr", header, rows, "Started", "Time", "Cost")
}
