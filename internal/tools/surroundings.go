package tools

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"dsr/internal/text"
	"dsr/internal/tools/search"
)

// maxContextLine is how much of a line beside a match is shown.
const maxContextLine = 300

// surroundings shows matches with the lines around them. It takes them in order,
// and so reads each file once.
type surroundings struct {
	files search.Files
	lines int // on each side

	path    string
	file    *os.File
	scanner *bufio.Scanner
	read    int // how many lines of the file have been read
}

// show returns the first of some matches, with the lines that go with it and not with the next.
func (s *surroundings) show(name string, matches []search.Match) string {
	m := matches[0]
	var lines []string
	if s.path != "" && (m.Path != s.path || m.Line-s.lines > s.read+1) {
		lines = append(lines, "--")
	}
	if m.Path != s.path {
		s.open(m.Path)
	}
	last := m.Line + s.lines
	if len(matches) > 1 && matches[1].Path == m.Path {
		last = min(last, matches[1].Line-1)
	}
	lines = append(lines, s.take(name, m.Line-s.lines, m.Line-1)...)
	lines = append(lines, fmt.Sprintf("%s:%d:%s", name, m.Line, m.Text))
	return strings.Join(append(lines, s.take(name, m.Line+1, last)...), "\n")
}

// take reads on to the line last, and returns those from first on that it had not read.
func (s *surroundings) take(name string, first, last int) (lines []string) {
	for s.scanner != nil && s.read < last && s.scanner.Scan() {
		s.read++
		if s.read < first {
			continue
		}
		line := s.scanner.Text()
		if len(line) > maxContextLine {
			line = line[:maxContextLine] + "…"
		}
		lines = append(lines, fmt.Sprintf("%s-%d-%s", name, s.read, strings.ToValidUTF8(line, "\uFFFD")))
	}
	return lines
}

// open moves on to another file. One that has just gone has its matches shown alone.
func (s *surroundings) open(path string) {
	s.close()
	*s = surroundings{files: s.files, lines: s.lines, path: path}
	file, err := s.files.Open(path)
	if err == nil {
		s.file, s.scanner = file, bufio.NewScanner(text.Decode(file))
		s.scanner.Buffer(nil, maxFile)
	}
}

func (s *surroundings) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}
