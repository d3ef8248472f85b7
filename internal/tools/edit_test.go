package tools

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestEditChangesNoOtherByte(t *testing.T) {
	for _, c := range []struct{ name, before, old, new, after, says string }{
		{"plain", "a\nb\nc\n", "b", "B", "a\nB\nc\n", "changed f at line 2"},
		{"CRLF", "a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\nc\r\n", "line 1"},
		{"CRLF copied", "a\r\nb\r\n", "a\r\nb", "b\na", "b\r\na\r\n", ""},
		{"CRLF from a line's end", "a\r\nb\r\n", "\nb", "\nc", "a\r\nc\r\n", ""},
		{"CRLF with no last ending", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc", ""},
		{"mixed endings", "a\r\nb\nc\r\n", "b", "b\nx", "a\r\nb\nx\nc\r\n", ""},
		{"an ending on purpose", "a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n", ""},
		{"BOM", "\uFEFFa\nb\n", "a", "é", "\uFEFFé\nb\n", ""},
		{"Latin-1", "\xe9\x81\ncaf\xe9\n", "café", "thé", "\xe9\x81\nth\xe9\n", ""},
		{"UTF-8 with a stray byte", "\xe9\ncafé\n", "café", "茶", "\xe9\n茶\n", ""},
		{"UTF-16", "\xff\xfea\x00\r\x00\n\x00", "a", "b\nc", "\xff\xfeb\x00\r\x00\n\x00c\x00\r\x00\n\x00", ""},
		{"quotes", "“x”  \nsay(‘hi’)\n‘y’\n", "say('hi')", "say('ho')", "“x”  \nsay('ho')\n‘y’\n", "loose"},
		{"spaces", "a  =  1 \nb = 2  \n", "a = 1\nb", "c", "c = 2  \n", "loose"},
		{"indentation", "if a {\n\tb()\n\t\tc()\n}\n", "  b()\n    c()", "  d()\n    e()\n  f()", "if a {\n\td()\n\t\te()\n\tf()\n}\n", "loose"},
		{"an exact match beats a loose one", "a  b\na b\n", "a b", "c", "a  b\nc\n", "line 2"},
		{"an empty file", "", "", "new", "new", "created"},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := newAgent(t, map[string]string{"f": c.before})
			a.passes("edit", editInput{Path: "f", OldString: c.old, NewString: c.new}, c.says)
			if got := a.get("f"); got != c.after {
				t.Errorf("got %q, want %q", got, c.after)
			}
		})
	}
}

func TestAFailedEditSaysWhatToDo(t *testing.T) {
	for _, c := range []struct{ before, old, new, says string }{
		{"x\ny\nx\n", "x", "z", "2 matches in f (lines 1, 3); add a nearby line"},
		{"}\n}\n}\n", "}\n}", "z", "2 matches"},
		{strings.Repeat("x\n", 50), "x", "z", "9, 10 and 40 more"},
		{"a\nb\nc\n", "b\nd", "z", "its first line is at line 2"},
		{"a", "b", "z", "read the file"},
		{"a", "a", "a", "the same"},
		{"a", "", "z", "already has content"},
		{"a\x00", "a", "z", "not a text file"},
		{"\xff\xfea\x00\x00", "a", "z", "not a text file"},
		{"caf\xe9", "caf", "茶", "Latin-1"},
	} {
		a := newAgent(t, map[string]string{"f": c.before})
		if a.fails("edit", editInput{Path: "f", OldString: c.old, NewString: c.new}, c.says); a.get("f") != c.before {
			t.Errorf("%q became %q", c.before, a.get("f"))
		}
	}
}

func TestEditsApplyInOrder(t *testing.T) {
	a := newAgent(t, nil)
	a.fails("edit", editInput{Path: "f", OldString: "a"}, "does not exist")
	a.passes("edit", editInput{Path: "f", NewString: "a a\n"}, "created")
	a.passes("edit", editInput{"f", "a", "b", true}, "changed")
	a.passes("edit", editInput{Path: "f", OldString: "b b", NewString: "c"}, "changed")
	if got := a.get("f"); got != "c\n" {
		t.Errorf("got %q", got)
	}
}

func FuzzEdit(f *testing.F) {
	f.Add("a\r\n\t“b” \r\nc", " \"b\"\nc", "x\n y", false)
	f.Add("aaa\n", "aa", "b", true)
	f.Fuzz(func(t *testing.T, content, old, replacement string, all bool) {
		if old == "" || old == replacement {
			t.Skip()
		}
		got, _, err := editInput{"f", old, replacement, all}.applyToBytes([]byte(content))
		simple := utf8.ValidString(content+" "+old) && !strings.ContainsAny(content+old+replacement, "\r\x00")
		found := strings.Contains(content, old) && (all || strings.Index(content, old) == strings.LastIndex(content, old))
		if want := strings.ReplaceAll(content, old, replacement); simple && found && (err != nil || string(got) != want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}
