// Package jsonl reads JSON Lines as people save them.
package jsonl

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"dsr/internal/fault"
	"dsr/internal/text"
)

// MaxLine is the longest line that [Read] takes, in bytes.
const MaxLine = 16 << 20

// Read gives visit the object on each line that is not blank, as it arrives.
// It stops at the first error, which begins with name and the line's number.
func Read[T any](name string, r io.Reader, visit func(T) error) error {
	lines := bufio.NewScanner(text.Decode(r))
	lines.Buffer(make([]byte, 64<<10), MaxLine)
	n := 1
	for ; lines.Scan(); n++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		var value T
		err := decode(line, &value)
		if err != nil && lines.Err() != nil {
			break // The line is only what came before that error.
		}
		if err == nil {
			err = visit(value)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", name, n, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("%s:%d: the line is longer than the limit of %d MiB", name, n, MaxLine>>20)
	}
	if errors.Is(lines.Err(), io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s:%d: the file is cut short", name, n)
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s:%d: %w", name, n, err)
	}
	return nil
}

func decode(line []byte, value any) error {
	const hint = "put one whole JSON object on each line"
	if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
		return fault.Errorf("not UTF-8 text").WithHint("save it as UTF-8")
	}
	if line[0] != '{' {
		return fault.Errorf("not a JSON object").WithHint(hint)
	}
	err := json.Unmarshal(line, value)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q can't be a JSON %s", wrong.Field, wrong.Value)
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fault.Wrap(err).WithHint(hint)
	}
	return err
}
