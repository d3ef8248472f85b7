package edit

import (
	"slices"
	"strings"
)

func unixLines(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// lineEndings tells how lines end, for offsets that come in order.
type lineEndings struct {
	content string
	known   int // the offset up to which crlf holds
	crlf    bool
}

// crlfAt reports whether the line at an offset ends in CRLF. A last line with no
// ending goes by the line before it.
func (e *lineEndings) crlfAt(offset int) bool {
	if offset < e.known {
		return e.crlf
	}
	end := offset + strings.IndexByte(e.content[offset:], '\n')
	e.known = end + 1
	if end < offset {
		end, e.known = strings.LastIndexByte(e.content, '\n'), len(e.content)
	}
	e.crlf = end > 0 && e.content[end-1] == '\r'
	return e.crlf
}

// lineFile is a file's content as whole lines.
type lineFile struct {
	lines   []line
	unended bool // the last line has no ending
}

type line struct {
	text string
	crlf bool
}

func splitLines(content string) *lineFile {
	f := &lineFile{unended: content != "" && !strings.HasSuffix(content, "\n")}
	crlf := false
	for text := range strings.Lines(content) {
		if bare, ended := strings.CutSuffix(text, "\n"); ended {
			text, crlf = strings.CutSuffix(bare, "\r")
		}
		f.lines = append(f.lines, line{text, crlf})
	}
	return f
}

func (f *lineFile) texts(from, to int) (texts []string) {
	for _, l := range f.lines[from:to] {
		texts = append(texts, l.text)
	}
	return texts
}

// replace puts texts in place of some lines. Those that stay the same keep their endings.
func (f *lineFile) replace(from, to int, texts []string) {
	for len(texts) > 0 && from < to && texts[0] == f.lines[from].text {
		from, texts = from+1, texts[1:]
	}
	for len(texts) > 0 && from < to && texts[len(texts)-1] == f.lines[to-1].text {
		to, texts = to-1, texts[:len(texts)-1]
	}
	crlf := len(f.lines) > 0 && f.lines[min(from, len(f.lines)-1)].crlf
	added := make([]line, len(texts))
	for i, text := range texts {
		added[i] = line{text, crlf}
	}
	f.lines = slices.Replace(f.lines, from, to, added...)
}

func (f *lineFile) String() string {
	var out strings.Builder
	for i, l := range f.lines {
		out.WriteString(l.text)
		switch {
		case f.unended && i == len(f.lines)-1:
		case l.crlf:
			out.WriteString("\r\n")
		default:
			out.WriteString("\n")
		}
	}
	return out.String()
}
