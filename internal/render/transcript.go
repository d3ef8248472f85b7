package render

import (
	"fmt"
	"strings"
	"time"

	"dsr/internal/report"
)

// Transcript returns entries as text for a person.
func (s Screen) Transcript(entries []report.Entry) string {
	var out strings.Builder
	for _, entry := range entries {
		ink := Faint
		switch {
		case entry.Failed:
			ink = Red
		case entry.Kind == "user" || entry.Kind == "assistant" || entry.Kind == "attempt":
			ink = Bold
		case entry.Kind == "call" || entry.Kind == "command":
			ink = Blue
		}
		title := Line(entry.Kind+" "+entry.Name, 4*noteWidth)
		fmt.Fprintf(&out, "%s %s\n", s.Paint(Faint, entry.Time.Local().Format(time.TimeOnly)), s.Paint(ink, title))
		if strings.TrimSpace(entry.Text) != "" {
			out.WriteString(Block(entry.Text, "    ") + "\n")
		}
	}
	return out.String()
}

// Patch returns a patch for a person.
func (s Screen) Patch(patch string) string {
	var out strings.Builder
	inHunk := false
	for line := range strings.SplitSeq(Block(patch, ""), "\n") {
		switch {
		case strings.HasPrefix(line, "@@"):
			line, inHunk = s.Paint(Cyan, line), true
		case !inHunk || strings.HasPrefix(line, "diff "):
			line, inHunk = s.Paint(Bold, line), false
		case strings.HasPrefix(line, "+"):
			line = s.Paint(Green, line)
		case strings.HasPrefix(line, "-"):
			line = s.Paint(Red, line)
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}
