package edit

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Action is what a patch does to a file.
type Action string

// The actions, as a patch spells them.
const (
	Add    Action = "Add"
	Update Action = "Update"
	Delete Action = "Delete"
)

// A Section is the part of a patch that is about one file.
type Section struct {
	Action       Action
	Path, MoveTo string
	// Content is that of a file to add.
	Content string
	hunks   []hunk
}

const beginPatch, endPatch = "*** Begin Patch", "*** End Patch"

// ParsePatch reads a patch in the format that OpenAI's models are trained on. What
// stands around it, such as the marks of a here-document, is ignored.
func ParsePatch(patch string) ([]Section, error) {
	lines := strings.Split(unixLines(patch), "\n")
	begin := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) == beginPatch })
	end := len(lines) - 1
	for end > begin && strings.TrimRight(lines[end], " ") != endPatch {
		end--
	}
	// Without its end, a patch may have been cut off. A section outside it would be skipped unseen.
	if begin < 0 || end <= begin || slices.ContainsFunc(slices.Concat(lines[:begin], lines[end+1:]), isHeader) {
		return nil, fmt.Errorf("a patch starts with the line %q and ends with %q", beginPatch, endPatch)
	}
	var sections []Section
	for at := begin + 1; at < end; {
		size := 1 + slices.IndexFunc(lines[at+1:end+1], startsSection)
		first := strings.TrimSpace(lines[at])
		if first == "" || first == beginPatch || first == endPatch {
			at++
			continue
		}
		section, err := parseSection(lines[at : at+size])
		if err != nil {
			return nil, fmt.Errorf("from line %d of the patch: %w", at+1, err)
		}
		sections, at = merge(sections, section), at+size
	}
	if len(sections) == 0 {
		return nil, errors.New("the patch is empty")
	}
	return sections, nil
}

func startsSection(line string) bool {
	return isHeader(line) || strings.TrimRight(line, " ") == endPatch
}

func isHeader(line string) bool {
	_, ok := parseHeader(line)
	return ok
}

func parseHeader(line string) (Section, bool) {
	for _, action := range []Action{Add, Update, Delete} {
		if file, ok := strings.CutPrefix(line, "*** "+string(action)+" File:"); ok {
			return Section{Action: action, Path: strings.TrimSpace(file)}, true
		}
	}
	return Section{}, false
}

func parseSection(lines []string) (Section, error) {
	section, ok := parseHeader(lines[0])
	if !ok {
		return section, errors.New(`expected "*** Add File: PATH", "*** Update File: PATH" or "*** Delete File: PATH"`)
	}
	lines = withoutLastEmpty(lines[1:])
	switch section.Action {
	case Add:
		var content strings.Builder
		for _, line := range lines {
			if line != "" && line[0] != '+' {
				return section, fmt.Errorf("each line of a new file starts with +, but not %.80q", line)
			}
			content.WriteString(strings.TrimPrefix(line, "+") + "\n")
		}
		section.Content = content.String()
	case Update:
		if len(lines) > 0 && strings.HasPrefix(lines[0], "*** Move to:") {
			section.MoveTo, lines = strings.TrimSpace(strings.TrimPrefix(lines[0], "*** Move to:")), lines[1:]
		}
		section.hunks = parseHunks(lines)
		if !section.Edits() && section.MoveTo == "" {
			return section, fmt.Errorf("no line of %s is added or removed", section.Path)
		}
	}
	return section, nil
}

func withoutLastEmpty(lines []string) []string {
	for len(lines) > 0 && lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	return lines
}

// merge adds a section. Two updates of one file become one, and so do deleting it and adding it.
func merge(sections []Section, next Section) []Section {
	i := slices.IndexFunc(sections, func(s Section) bool { return path.Clean(s.Path) == path.Clean(next.Path) })
	switch {
	case i >= 0 && sections[i].Action == Delete && next.Action == Add:
		sections[i] = next
	case i >= 0 && sections[i].Action == Update && sections[i].MoveTo == "" && next.Action == Update:
		sections[i].hunks, sections[i].MoveTo = append(sections[i].hunks, next.hunks...), next.MoveTo
	default:
		return append(sections, next)
	}
	return sections
}

// Edits reports whether the section changes lines of a file that exists.
func (s Section) Edits() bool { return slices.ContainsFunc(s.hunks, hunk.changes) }
