package edit

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\uFEFF"

// InCharset has change edit a file as UTF-8 with no byte-order mark, and gives the
// result the file's own encoding and mark. Sought is text that the edit looks for.
func InCharset(content []byte, sought string, change func(string) (string, error)) ([]byte, error) {
	charset := charsetOf(content, sought)
	decoded, _ := charset.NewDecoder().Bytes(content) // What can't be decoded fails the check below.
	again, _ := charset.NewEncoder().Bytes(decoded)
	if !bytes.Equal(again, content) || bytes.IndexByte(decoded, 0) >= 0 {
		return nil, errors.New("it is not a text file; change it with bash")
	}
	before, marked := string(decoded), false
	if !strings.HasPrefix(sought, byteOrderMark) {
		before, marked = strings.CutPrefix(before, byteOrderMark)
	}
	after, err := change(before)
	if err != nil {
		return nil, err
	}
	if marked {
		after = byteOrderMark + after
	}
	edited, err := charset.NewEncoder().Bytes([]byte(after))
	if err != nil {
		return nil, errors.New("it is not UTF-8, and the new text has a character that Latin-1 lacks; " +
			"use an escape, or convert the file first")
	}
	return edited, nil
}

// charsetOf returns an encoding that gives every byte back, a byte-order mark included.
func charsetOf(content []byte, sought string) encoding.Encoding {
	soughtIsUTF8 := utf8.RuneCountInString(sought) < len(sought) && bytes.Contains(content, []byte(sought))
	switch {
	case bytes.HasPrefix(content, []byte("\xFF\xFE")):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(content, []byte("\xFE\xFF")):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case utf8.Valid(content), soughtIsUTF8:
		return encoding.Nop
	}
	return charmap.ISO8859_1
}
