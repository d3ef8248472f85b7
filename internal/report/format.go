package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"dsr/internal/text"
	"dsr/orchestrator"
)

// Line returns the start of s as one harmless line of at most width columns.
func Line(s string, width int) string {
	s = strings.TrimSpace(s)
	if most := 16 * width; len(s) > most {
		s = strings.ToValidUTF8(s[:most], "") + "…"
	}
	return Defuse(text.Line(s, width))
}

// Block returns s as harmless lines, each behind an indent.
func Block(s, indent string) string {
	return indent + strings.ReplaceAll(Defuse(strings.TrimRight(text.Plain(s), "\n")), "\n", "\n"+indent)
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
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), "::"); ok {
			name := strings.ToLower(rest[:max(strings.IndexAny(rest, " :"), 0)])
			if slices.Contains(workflowCommands, name) {
				line = strings.Replace(line, "::", ": :", 1)
			}
		}
		out.WriteString(line)
		s = s[end:]
	}
	return out.String()
}

// Dollars writes an amount with enough digits to tell it from nothing.
func Dollars(usd float64) string {
	switch {
	case usd == 0 || usd >= 1:
		return fmt.Sprintf("$%.2f", usd)
	case usd < 0.00005:
		return "<$0.0001"
	}
	return fmt.Sprintf("$%.4f", usd)
}

// Cost writes what a usage cost, which is never $0 when a price is unknown.
func Cost(usage orchestrator.Usage) string {
	if usage.Unpriced {
		return "unknown"
	}
	return Dollars(usage.CostUSD)
}

// Duration writes a time to the precision that a person cares for.
func Duration(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second)).Round(100 * time.Millisecond)
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", int(d.Minutes()), int(d.Seconds())%60)
	}
	return fmt.Sprintf("%dh%02dm", int(d.Hours()), int(d.Minutes())%60)
}

// Count writes "1 file" or "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func tokens(n int) string {
	switch {
	case n < 1000:
		return fmt.Sprint(n)
	case n < 999_950:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1fM", float64(n)/1e6)
}

// Spend writes a usage in full.
func Spend(usage orchestrator.Usage) string {
	cost := Cost(usage)
	if usage.Unpriced {
		cost = "cost unknown"
	}
	return fmt.Sprintf("%s, %s tokens in (%s cached), %s out", cost,
		tokens(usage.InputTokens), tokens(usage.CachedTokens), tokens(usage.OutputTokens))
}
