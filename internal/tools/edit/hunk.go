package edit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// hunk replaces a run of lines.
type hunk struct {
	// anchors are lines that come before it, each after the last, such as a class and its method.
	anchors []string
	// number is the line at which a unified diff says that it starts; 0 if unknown.
	number   int
	old, new []string
	// atStart and atEnd tie it to one end of the file.
	atStart, atEnd bool
}

func (h hunk) changes() bool { return !slices.Equal(h.old, h.new) }

func parseHunks(lines []string) (hunks []hunk) {
	for len(lines) > 0 {
		var h hunk
		for len(lines) > 0 && strings.HasPrefix(lines[0], "@@") {
			h.parseHeader(lines[0])
			lines = lines[1:]
		}
		size := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "@@") })
		if size < 0 {
			size = len(lines)
		}
		for _, line := range withoutLastEmpty(lines[:size]) {
			h.parseLine(line)
		}
		lines = lines[size:]
		if len(h.old)+len(h.new) > 0 {
			hunks = append(hunks, h)
		}
	}
	return hunks
}

func (h *hunk) parseHeader(line string) {
	_, err := fmt.Sscanf(line, "@@ -%d", &h.number)
	h.atStart = err == nil && h.number == 0
	if anchor := strings.Trim(line, "@ "); err != nil && anchor != "" {
		h.anchors = append(h.anchors, strings.TrimSuffix(strings.TrimPrefix(line, "@@"), " @@"))
	}
}

func (h *hunk) parseLine(line string) {
	switch {
	case strings.TrimRight(line, " ") == "*** End of File":
		h.atEnd = true
	case strings.HasPrefix(line, `\ No newline`):
	case strings.HasPrefix(line, "+"):
		h.new = append(h.new, line[1:])
	case strings.HasPrefix(line, "-"):
		h.old = append(h.old, line[1:])
	default: // Context that lacks its space must still be in the file.
		line = strings.TrimPrefix(line, " ")
		h.old, h.new = append(h.old, line), append(h.new, line)
	}
}

// Apply returns what the section's hunks make of a file's content.
func (s Section) Apply(content string) (string, error) {
	p := patcher{lineFile: splitLines(content), style: newStyle(content)}
	for i, h := range s.hunks {
		if err := p.apply(h, s.hunks[i:]); err != nil {
			return "", fmt.Errorf("hunk %d: %w", i+1, err)
		}
	}
	return p.String(), nil
}

// patcher applies the hunks of one file in order.
type patcher struct {
	*lineFile
	style  style
	cursor int // the line after the last hunk
	grown  int // the lines that the hunks so far have added
}

func (p *patcher) apply(h hunk, left []hunk) error {
	at, err := p.locate(h, left)
	if err != nil {
		return err
	}
	end := at + len(h.old)
	lines, found := h.new, p.texts(at, end)
	if !h.changes() {
		lines = found
	} else if !slices.Equal(found, h.old) {
		fitted, ok := p.style.fit(ended(found), ended(h.old), ended(h.new), true)
		if !ok {
			return fmt.Errorf("its lines differ in indentation, spaces or quotes, so the new ones may not fit; %s",
				show(p.texts(0, len(p.lines)), at, end, ended(h.old)))
		}
		lines = strings.Split(fitted, "\n")
		lines = lines[:len(lines)-1]
	}
	p.replace(at, end, lines)
	p.cursor, p.grown = at+len(lines), p.grown+len(lines)-len(h.old)
	return nil
}

func ended(lines []string) string { return strings.Join(append(slices.Clip(lines), ""), "\n") }

// locate returns the line at which a hunk starts. Left holds it and the hunks after it.
func (p *patcher) locate(h hunk, left []hunk) (int, error) {
	from, found, sure := p.anchor(h.anchors)
	if len(h.old) == 0 {
		return p.insertionPoint(h, from, sure)
	}
	places := p.places(h, from)
	if len(places) == 0 && !found { // Hunks may come out of order.
		places = p.places(h, 0)
	}
	alike := 0
	for _, other := range left {
		if slices.Equal(other.old, h.old) {
			alike++
		}
	}
	switch numbered := h.number - 1 + p.grown; {
	case len(places) == 0:
		return 0, fmt.Errorf("its lines are not there, or not after its @@ line; %s", closest(p.String(), ended(h.old)))
	case len(places) == 1, sure, len(places) == alike:
		return places[0], nil
	case h.number > 0 && slices.Contains(places, numbered):
		return numbered, nil
	}
	for i := range places {
		places[i]++
	}
	return 0, fmt.Errorf("its lines are in %d places (%s); add context, or name the enclosing line after @@",
		len(places), nameLines(places))
}

// insertionPoint places a hunk that has no context: after its @@ line, or else at the end.
func (p *patcher) insertionPoint(h hunk, anchor int, sure bool) (int, error) {
	switch {
	case h.atStart:
		return 0, nil
	case h.atEnd || len(h.anchors) == 0 && h.number == 0:
		return len(p.lines), nil
	case sure:
		return anchor + 1, nil
	}
	return 0, errors.New("it is not clear where its lines go; add the lines around them as context")
}

// anchor returns the line of the last anchor, or the cursor if one is not found.
// Sure says that some anchor leaves no doubt of which is meant.
func (p *patcher) anchor(anchors []string) (at int, found, sure bool) {
	at = p.cursor
	for i, anchor := range anchors {
		lines := p.linesLike(anchor, at)
		if len(lines) == 0 && i == 0 { // Two hunks may name one function.
			lines = p.linesLike(anchor, 0)
		}
		if len(lines) == 0 {
			return p.cursor, false, false
		}
		at, sure = lines[0], sure || len(lines) == 1
	}
	return at, len(anchors) > 0, sure
}

// linesLike returns the lines from one on that are an anchor or, if none is, that hold it.
func (p *patcher) linesLike(anchor string, from int) []int {
	var equal, holding []int
	anchor = folded(anchor)
	for i := from; i < len(p.lines); i++ {
		if text := folded(p.lines[i].text); text == anchor {
			equal = append(equal, i)
		} else if strings.Contains(text, anchor) {
			holding = append(holding, i)
		}
	}
	if equal != nil {
		return equal
	}
	return holding
}

// places returns where a hunk's old lines are, from a line on: exactly or, failing that, loosely.
func (p *patcher) places(h hunk, from int) (places []int) {
	if h.atEnd {
		from = max(from, len(p.lines)-len(h.old))
	}
	lines, old := p.texts(from, len(p.lines)), slices.Clone(h.old)
	for range 2 {
		for i := 0; i+len(old) <= len(lines); i++ {
			if slices.Equal(lines[i:i+len(old)], old) {
				places = append(places, from+i)
			}
		}
		if places != nil {
			break
		}
		foldEach(lines)
		foldEach(old)
	}
	return places
}

func foldEach(lines []string) {
	for i, line := range lines {
		lines[i] = folded(line)
	}
}
