package jsonl_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"dsr/internal/fault"
	"dsr/internal/jsonl"
)

type object struct {
	Text string `json:"text"`
}

func TestRead(t *testing.T) {
	const a = `{"text":"a"}`
	for _, tt := range []struct{ name, data, texts, err string }{
		{"as Windows saves it", "\ufeff" + a + "\r\n\r\n \t\r\n" + a, "aa", ""},
		{"UTF-16", "\xff\xfe" + strings.Join(strings.Split(a, ""), "\x00") + "\x00", "a", ""},
		{"cut short", a + "\n\n" + `{"text":`, "a", "f:3: unexpected end"},
		{"an array", "[" + a + "]", "", "f:1: not a JSON object"},
		{"a wrong type", `{"text":1}`, "", `f:1: "text" can't be a JSON number`},
		{"Latin-1", "{\"text\":\"caf\xe9\"}", "", "f:1: not UTF-8"},
		{"an endless line", a + "\n" + strings.Repeat("x", jsonl.MaxLine+1), "a", "f:2: the line is longer"},
	} {
		texts := ""
		err := jsonl.Read("f", strings.NewReader(tt.data), func(line object) error {
			texts += line.Text
			return nil
		})
		if texts != tt.texts || (err == nil) != (tt.err == "") || err != nil && !strings.HasPrefix(fault.Text(err), tt.err) {
			t.Errorf("%s: read %q, %v", tt.name, texts, err)
		}
	}
}

func TestReadSaysThatAPackedFileIsCutShort(t *testing.T) {
	cut := io.MultiReader(strings.NewReader("{}\n{\"te"), iotest.ErrReader(io.ErrUnexpectedEOF))
	err := jsonl.Read("f", cut, func(object) error { return nil })
	if err == nil || err.Error() != "f:2: the file is cut short" {
		t.Error(err)
	}
}
