package edit

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func apply(r Replacement, content string) (string, error) {
	edited, err := InCharset([]byte(content), r.Old, func(text string) (string, error) {
		edited, _, err := r.Apply(text)
		return edited, err
	})
	return string(edited), err
}

func TestAnEditChangesNoOtherByte(t *testing.T) {
	for _, c := range []struct{ name, before, old, new, after string }{
		{"CRLF", "a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\nc\r\n"},
		{"CRLF copied", "a\r\nb\r\n", "a\r\nb", "b\na", "b\r\na\r\n"},
		{"CRLF from a line's end", "a\r\nb\r\n", "\nb", "\nc", "a\r\nc\r\n"},
		{"CRLF with no last ending", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"mixed endings", "a\r\nb\nc\r\n", "b", "b\nx", "a\r\nb\nx\nc\r\n"},
		{"an ending on purpose", "a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"},
		{"BOM", "\uFEFFa\nb\n", "a", "é", "\uFEFFé\nb\n"},
		{"Latin-1", "\xe9\x81\ncaf\xe9\n", "café", "thé", "\xe9\x81\nth\xe9\n"},
		{"UTF-8 with a stray byte", "\xe9\ncafé\n", "café", "茶", "\xe9\n茶\n"},
		{"UTF-16", "\xff\xfea\x00\r\x00\n\x00", "a", "b\nc", "\xff\xfeb\x00\r\x00\n\x00c\x00\r\x00\n\x00"},
		{"an exact match beats a loose one", "a  b\na b\n", "a b", "c", "a  b\nc\n"},

		{"the file's curly quotes", "“x”  \nsay(‘hi’)\n", "say('hi')", "say('ho')", "“x”  \nsay(‘ho’)\n"},
		{"the model's curly quotes", "x = say(\"hi\")\n", "say(“hi”)", "say(“ho”)", "x = say(\"ho\")\n"},
		{"spaces", "a  =  1 \nb = 2  \n", "a = 1\nb", "a = 1\nc", "a  =  1 \nc = 2  \n"},
		{
			"a block at the margin", "def f():\n    if a:\n        b()\n",
			"if a:\n    b()", "if a:\n    b()\nelse:\n    c()",
			"def f():\n    if a:\n        b()\n    else:\n        c()\n",
		},
		{
			"only the first line at the margin", "def f():\n    if a: \n        b()\n",
			"if a:\n        b()", "if a:\n        b()\n    else:\n        c()",
			"def f():\n    if a: \n        b()\n    else:\n        c()\n",
		},
		{
			"spaces for tabs", "if a {\n\tb()\n\t\tc()\n}\n", "  b()\n    c()", "  d()\n      e()\nf()",
			"if a {\n\td()\n\t\t\te()\nf()\n}\n",
		},
		{
			"a deeper level than any matched", "f {\n\tb()\n}\n", "    b()", "    if c {\n        b()\n    }",
			"f {\n\tif c {\n\t\tb()\n\t}\n}\n",
		},
	} {
		if got, err := apply(Replacement{Old: c.old, New: c.new}, c.before); got != c.after {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.after)
		}
	}
}

func TestARefusalSaysWhatToDo(t *testing.T) {
	const unsure = "may not fit; copy from the closest lines"
	for _, c := range []struct{ before, old, new, says string }{
		{"x\ny\nx\n", "x", "z", "2 matches (lines 1, 3); add a nearby line"},
		{"}\n}\n}\n", "}\n}", "z", "2 matches"},
		{strings.Repeat("x\n", 50), "x", "z", "9, 10 and 40 more"},
		{"a\n\n\n\ntotal = price * count\nb\nc\nd\n", "total = cost * count", "z", "4-6:\n\ntotal = price * count\nb"},
		{"a", "b", "z", "read the file"},
		{"a", "a", "a", "the same"},
		{"a\x00", "a", "z", "not a text file"},
		{"\xff\xfea\x00\x00", "a", "z", "not a text file"},
		{"caf\xe9", "caf", "茶", "Latin-1"},
		{"say(\"hi\")\n", "say(“hi”)", "say(“hi”)\nwarn(“ho”)", unsure},
		{"# “a”\nx = 1\n", "# \"a\"\nx = 1", "# \"a\"\nx = \"b\"", unsure},
		{"x = 'a  b'\n", "x = 'a b'", "y = 'a b'", unsure},
		{"if a:\n    b\nc\n", "if a:\n  b\n  c", "if a:\n  b\n  d", unsure},
		{"if a:\n    if b:\n        c\n", "\tc", "\tc\nd", unsure},
		{"f {\n\tb()\n}\n", "    b()", "    b()\n            c()", unsure},
		{"if a:\n    b  = 1\n", "b = 1", "b = 1\nc = 2", unsure},
	} {
		got, err := apply(Replacement{Old: c.old, New: c.new}, c.before)
		if err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%q in %q: got %q, %v", c.old, c.before, got, err)
		}
	}
}

func TestAMissInALongTextShowsWhereItDiffers(t *testing.T) {
	var lines []string
	for i := range 300 {
		lines = append(lines, fmt.Sprintf("value%d = %d", i, i))
	}
	old := strings.Replace(strings.Join(lines[50:250], "\n"), "value200 =", "other =", 1)
	_, err := apply(Replacement{Old: old}, strings.Join(lines, "\n"))
	if err == nil || !strings.Contains(err.Error(), "value200 =") || len(err.Error()) > 1000 {
		t.Error(err)
	}
}

// statement is a line of a program, apart from how it is written.
type statement struct {
	depth int
	text  string
}

// writing is one way to write statements.
type writing struct {
	step, ending string
	margin       int // the depth that stands at the margin
	curly        bool
}

func (w writing) of(statements ...[]statement) (text string) {
	for _, part := range statements {
		for _, s := range part {
			line := strings.Repeat(w.step, s.depth-w.margin) + s.text + w.ending
			if w.curly {
				line = strings.Replace(strings.Replace(line, `"`, "“", 1), `"`, "”", 1)
			}
			text += line
		}
	}
	return text
}

// A model writes a change to a program in a style of its own. What is written must be
// just the changed program, in the file's style.
func TestALooseMatchKeepsTheFilesIndentationAndQuotes(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 0))
	steps, names := []string{"\t", "  ", "    "}, 0
	program := func(size, depth int) (statements []statement) {
		for range size {
			names++
			form := []string{`f%d("x")`, "g%d()"}[random.IntN(2)]
			statements = append(statements, statement{depth, fmt.Sprintf(form, names)})
			depth = max(depth+1-random.IntN(3), 0)
		}
		return statements
	}
	tried, made := 0, 0
	for range 5000 {
		all := program(12, 0)
		from := random.IntN(8)
		to := from + 1 + random.IntN(4)
		kept := all[from : from+1+random.IntN(to-from)]
		added := program(1+random.IntN(3), max(kept[len(kept)-1].depth+1-random.IntN(3), 0))
		file := writing{step: steps[random.IntN(3)], ending: []string{"\n", "\r\n"}[random.IntN(2)]}
		model := writing{step: steps[random.IntN(3)], ending: "\n", curly: random.IntN(4) == 0}
		if random.IntN(2) == 0 {
			model.margin = 99
			for _, s := range append(added[:len(added):len(added)], all[from:to]...) {
				model.margin = min(model.margin, s.depth)
			}
		}
		content, old, new := file.of(all), model.of(all[from:to]), model.of(kept, added)
		if strings.Contains(unixLines(content), old) || !strings.Contains(content, "\n"+file.step) {
			continue // The match is exact, or the file has no style.
		}
		tried++
		want := file.of(all[:from], kept, added, all[to:])
		patch := "*** Begin Patch\n*** Update File: f\n-" + strings.ReplaceAll(old, "\n", "\n-")
		patch = patch[:len(patch)-1] + "+" + strings.ReplaceAll(new, "\n", "\n+")
		patched, patchErr := applyPatch(patch[:len(patch)-1]+"*** End Patch", content)
		edited, err := apply(Replacement{Old: old, New: new}, content)
		if err == nil && edited != want || patchErr == nil && patched != want {
			t.Fatalf("in %q\nold %q\nnew %q\ngot  %q\nwant %q", content, old, new, cmp.Or(edited, patched), want)
		}
		if err == nil {
			made++
		}
	}
	if t.Logf("%d of %d loose edits were made", made, tried); made < tried/2 {
		t.Error("too many were refused")
	}
}

func FuzzReplacement(f *testing.F) {
	f.Add("a\r\n\t“b” \r\nc", " \"b\"\nc", "x\n y", false)
	f.Add("aaa\n", "aa", "b", true)
	f.Fuzz(func(t *testing.T, content, old, replacement string, all bool) {
		if old == "" || old == replacement {
			t.Skip()
		}
		got, err := apply(Replacement{Old: old, New: replacement, All: all}, content)
		simple := utf8.ValidString(content+" "+old) && !strings.ContainsAny(content+old+replacement, "\r\x00\uFEFF")
		found := strings.Contains(content, old) && (all || strings.Index(content, old) == strings.LastIndex(content, old))
		if want := strings.ReplaceAll(content, old, replacement); simple && found && (err != nil || got != want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

func TestNewSyntaxErrors(t *testing.T) {
	for _, c := range []struct{ name, before, after, says string }{
		{"a.go", "package a\n", "package a\nfunc f( {\n", "2:9"},
		{"a.go", "package a\nfunc f( {\n", "package a\nfunc g( {\n", ""},
		{"a.json", "", "{\n\"a\": 1,\n}", "line 3"},
		{"a.json", "{}", "{", "line 1"},
		{"tsconfig.json", "", "{\n// why\n}", ""},
		{"a.yml", "a: 1\n", "a: 1\n---\nb: [\n", "line 4"},
		{"chart.yaml", "", "{{- if .On }}\na: 1\n{{- end }}\n", ""},
		{"a.sh", "", "if true; then\n", "1:10"},
		{"a.txt", "", "{", ""},
	} {
		err := NewSyntaxError(c.name, []byte(c.before), []byte(c.after))
		if (err == nil) != (c.says == "") || err != nil && !strings.Contains(err.Error(), c.says) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestElisions(t *testing.T) {
	for line, want := range map[string]bool{
		"... rest unchanged": true, "  // ... existing code ...": true, "# rest of the file remains the same": true,
		"<!-- ... other sections omitted ... -->": true, "/* … (unchanged) */": true, "# Rest of the code...": true,
		"...": false, "  ...rest,": false, "...other": false, "// Other fields are unchanged by this call.": false,
		"...rest }": false, "# ... and so on": false,
	} {
		if got := NewElision(nil, []byte("a\n"+line+"\n")); (got != "") != want {
			t.Errorf("%q: got %q", line, got)
		}
	}
}
