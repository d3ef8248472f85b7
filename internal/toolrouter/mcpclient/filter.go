package mcpclient

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"slices"
)

// lineFilter is a stream whose lines are each rewritten, or dropped.
type lineFilter struct {
	io.Closer
	lines   *bufio.Scanner
	rewrite func(line []byte) (_ []byte, keep bool)
	rest    []byte
}

func newLineFilter(r io.ReadCloser, rewrite func([]byte) ([]byte, bool)) *lineFilter {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxMessage)
	return &lineFilter{Closer: r, lines: lines, rewrite: rewrite}
}

func (f *lineFilter) Read(p []byte) (int, error) {
	for len(f.rest) == 0 {
		if !f.lines.Scan() {
			return 0, cmp.Or(f.lines.Err(), io.EOF)
		}
		if line, keep := f.rewrite(f.lines.Bytes()); keep {
			f.rest = append(slices.Clip(line), '\n')
		}
	}
	n := copy(p, f.rest)
	f.rest = f.rest[n:]
	return n, nil
}

// newMessages normalizes the messages on a server's standard output, and drops
// the banners and logs that many servers print between them.
func newMessages(r io.ReadCloser) io.ReadCloser {
	return newLineFilter(r, func(line []byte) ([]byte, bool) { return normalize(bytes.TrimSpace(line)) })
}

// newEvents normalizes the messages in a stream of server-sent events.
func newEvents(r io.ReadCloser) io.ReadCloser {
	return newLineFilter(r, func(line []byte) ([]byte, bool) {
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		if !isData || parseMessage(data) == nil {
			return line, true
		}
		message, keep := normalize(bytes.TrimSpace(data))
		return append([]byte("data: "), message...), keep
	})
}
