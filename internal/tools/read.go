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
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"dsr/internal/text"
)

const (
	// A read with no limit gives this much. Every later request carries it again, and a
	// model that opens a long file mostly wants one part.
	defaultLines, defaultBytes = 2000, 16 << 10
	// maxFile is the largest file that is edited, or read to its end to count its lines.
	maxFile = 16 << 20
	// skillFile holds instructions, which are of use only whole.
	skillFile = "SKILL.md"
)

type readInput struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty"`
	Limit  int    `json:"limit,omitempty"`
	// More holds files to read after the first.
	More []string `json:"more,omitempty" jsonschema:"-"`
}

// read gives each of several files under its name, as long as the result has room.
func (b *builtin) read(ctx context.Context, in readInput) (string, error) {
	if len(in.More) == 0 {
		return b.readFile(ctx, in)
	}
	var all strings.Builder
	paths := append([]string{in.Path}, in.More...)
	for i, path := range paths {
		if all.Len()+defaultBytes > maxResult {
			all.WriteString("read: no room for " + text.Line(strings.Join(paths[i:], ", "), 1000))
			break
		}
		content, err := b.readFile(ctx, readInput{Path: path, Offset: in.Offset, Limit: in.Limit})
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&all, "==> %s <==\n%s\n", path, strings.TrimSuffix(content, "\n"))
	}
	return all.String(), nil
}

func (b *builtin) readFile(ctx context.Context, in readInput) (string, error) {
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
	p := page{first: max(in.Offset, 1), limit: cmp.Or(in.Limit, defaultLines), room: defaultBytes}
	if in.Limit > 0 || filepath.Base(path) == skillFile {
		p.room = maxResult
	}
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
	room         int // in bytes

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
		begun = err == bufio.ErrBufferFull
		if !full && p.total >= p.first {
			line = append(line, piece...)
			if len(line) > p.room || !begun && len(line) > 0 {
				full, line = !p.add(line), line[:0]
			}
		}
		p.counted = err == io.EOF
		if p.counted {
			return nil
		}
	}
	return ctx.Err()
}

// add reports whether there is room for more.
func (p *page) add(line []byte) bool {
	if len(line) <= p.room && !utf8.Valid(line) {
		line, _ = charmap.ISO8859_1.NewDecoder().Bytes(line) // Every byte is a character.
	}
	if len(p.text)+len(line) > p.room {
		if p.shown == 0 {
			p.text, p.shown, p.cut = bytes.ToValidUTF8(slices.Clone(line[:p.room]), nil), 1, true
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
		note += fmt.Sprintf("; the line is cut at %d KiB, so use grep or bash for the rest of it", p.room>>10)
	}
	if !p.counted || last < p.total {
		note += fmt.Sprint("; continue with offset=", last+1)
	}
	if p.first == 1 && p.room == defaultBytes && !p.cut {
		note += ", or grep for the part that you need"
	}
	return strings.TrimSuffix(string(p.text), "\n") + "\n" + note
}
