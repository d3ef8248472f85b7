package tools

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"dsr/internal/text"
)

const (
	defaultLines = 2000
	// maxFile is the largest file that is edited, or read to its end to count its lines.
	maxFile = 16 << 20
)

type readInput struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty"`
	Limit  int    `json:"limit,omitempty"`
}

func (b *builtin) read(ctx context.Context, in readInput) (string, error) {
	if in.Offset < 0 || in.Limit < 0 {
		return "", errors.New("offset and limit can't be negative")
	}
	path, err := b.cell.Resolve(in.Path, false)
	if err != nil {
		return "", err
	}
	file, err := b.cell.Open(in.Path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	content, err := b.contentOf(file, info, path)
	if err != nil {
		return "", err
	}
	lines := bufio.NewReader(content)
	if start, _ := lines.Peek(lines.Size()); bytes.IndexByte(start, 0) >= 0 {
		return "", fmt.Errorf("%s is a binary file of %d bytes; inspect it with bash", in.Path, info.Size())
	}
	p := page{first: max(in.Offset, 1), limit: cmp.Or(in.Limit, defaultLines)}
	if err := p.fill(ctx, lines, info.Size() <= maxFile); err != nil {
		return "", err
	}
	if p.shown == 0 && p.first > 1 {
		return "", fmt.Errorf("offset %d is past the end of %s, which has %d lines", p.first, in.Path, p.total)
	}
	if p.whole() && !info.IsDir() && b.hooks.ReadWhole != nil {
		b.hooks.ReadWhole(path)
	}
	return p.String(), nil
}

// contentOf returns the text of a file, or the names in a folder.
func (b *builtin) contentOf(file *os.File, info fs.FileInfo, path string) (io.Reader, error) {
	if !info.IsDir() {
		// Before the text, so that a change in between counts as unread.
		v, err := versionOf(file, info.Size())
		b.known.learn(path, v)
		return text.Decode(file), err
	}
	entries, err := file.ReadDir(-1)
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name()+"/\n")
		} else {
			names = append(names, entry.Name()+"\n")
		}
	}
	slices.Sort(names)
	return strings.NewReader(strings.Join(names, "")), err
}

// page is a run of lines that fits in a result.
type page struct {
	first, limit int

	text         []byte
	shown, total int
	counted      bool // total is all of the file's lines
	cut          bool // the one line shown is too long to show whole
}

// fill reads the page and, with count, the rest of r too.
func (p *page) fill(ctx context.Context, r *bufio.Reader, count bool) error {
	var line []byte
	full, begun := false, false
	for ctx.Err() == nil {
		piece, err := r.ReadSlice('\n')
		if err != nil && err != io.EOF && err != bufio.ErrBufferFull {
			return err
		}
		if !begun && len(piece) > 0 {
			p.total++
		}
		if full && !count && err != io.EOF {
			return nil
		}
		if begun = err == bufio.ErrBufferFull; !full && p.total >= p.first {
			line = append(line, piece...)
			if len(line) > maxResult || !begun && len(line) > 0 {
				full, line = !p.add(line), line[:0]
			}
		}
		if p.counted = err == io.EOF; p.counted {
			return nil
		}
	}
	return ctx.Err()
}

// add reports whether there is room for more.
func (p *page) add(line []byte) bool {
	if len(line) <= maxResult && !utf8.Valid(line) {
		line, _ = charmap.ISO8859_1.NewDecoder().Bytes(line) // Every byte is a character.
	}
	if len(p.text)+len(line) > maxResult {
		if p.shown == 0 {
			p.text, p.shown, p.cut = bytes.ToValidUTF8(slices.Clone(line[:maxResult]), nil), 1, true
		}
		return false
	}
	p.text = append(p.text, line...)
	p.shown++
	return p.shown < p.limit
}

func (p *page) whole() bool { return p.counted && p.shown == p.total && !p.cut }

func (p *page) String() string {
	switch {
	case p.total == 0:
		return "read: it is empty"
	case p.whole():
		return string(p.text)
	}
	last := p.first + p.shown - 1
	note := fmt.Sprintf("read: lines %d-%d", p.first, last)
	if p.counted {
		note += fmt.Sprint(" of ", p.total)
	}
	if p.cut {
		note += fmt.Sprintf("; the line is cut at %d KiB, so use grep or bash for the rest of it", maxResult>>10)
	}
	if !p.counted || last < p.total {
		note += fmt.Sprint("; continue with offset=", last+1)
	}
	return strings.TrimSuffix(string(p.text), "\n") + "\n" + note
}
