package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"dsr/internal/text"
)

type editInput struct {
	Path       string `json:"path"`
	OldString  string `json:"old_string"`
	NewString  string `json:"new_string"`
	ReplaceAll bool   `json:"replace_all,omitempty"`
}

func (b *builtin) edit(ctx context.Context, in editInput) (report string, err error) {
	err = b.change(ctx, in.Path, true, func(old current) (edited []byte, err error) {
		switch {
		case in.OldString == "" && old.size == 0:
			report = "created " + in.Path
			return []byte(in.NewString), nil
		case in.OldString == "":
			return nil, fmt.Errorf("old_string is empty, but %s already has content; give the text to replace", in.Path)
		case !old.exists:
			return nil, fmt.Errorf("%s does not exist; to create it, leave old_string empty", in.Path)
		case old.size > maxFile:
			return nil, fmt.Errorf("%s is larger than %d MiB; change it with bash", in.Path, maxFile>>20)
		case in.OldString == in.NewString:
			return nil, errors.New("old_string and new_string are the same")
		}
		edited, report, err = in.applyToBytes(old.content)
		return edited, err
	})
	return "edit: " + report, err
}

// applyToBytes edits a file in its own encoding.
func (in editInput) applyToBytes(content []byte) (edited []byte, report string, err error) {
	charset := charsetOf(content, in.OldString)
	decoded, _ := charset.NewDecoder().Bytes(content) // What can't be decoded fails the check below.
	if again, _ := charset.NewEncoder().Bytes(decoded); !bytes.Equal(again, content) || bytes.IndexByte(decoded, 0) >= 0 {
		return nil, "", fmt.Errorf("%s is not a text file; change it with bash", in.Path)
	}
	after, report, err := in.apply(string(decoded))
	if err != nil {
		return nil, "", err
	}
	if edited, err = charset.NewEncoder().Bytes([]byte(after)); err != nil {
		return nil, "", fmt.Errorf("%s is not UTF-8, and new_string has a character that Latin-1 lacks; use an escape, or convert the file first", in.Path)
	}
	return edited, report, nil
}

// charsetOf returns an encoding that gives every byte back, a byte-order mark included.
func charsetOf(content []byte, old string) encoding.Encoding {
	switch {
	case bytes.HasPrefix(content, []byte("\xFF\xFE")):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(content, []byte("\xFE\xFF")):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case utf8.Valid(content), utf8.RuneCountInString(old) < len(old) && bytes.Contains(content, []byte(old)):
		return encoding.Nop
	}
	return charmap.ISO8859_1
}

func (in editInput) apply(content string) (edited, report string, err error) {
	oldText, newText := unixLines(in.OldString), unixLines(in.NewString)
	level := ignoreLineEnds
	if oldText == newText { // The edit is about line endings.
		oldText, newText, level = in.OldString, in.NewString, exact
	}
	spans := findSpans(content, oldText, level, !in.ReplaceAll)
	if len(spans) == 0 && level != exact && strings.TrimSpace(oldText) != "" {
		level = loose
		spans = findSpans(content, oldText, level, !in.ReplaceAll)
	}
	switch {
	case len(spans) == 0:
		return "", "", fmt.Errorf("old_string is not in %s; %s", in.Path, nearMiss(content, oldText))
	case len(spans) > 1 && !in.ReplaceAll:
		return "", "", fmt.Errorf("%d matches in %s (%s); add a nearby line to pick one, or set replace_all", len(spans), in.Path, linesOf(content, spans))
	case len(spans)*(len(newText)-len(oldText)) > maxFile:
		return "", "", fmt.Errorf("that would add more than %d MiB to %s", maxFile>>20, in.Path)
	}
	report = fmt.Sprintf("changed %s at %s", in.Path, linesOf(content, spans))
	if level == loose {
		report += fmt.Sprintf("; the match was loose, since quotes or spaces differ. The file had:\n%s", text.Clip(content[spans[0].start:spans[0].end], 1000))
	}
	return replaceSpans(content, spans, oldText, newText, level), report, nil
}

// nearMiss says where to look, going by the first line of a text that was not found.
func nearMiss(content, old string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(old), "\n")
	if spans := findSpans(content, strings.TrimSpace(first), exact, false); len(spans) > 0 {
		return fmt.Sprintf("its first line is at %s, so read there and copy the text exactly", linesOf(content, spans))
	}
	return "read the file and copy the text exactly"
}

// linesOf names the lines on which the first few spans start.
func linesOf(content string, spans []span) string {
	const few = 10
	var numbers []string
	for _, s := range spans[:min(len(spans), few)] {
		numbers = append(numbers, strconv.Itoa(1+strings.Count(content[:s.start], "\n")))
	}
	switch {
	case len(spans) == 1:
		return "line " + numbers[0]
	case len(spans) > few:
		numbers[few-1] += fmt.Sprintf(" and %d more", len(spans)-few)
	}
	return "lines " + strings.Join(numbers, ", ")
}
