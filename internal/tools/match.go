package tools

import (
	"strings"
	"unicode/utf8"
)

// tolerance says which differences a match overlooks.
type tolerance int

const (
	exact tolerance = iota
	ignoreLineEnds
	loose // also the kind of quotes, and the kind and amount of space
)

// span is a range of bytes in a file.
type span struct{ start, end int }

// findSpans returns where old occurs in content. Overlapping ones show that an edit is ambiguous.
func findSpans(content, old string, level tolerance, overlapping bool) []span {
	haystack, origin := fold(content, level)
	needle, _ := fold(old, level)
	var spans []span
	for from := 0; needle != ""; {
		i := strings.Index(haystack[from:], needle)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(needle)
		spans = append(spans, span{origin(start), origin(end)})
		// One overlap is proof enough, and all of them could take quadratic time.
		if from = end; overlapping && len(spans) == 1 {
			from = start + 1
		}
	}
	return spans
}

// fold removes the differences that level overlooks. It also returns the way back
// from an offset in the result to one in s.
func fold(s string, level tolerance) (folded string, origin func(int) int) {
	if level == exact || level == ignoreLineEnds && !strings.Contains(s, "\r\n") {
		return s, func(i int) int { return i }
	}
	out, offsets := make([]byte, 0, len(s)), make([]int32, 0, len(s)+1)
	for i := 0; i < len(s); {
		b, width := foldNext(s[i:], level)
		out, offsets = append(out, b), append(offsets, int32(i))
		i += width
	}
	offsets = append(offsets, int32(len(s)))
	return string(out), func(i int) int { return int(offsets[i]) }
}

// foldNext returns the byte that stands for the first width bytes of s.
func foldNext(s string, level tolerance) (b byte, width int) {
	if level == loose {
		width = len(s) - len(strings.TrimLeft(s, " \t\u00A0"))
	}
	switch r, size := utf8.DecodeRuneInString(s); {
	case strings.HasPrefix(s[width:], "\r\n"):
		return '\n', width + 2
	case strings.HasPrefix(s[width:], "\n"):
		return '\n', width + 1
	case width > 0:
		return ' ', width
	case level == loose && (r == '‘' || r == '’'):
		return '\'', size
	case level == loose && (r == '“' || r == '”'):
		return '"', size
	}
	return s[0], 1
}

// replaceSpans puts newText in each span, with the line endings and, after a loose
// match, the indentation that the file has there.
func replaceSpans(content string, spans []span, oldText, newText string, level tolerance) string {
	var out strings.Builder
	done, lineEnd := 0, -1
	for _, s := range spans {
		replacement := newText
		if level == loose {
			replacement = reindent(newText, oldText, content[s.start:s.end])
		}
		if lineEnd < s.start {
			if lineEnd = s.start + strings.IndexByte(content[s.start:], '\n'); lineEnd < s.start {
				lineEnd = len(content)
			}
		}
		// A last line with no ending goes by the line before it.
		crlf := strings.HasSuffix(content[:lineEnd], "\r")
		if lineEnd == len(content) && strings.Contains(replacement, "\n") {
			crlf = strings.HasSuffix(content[:strings.LastIndexByte(content[:spans[0].start], '\n')+1], "\r\n")
		}
		if crlf && level != exact {
			replacement = strings.ReplaceAll(replacement, "\n", "\r\n")
		}
		out.WriteString(content[done:s.start])
		out.WriteString(replacement)
		done = s.end
	}
	return out.String() + content[done:]
}

// reindent gives each line of newText the indentation that the file has where
// oldText had the same, or the nearest less.
func reindent(newText, oldText, found string) string {
	indentOf := func(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
	actual := map[string]string{}
	foundLines := strings.Split(found, "\n")
	for i, line := range strings.Split(oldText, "\n") {
		if strings.TrimSpace(line) != "" {
			actual[indentOf(line)] = indentOf(foundLines[i])
		}
	}
	var out strings.Builder
	for line := range strings.Lines(newText) {
		for n := len(indentOf(line)); n > 0; n-- {
			if indent, ok := actual[line[:n]]; ok {
				line = indent + line[n:]
				break
			}
		}
		out.WriteString(line)
	}
	return out.String()
}

func unixLines(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }
