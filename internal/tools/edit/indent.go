package edit

import (
	"slices"
	"strings"
)

// level is one indentation as the model wrote it, and as the file has it.
type level struct{ written, actual string }

// A reindent gives the file's indentation for one that the model wrote, if that is certain.
type reindent func(written string) (actual string, ok bool)

// indents returns the indentation of each new line.
func (m match) indents(startsLine bool, step func() string) (indents []string, ok bool) {
	// An old text may begin after its line's indentation, and then tells nothing of it.
	first, rest := level{indentOf(m.old[0]), indentOf(m.found[0])}, m.levels(1)
	bare := !startsLine || isBlank(m.old[0]) || first.written == "" && first.actual != "" && fromMargin(rest)
	levels, lines := m.levels(0), m.new
	if bare {
		levels, lines = rest, m.new[1:]
		indents = append(indents, indentOf(m.new[0]))
	}
	if bare && startsLine && !isBlank(m.old[0]) {
		// With one line to go by, more lines could be meant from the margin or from that line.
		if len(rest) == 0 && !isBlank(strings.Join(lines, "")) {
			return nil, false
		}
		indents[0] = first.actual + indents[0]
		if slices.ContainsFunc(lines, func(line string) bool { return indentOf(line) == first.actual }) {
			levels = append(levels, level{first.actual, first.actual})
		}
	}
	convert := explain(levels, lines, step)
	for _, line := range lines {
		indent, ok := "", true
		if !isBlank(line) {
			indent, ok = convert(indentOf(line))
		}
		if !ok {
			return nil, false
		}
		indents = append(indents, indent)
	}
	return indents, true
}

// levels returns the different indentations of the match from a line on, shallowest first.
func (m match) levels(from int) (levels []level) {
	for i := from; i < len(m.old); i++ {
		l := level{indentOf(m.old[i]), indentOf(m.found[i])}
		if !isBlank(m.old[i]) && !slices.Contains(levels, l) {
			levels = append(levels, l)
		}
	}
	slices.SortFunc(levels, func(a, b level) int { return len(a.written) - len(b.written) })
	return levels
}

// fromMargin reports whether the model counted levels from the margin, as the file does.
func fromMargin(levels []level) bool {
	return !slices.ContainsFunc(levels, func(l level) bool { return l.written != l.actual })
}

// explain finds the one way in which the model's indentation differs from the file's.
func explain(levels []level, lines []string, step func() string) reindent {
	switch {
	case len(levels) == 0:
		return func(written string) (string, bool) { return written, true }
	case len(levels) == 1:
		return deepen(levels[0], lines, step())
	}
	for _, convert := range []reindent{shift(levels[0]), scale(levels[0], levels[1])} {
		misses := func(l level) bool {
			actual, ok := convert(l.written)
			return !ok || actual != l.actual
		}
		if !slices.ContainsFunc(levels, misses) {
			return convert
		}
	}
	return func(string) (string, bool) { return "", false }
}

// shift is for a block that was written further left or right than it stands.
func shift(l level) reindent {
	for l.written != "" && l.actual != "" && l.written[len(l.written)-1] == l.actual[len(l.actual)-1] {
		l = level{l.written[:len(l.written)-1], l.actual[:len(l.actual)-1]}
	}
	return func(written string) (string, bool) {
		rest, ok := strings.CutPrefix(written, l.written)
		return l.actual + rest, ok
	}
}

// scale is for a block that was written in other steps, such as spaces for tabs.
func scale(low, high level) reindent {
	writtenStep, actualStep := len(high.written)-len(low.written), len(high.actual)-len(low.actual)
	return func(written string) (string, bool) {
		if writtenStep <= 0 || actualStep <= 0 || strings.Trim(written, high.written[:1]) != "" {
			return "", false
		}
		scaled := (len(written) - len(low.written)) * actualStep
		width := len(low.actual) + scaled/writtenStep
		return strings.Repeat(high.actual[:1], max(width, 0)), scaled%writtenStep == 0 && width >= 0
	}
}

// deepen is for a match with one level, which doesn't show the model's step. The least
// by which a new line goes deeper is taken for it. How far a line goes back can't be told.
func deepen(l level, lines []string, actualStep string) reindent {
	writtenStep := ""
	for _, line := range lines {
		extra, deeper := strings.CutPrefix(indentOf(line), l.written)
		if deeper && extra != "" && !isBlank(line) && (writtenStep == "" || len(extra) < len(writtenStep)) {
			writtenStep = extra
		}
	}
	return func(written string) (string, bool) {
		extra, ok := strings.CutPrefix(written, l.written)
		if !ok || extra == "" || actualStep == "" || writtenStep == actualStep {
			return l.actual + extra, ok
		}
		// Spaces stand for tabs, or the reverse. Another number of spaces may be meant to line up,
		// and more than four may be two steps.
		steps := strings.Count(extra, writtenStep)
		sure := writtenStep[0] != actualStep[0] && len(writtenStep) <= 4 && steps*len(writtenStep) == len(extra)
		return l.actual + strings.Repeat(actualStep, steps), sure
	}
}

// usualStep returns what a line most often adds to the indentation of the one before it.
func usualStep(content string) (usual string) {
	counts, before := map[string]int{}, ""
	for line := range strings.Lines(content) {
		if isBlank(line) {
			continue
		}
		step, deeper := strings.CutPrefix(indentOf(line), before)
		before = indentOf(line)
		if deeper && step != "" && step != " " { // One space lines up a comment.
			counts[step]++
		}
		if counts[step] > counts[usual] {
			usual = step
		}
	}
	return usual
}
