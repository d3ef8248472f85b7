package render

import (
	"slices"
	"strings"

	"dsr/internal/fault"
	"dsr/internal/report"
	"dsr/internal/text"
)

// The most columns that a name and a note may take, and the most bytes of a command's output.
const (
	nameWidth   = 120
	noteWidth   = 100
	outputLimit = 4 << 10
)

// Line returns the start of s as one harmless line of at most width columns.
func Line(s string, width int) string { return Defuse(report.Headline(s, width)) }

// Gist is [Line] for a message whose lines each say a thing. It keeps them apart, and leaves out the hints.
func Gist(message string, width int) string {
	message, _ = fault.CutHintLines(message)
	var gist strings.Builder
	separator := ""
	for line := range strings.Lines(message) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		gist.WriteString(separator + line)
		separator = "; "
		if strings.ContainsAny(line[len(line)-1:], ".,:;?!") {
			separator = " "
		}
	}
	return Line(gist.String(), width)
}

// Script is [Line] for a shell script. It keeps the commands apart.
func Script(script string, width int) string { return Defuse(text.Script(script, width)) }

// Block returns s as harmless lines, each behind an indent.
func Block(s, indent string) string {
	s = Defuse(strings.TrimRight(text.Plain(s), "\n"))
	return indent + strings.ReplaceAll(s, "\n", "\n"+indent)
}

// workflowCommands are what GitHub Actions obeys when a line of a log begins "::name".
var workflowCommands = []string{
	"add-mask", "add-matcher", "add-path", "debug", "echo", "endgroup", "error", "group", "internal-set-repo-path",
	"notice", "remove-matcher", "save-state", "set-env", "set-output", "stop-commands", "warning",
}

// Defuse puts a space into each marker that would make a CI runner take a line
// of its log for a command.
func Defuse(s string) string {
	s = strings.ReplaceAll(s, "##[", "## [")
	if !strings.Contains(s, "::") {
		return s
	}
	var out strings.Builder
	for s != "" {
		end := strings.IndexAny(s, "\r\n") + 1
		if end == 0 {
			end = len(s)
		}
		line := s[:end]
		if isWorkflowCommand(line) {
			line = strings.Replace(line, "::", ": :", 1)
		}
		out.WriteString(line)
		s = s[end:]
	}
	return out.String()
}

func isWorkflowCommand(line string) bool {
	rest, found := strings.CutPrefix(strings.TrimSpace(line), "::")
	end := strings.IndexAny(rest, " :")
	return found && end > 0 && slices.Contains(workflowCommands, strings.ToLower(rest[:end]))
}
