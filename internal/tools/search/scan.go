package search

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"

	"dsr/internal/text"
)

const (
	blockSize = 128 << 10
	// A line longer than maxLine is searched in pieces that overlap by overlap bytes.
	maxLine, overlap = 16 << 20, 4 << 10
	// excerptSize is how much of a long line is shown.
	excerptSize = 300
)

// scanner searches one file after another, a block of whole lines at a time.
type scanner struct {
	*matcher
	block  []byte
	folded []byte
	next   []int // for each literal, where it next occurs in the block
}

func newScanner(m *matcher) *scanner {
	return &scanner{matcher: m, block: make([]byte, blockSize), next: make([]int, len(m.literals))}
}

// scan returns up to limit matching lines. A file with a NUL byte near its start has none.
func (s *scanner) scan(ctx context.Context, path string, r io.Reader, limit int) ([]Match, error) {
	n, err := io.ReadFull(r, s.block)
	if n >= 2 && s.block[0] >= 0xEF { // perhaps a byte-order mark
		r = text.Decode(io.MultiReader(bytes.NewReader(slices.Clone(s.block[:n])), r))
		n, err = io.ReadFull(r, s.block)
	}
	if bytes.IndexByte(s.block[:min(n, 8000)], 0) >= 0 {
		return nil, nil
	}
	var matches []Match
	for line := 1; ; {
		if err != nil && err != io.EOF && err != io.ErrUnexpectedEOF {
			return matches, err
		}
		// The block is searched up to end, and what lies from keep on is carried over.
		end, keep := n, n
		if err == nil {
			end = bytes.LastIndexByte(s.block, '\n') + 1
			keep = end
		}
		if err == nil && end == 0 && n < maxLine {
			s.block = append(s.block, make([]byte, n)...)
		} else if err == nil && end == 0 {
			end, keep = n, n-overlap
		}
		matches = s.appendMatches(matches, path, s.block[:end], line, limit)
		if err != nil || len(matches) == limit || ctx.Err() != nil {
			return matches, nil
		}
		line += bytes.Count(s.block[:end], []byte{'\n'})
		kept := copy(s.block, s.block[keep:n])
		n, err = io.ReadFull(r, s.block[kept:])
		n += kept
	}
}

// appendMatches searches lines, the first of which has the given number.
func (s *scanner) appendMatches(matches []Match, path string, lines []byte, number, limit int) []Match {
	haystack := lines
	if s.fold {
		s.folded = appendFolded(s.folded[:0], lines)
		haystack = s.folded
	}
	for i := range s.next {
		s.next[i] = -1
	}
	for from, counted := 0, 0; len(matches) < limit; {
		at := s.candidate(haystack, from)
		if at >= len(lines) {
			break
		}
		start := from + bytes.LastIndexByte(lines[from:at], '\n') + 1
		line, _, _ := bytes.Cut(lines[start:], []byte{'\n'})
		from = start + len(line) + 1
		line = bytes.TrimSuffix(line, []byte{'\r'})
		if !s.re.Match(line) {
			continue
		}
		number, counted = number+bytes.Count(lines[counted:start], []byte{'\n'}), start
		if len(matches) == 0 || matches[len(matches)-1].Line != number {
			matches = append(matches, Match{path, number, s.excerpt(line)})
		}
	}
	return matches
}

// candidate returns a place in the next line that may match, or one past the end.
func (s *scanner) candidate(haystack []byte, from int) int {
	if len(s.literals) == 0 || from >= len(haystack) {
		return from
	}
	for i, literal := range s.literals {
		if s.next[i] < from {
			s.next[i] = from + literal.index(haystack[from:])
		}
	}
	return slices.Min(s.next)
}

func (s *scanner) excerpt(line []byte) string {
	var before, after string
	if len(line) > excerptSize {
		if start := s.re.FindIndex(line)[0] - excerptSize/3; start > 0 {
			line, before = line[start:], "…"
		}
	}
	if len(line) > excerptSize {
		line, after = line[:excerptSize], "…"
	}
	return before + strings.Trim(strings.ToValidUTF8(string(line), "\uFFFD"), "\uFFFD") + after
}
