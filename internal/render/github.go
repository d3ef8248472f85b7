package render

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"dsr/internal/report"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// GitHub drops a step's summary past 1 MiB, and its annotations past ten.
const (
	summaryLimit    = 256 << 10
	annotationLimit = 10
)

// Markdown returns the run as a summary for a step of GitHub Actions. Tasks that
// did not pass come first, so that they are the last to be left out.
func Markdown(r *report.Result) string {
	var out strings.Builder
	fmt.Fprintf(&out, "### dsr: %s\n\n%s\n\n", escapeMarkdown(string(r.Status)), escapeMarkdown(Totals(r)))
	for _, line := range []string{Line(r.Message(), 4*noteWidth), Whereabouts(r)} {
		if line != "" {
			out.WriteString(escapeMarkdown(line) + "\n\n")
		}
	}
	if r.Evaluation != nil {
		out.WriteString(Block(Screen{}.Evaluation(r.Evaluation), "    ") + "\n\n")
	}
	if len(r.Tasks) == 0 {
		return out.String()
	}
	out.WriteString("| " + strings.Join(taskHeader, " | ") + " |\n|")
	out.WriteString(strings.NewReplacer("l", " :-- |", "r", " --: |").Replace(taskAlign) + "\n")
	rank := map[orchestrator.Status]int{orchestrator.Failed: -1, orchestrator.Passed: 1}
	tasks := slices.Clone(r.Tasks)
	slices.SortStableFunc(tasks, func(a, b *report.Task) int { return rank[a.Status] - rank[b.Status] })
	for i, task := range tasks {
		if out.Len() > summaryLimit {
			fmt.Fprintf(&out, "\n%s left out.\n", Count(len(tasks)-i, "more task"))
			break
		}
		for _, cell := range (Screen{}).taskRow(task) {
			out.WriteString("| " + escapeMarkdown(cell) + " ")
		}
		out.WriteString("|\n")
	}
	return out.String() + "\n"
}

// escapeMarkdown keeps one line from being read as markup, a link or a mention.
func escapeMarkdown(line string) string {
	var out strings.Builder
	for _, r := range line {
		switch {
		case r == '<':
			out.WriteString("&lt;")
		case r == '>':
			out.WriteString("&gt;")
		case r == '&':
			out.WriteString("&amp;")
		case r <= unicode.MaxASCII && strings.ContainsRune("\\`*_[]|~!#$@:", r):
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return strings.ReplaceAll(out.String(), "www.", `www\.`)
}

// Annotations returns the workflow commands that mark each failure on GitHub.
func Annotations(r *report.Result) string {
	data := strings.NewReplacer("%", "%25", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	var lines []string
	annotate := func(title, message string) {
		title = property.Replace(Line(title, nameWidth))
		message = data.Replace(Block(text.Clip(message, outputLimit), ""))
		lines = append(lines, fmt.Sprintf("::error title=%s::%s\n", title, message))
	}
	if r.Error != nil {
		annotate("dsr", *r.Error)
	}
	for _, task := range r.Tasks {
		if task.Status == orchestrator.Failed && !task.Measured() {
			annotate("dsr task "+task.ID, task.Message()+"\n"+task.ErrorOutput)
		}
	}
	if len(lines) > annotationLimit {
		more := len(lines) - annotationLimit + 1
		lines = lines[:annotationLimit-1]
		annotate("dsr", fmt.Sprintf("%d more tasks failed", more))
	}
	if len(lines) == 0 && r.Status != orchestrator.Passed {
		annotate("dsr", fmt.Sprintf("the run was %s: %s", r.Status, Counts(r.Counts())))
	}
	return strings.Join(lines, "")
}
