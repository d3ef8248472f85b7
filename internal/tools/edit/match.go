package edit

import (
	"strings"
	"unicode/utf8"
)

// tolerance says which differences a match overlooks.
type tolerance int

const (
	exact tolerance = iota
	ignoreLineEnds
	loose // also indentation, the kind of quotes, and the kind and amount of space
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
		from = end
		// One overlap is proof enough, and all of them could take quadratic time.
		if overlapping && len(spans) == 1 {
			from = start + 1
		}
	}
	return spans
}

// fold removes the differences that level overlooks. It also returns the way back
// from an offset in the result to one in s. Indentation goes with what follows it.
func fold(s string, level tolerance) (folded string, origin func(int) int) {
	if level == exact || level == ignoreLineEnds && !strings.Contains(s, "\r\n") {
		return s, func(i int) int { return i }
	}
	out, offsets := make([]byte, 0, len(s)), make([]int32, 0, len(s)+1)
	for i := 0; i < len(s); {
		start := i
		if level == loose && (i == 0 || s[i-1] == '\n') {
			i += len(indentOf(s[i:]))
		}
		if i == len(s) {
			s = s[:start]
			break
		}
		b, width := foldNext(s[i:], level)
		out, offsets = append(out, b), append(offsets, int32(start))
		i += width
	}
	offsets = append(offsets, int32(len(s)))
	return string(out), func(i int) int { return int(offsets[i]) }
}

// foldNext returns the byte that stands for the first width bytes of s.
func foldNext(s string, level tolerance) (b byte, width int) {
	if level == loose {
		width = len(indentOf(s))
	}
	switch r, size := utf8.DecodeRuneInString(s); {
	case strings.HasPrefix(s[width:], "\r\n"):
		return '\n', width + 2
	case strings.HasPrefix(s[width:], "\n"):
		return '\n', width + 1
	case width > 0:
		return ' ', width
	case level == loose && isCurly(r):
		return byte(straight(r)), size
	}
	return s[0], 1
}

// folded returns what a loose match sees of one line.
func folded(line string) string {
	text, _ := fold(line+"\n", loose)
	return strings.TrimSuffix(text, "\n")
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t\u00A0"))] }

func isCurly(r rune) bool { return r != straight(r) }

func straight(r rune) rune {
	switch r {
	case '‘', '’':
		return '\''
	case '“', '”':
		return '"'
	}
	return r
}
