// Package edit works out what an edit or a patch makes of a file's content. It
// touches no file, and its errors are written for the model.
//
// Start with [Replacement.Apply] or [ParsePatch]. Text that is not in the file as
// given may match loosely, with other indentation, spaces or quotes. What is then
// written has the file's own, or the edit is refused.
package edit

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// MaxGrowth is the most that one replacement may add to a file.
const MaxGrowth = 16 << 20

// A Replacement puts one text in place of another.
type Replacement struct {
	Old string `json:"old_string"`
	New string `json:"new_string"`
	// All replaces every match. Without it, there must be just one.
	All bool `json:"replace_all,omitempty"`
	// Count, if set, is how many matches there must be. All of them are replaced.
	Count int `json:"count,omitempty" jsonschema:"-"`
}

// Apply returns the edited content, and where it changed, as in "line 3".
func (r Replacement) Apply(content string) (edited, where string, err error) {
	if r.Old == r.New {
		return "", "", errors.New("old_string and new_string are the same")
	}
	level, spans := r.find(content)
	switch {
	case len(spans) == 0:
		return "", "", fmt.Errorf("old_string is not there; %s", closest(content, r.Old))
	case r.Count > 0 && len(spans) != r.Count:
		return "", "", fmt.Errorf("%d matches (%s), not the %d expected", len(spans), linesOf(content, spans), r.Count)
	case len(spans) > 1 && !r.All && r.Count == 0:
		return "", "", fmt.Errorf("%d matches (%s); add a nearby line to pick one, or set replace_all",
			len(spans), linesOf(content, spans))
	case len(spans)*(len(r.New)-len(r.Old)) > MaxGrowth:
		return "", "", fmt.Errorf("that would add more than %d MiB", MaxGrowth>>20)
	}
	where = linesOf(content, spans)
	if level == loose {
		where += ", by a loose match: the file's own indentation and quotes were kept"
	}
	edited, err = r.replace(content, spans, level)
	return edited, where, err
}

// find returns the matches at the least tolerance that has any, and sets the texts' line endings for it.
func (r *Replacement) find(content string) (tolerance, []span) {
	overlapping := !r.All && r.Count <= 1
	if unixLines(r.Old) == unixLines(r.New) { // The edit is about line endings.
		return exact, findSpans(content, r.Old, exact, overlapping)
	}
	r.Old, r.New = unixLines(r.Old), unixLines(r.New)
	spans := findSpans(content, r.Old, ignoreLineEnds, overlapping)
	if len(spans) > 0 || isBlank(r.Old) {
		return ignoreLineEnds, spans
	}
	return loose, findSpans(content, r.Old, loose, overlapping)
}

// replace puts the new text in each span, with the line endings that the file has there.
func (r Replacement) replace(content string, spans []span, level tolerance) (string, error) {
	var out strings.Builder
	file, endings := newStyle(content), lineEndings{content: content}
	done := 0
	for _, s := range spans {
		text := r.New
		if level == loose {
			startsLine := s.start == 0 || content[s.start-1] == '\n'
			fitted, ok := file.fit(unixLines(content[s.start:s.end]), r.Old, r.New, startsLine)
			if !ok {
				return "", fmt.Errorf("old_string differs in indentation, spaces or quotes, "+
					"so new_string may not fit; %s", showLines(content, s, r.Old))
			}
			text = fitted
		}
		if level != exact && endings.crlfAt(s.start) {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		out.WriteString(content[done:s.start])
		out.WriteString(text)
		done = s.end
	}
	return out.String() + content[done:], nil
}

// Insert puts text on lines of its own after a line, which is 0 for the top of the file.
func Insert(content string, after int, text string) (edited, where string, err error) {
	file := splitLines(content)
	if after < 0 || after > len(file.lines) {
		return "", "", fmt.Errorf("insert_line must be from 0 to %d", len(file.lines))
	}
	file.replace(after, after, strings.Split(strings.TrimSuffix(unixLines(text), "\n"), "\n"))
	return file.String(), fmt.Sprint("line ", after+1), nil
}

// linesOf names the lines on which the first few spans start.
func linesOf(content string, spans []span) string {
	var numbers []int
	line, counted := 1, 0
	for _, s := range spans {
		line += strings.Count(content[counted:s.start], "\n")
		numbers, counted = append(numbers, line), s.start
	}
	return nameLines(numbers)
}

func nameLines(numbers []int) string {
	const few = 10
	var names []string
	for _, n := range numbers[:min(len(numbers), few)] {
		names = append(names, strconv.Itoa(n))
	}
	switch {
	case len(numbers) == 1:
		return "line " + names[0]
	case len(numbers) > few:
		names[few-1] += fmt.Sprintf(" and %d more", len(numbers)-few)
	}
	return "lines " + strings.Join(names, ", ")
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }
