package conflict

import (
	"path"
	"slices"
	"strings"
)

// IsChangelog reports whether a file is a list of changes for people to read. Entries that were added to
// one place in such a file can stand in any order, which is not so of code or data.
func IsChangelog(file string) bool {
	name, extension := path.Base(file), path.Ext(file)
	if !slices.Contains([]string{"", ".md", ".markdown", ".rst", ".txt", ".adoc"}, strings.ToLower(extension)) {
		return false
	}
	stem, _, _ := strings.Cut(strings.ToLower(name), ".") // as in CHANGELOG.zh-CN.md
	stem = strings.NewReplacer("-", "", "_", "", " ", "").Replace(stem)
	return strings.HasPrefix(stem, "changelog") ||
		slices.Contains([]string{"changes", "history", "news", "releases", "releasenotes", "whatsnew"}, stem)
}

// keepAdditions returns a hunk's lines with the changes of both sides, if one only added lines around the base.
func (h hunk) keepAdditions() (lines []string, ok bool) {
	oursBefore, oursAfter, oursAdds := around(h.ours, h.base)
	theirsBefore, theirsAfter, theirsAdds := around(h.theirs, h.base)
	switch {
	case oursAdds && theirsAdds:
		return slices.Concat(combine(oursBefore, theirsBefore), h.base, combine(oursAfter, theirsAfter)), true
	case theirsAdds:
		return slices.Concat(theirsBefore, h.ours, theirsAfter), true
	case oursAdds:
		return slices.Concat(oursBefore, h.theirs, oursAfter), true
	}
	return nil, false
}

// around returns the lines before and after a block, if they hold it whole.
func around(lines, block []string) (before, after []string, found bool) {
	for i := 0; i+len(block) <= len(lines); i++ {
		if slices.Equal(lines[i:i+len(block)], block) {
			return lines[:i], lines[i+len(block):], true
		}
	}
	return nil, nil, false
}

// combine joins two runs of lines that were added at one place. Where both start the same section, it stands once.
func combine(ours, theirs []string) []string {
	sections := sectionsOf(ours)
	for n, added := range sectionsOf(theirs) {
		i := 0 // the lines before any heading
		if n > 0 {
			i = 1 + slices.IndexFunc(sections[1:], func(section []string) bool { return section[0] == added[0] })
		}
		if n > 0 && (i == 0 || !sameParent(sections, i, theirs, added[0])) {
			sections = append(sections, added)
		} else {
			sections[i] = addEntries(sections[i], added)
		}
	}
	return slices.Concat(sections...)
}

// sameParent reports whether a heading of theirs stands under the same higher heading as sections[i], if any.
func sameParent(sections [][]string, i int, theirs []string, heading string) bool {
	parent := func(before []string) string {
		for _, line := range slices.Backward(before) {
			if level := levelOf(line); level > 0 && level < levelOf(heading) {
				return line
			}
		}
		return ""
	}
	return parent(slices.Concat(sections[:i]...)) == parent(theirs[:slices.Index(theirs, heading)])
}

// levelOf returns the level of a Markdown heading, or 0 for any other line.
func levelOf(line string) int {
	signs, _, _ := strings.Cut(line, " ")
	if strings.Trim(signs, "#") != "" {
		return 0
	}
	return len(signs)
}

// sectionsOf splits lines before each heading. The first part has no heading, and may be empty.
func sectionsOf(lines []string) [][]string {
	sections := [][]string{nil}
	for _, line := range lines {
		if levelOf(line) > 0 {
			sections = append(sections, nil)
		}
		sections[len(sections)-1] = append(sections[len(sections)-1], line)
	}
	return sections
}

// addEntries adds the lines of another version of a section, but for those with which both start and the
// blank ones with which both end.
func addEntries(section, other []string) []string {
	start := 0
	for start < min(len(section), len(other)) && section[start] == other[start] {
		start++
	}
	end, otherEnd := max(lengthOfText(section), start), max(lengthOfText(other), start)
	blanks := section[end:]
	if len(other)-otherEnd > len(blanks) {
		blanks = other[otherEnd:]
	}
	return slices.Concat(section[:end], other[start:otherEnd], blanks)
}

// lengthOfText returns the number of lines, less the blank ones at the end.
func lengthOfText(lines []string) int {
	n := len(lines)
	for n > 0 && strings.TrimSpace(lines[n-1]) == "" {
		n--
	}
	return n
}
