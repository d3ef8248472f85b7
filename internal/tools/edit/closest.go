package edit

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"dsr/internal/text"
)

// What a refusal shows of the file.
const maxShownLines, maxShownBytes = 30, 3 << 10

// closest shows the lines of content that have most of the words of a text that is not there.
func closest(content, old string) string {
	lines := strings.Split(content, "\n")
	height := strings.Count(strings.Trim(old, "\n"), "\n") + 1
	missing, total := map[string]int{}, 0 // how often each word of old is lacking in the window
	for _, word := range words(old) {
		missing[word]++
		total += len(word)
	}
	score, bestScore, bestEnd := 0, 0, 0
	slide := func(line string, by int) {
		for _, word := range words(line) {
			if before, wanted := missing[word]; wanted {
				missing[word] -= by
				score += (max(before, 0) - max(before-by, 0)) * len(word)
			}
		}
	}
	for i, line := range lines {
		slide(line, 1)
		if i >= height {
			slide(lines[i-height], -1)
		}
		if score > bestScore {
			bestScore, bestEnd = score, i+1
		}
	}
	if bestScore == 0 || bestScore*3 < total {
		return "nothing is like it, so read the file and copy the text exactly"
	}
	return show(lines, max(bestEnd-height-1, 0), min(bestEnd+max(height/2, 1), len(lines)), old)
}

func words(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// showLines shows the whole lines of a span.
func showLines(content string, s span, old string) string {
	from := strings.Count(content[:s.start], "\n")
	to := from + strings.Count(strings.TrimSuffix(content[s.start:s.end], "\n"), "\n") + 1
	return show(strings.Split(content, "\n"), from, to, old)
}

// show quotes some lines or, of too many, those from just before the first that old lacks.
func show(lines []string, from, to int, old string) string {
	if to == len(lines) && lines[to-1] == "" {
		to--
	}
	written := strings.Split(old, "\n")
	isWritten := func(i int) bool { return slices.Contains(written, strings.TrimSuffix(lines[i], "\r")) }
	for to-from > maxShownLines && isWritten(from+2) {
		from++
	}
	to = min(to, from+maxShownLines)
	shown := text.Clip(unixLines(strings.Join(lines[from:to], "\n")), maxShownBytes)
	return fmt.Sprintf("copy from the closest lines, %d-%d:\n%s", from+1, to, shown)
}
