// Package conflict reads the text in which git has marked conflicts, and settles those of changelogs.
package conflict

import (
	"slices"
	"strings"
)

// The markers that an agent is shown, whatever labels git gave.
const (
	markOurs      = "<<<<<<< merged work"
	markBase      = "||||||| before both"
	markSeparator = "======="
	markTheirs    = ">>>>>>> your work"
)

// A hunk is one conflict. Each line keeps its ending.
type hunk struct{ ours, base, theirs []string }

// Rewrite takes text with conflicts in git's diff3 style, whose two sides have the given labels. If it is a
// changelog's, it settles those in which a side only adds lines. It gives the rest plain labels, and counts them.
func Rewrite(text, oursLabel, theirsLabel string, changelog bool) (rewritten string, found, left int) {
	var out, inside []string
	for line := range strings.Lines(text) {
		switch {
		case inside == nil && isMarker(line, '<') && strings.Contains(line, oursLabel):
			inside = []string{line}
		case inside == nil:
			out = append(out, line)
		case isMarker(line, '>') && strings.Contains(line, theirsLabel):
			lines, settled := settle(inside[1:], endingOf(line), changelog)
			out, inside = append(out, lines...), nil
			found++
			if !settled {
				left++
			}
		default:
			inside = append(inside, line)
		}
	}
	return strings.Join(append(out, inside...), ""), found, left
}

// settle returns what should stand in place of a conflict, given the lines between its outer markers.
func settle(inside []string, ending string, changelog bool) (lines []string, settled bool) {
	isSeparator := func(line string) bool { return strings.TrimRight(line, "\r\n") == markSeparator }
	base := slices.IndexFunc(inside, func(line string) bool { return isMarker(line, '|') })
	if base < 0 {
		return slices.Concat([]string{markOurs + ending}, inside, []string{markTheirs + ending}), false
	}
	rest := inside[base+1:]
	// A heading may be underlined just as the sides are separated, and then they can't be told apart.
	separator := slices.IndexFunc(rest, isSeparator)
	if changelog && separator >= 0 && !slices.ContainsFunc(rest[separator+1:], isSeparator) {
		if lines, ok := (hunk{inside[:base], rest[:separator], rest[separator+1:]}).keepAdditions(); ok {
			return lines, true
		}
	}
	return slices.Concat(
		[]string{markOurs + ending}, inside[:base], []string{markBase + ending}, rest, []string{markTheirs + ending},
	), false
}

func endingOf(line string) string {
	if strings.HasSuffix(line, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// isMarker reports whether a line is seven of a sign, and perhaps a label.
func isMarker(line string, sign byte) bool {
	signs, _, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
	return len(signs) == len(markSeparator) && strings.Trim(signs, string(sign)) == ""
}

// Markers counts the lines of a text that look like conflict markers.
func Markers(text string) (count int) {
	for line := range strings.Lines(text) {
		if line != "" && strings.IndexByte("<|=>", line[0]) >= 0 && isMarker(line, line[0]) {
			count++
		}
	}
	return count
}
