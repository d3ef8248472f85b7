package jsonl

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
)

// Gunzip returns what r holds, unpacked if it is gzipped. Errors begin with name.
func Gunzip(name string, r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	magic, _ := buffered.Peek(2) // The next read reports any error.
	if string(magic) != "\x1f\x8b" {
		return buffered, nil
	}
	unpacked, err := gzip.NewReader(buffered)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return unpacked, nil
}
