package yamlfile

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestSetChangesOnlyItsEntry(t *testing.T) {
	for _, c := range []struct {
		name, before, key string
		value             any
		after             string
	}{
		{"new file", "", "a.b", 1, "a:\n  b: 1\n"},
		{"only comments", "# top", "a", "x", "# top\na: x\n"},
		{"value", "# top\n\na: 1   # why\n\n# next\nb: 2\n", "a", 5, "# top\n\na: 5   # why\n\n# next\nb: 2\n"},
		{"same value", "a:    '1'  # why", "a", "1", "a:    '1'  # why"},
		{"in flow", "t:\n  e: {m: x}  # why\n  h:   {m: y}\n", "t.e.r", "low",
			"t:\n  e: {m: x, r: low}  # why\n  h:   {m: y}\n"},
		{"after a bracket", "l: [ # why\n  a,\n  b\n]\n", "l", []string{"c"}, "# why\nl: [c]\n"},
		{"hash in a text", "l: [\n  'it''s #1', \"\\\" #2\", it's # why\n]\n", "l", []string{"c"}, "# why\nl: [c]\n"},
		{"all in flow", "{ # why\n  a: 1,\n  l: [x]\n}\n", "a", 2, "# why\na: 2\nl: [x]\n"},
		{"new key", "t:\n    e: 1\n\n# next\nb: 2\n", "t.h.m", "x", "t:\n    e: 1\n    h:\n      m: x\n\n# next\nb: 2\n"},
		{"empty section", "t: # why\n  # e: 1\nb: 2\n", "t.e", 2, "t: # why\n  e: 2\n  # e: 1\nb: 2\n"},
		{"block list", "l:\n# first\n- a # one\n- b\n\nb: 2\n", "l", []string{"c"}, "l:\n# first\n- c # one\n\nb: 2\n"},
		{"item removed", "l:\n  - a # one\n  # two\n  - b\n", "l", []string{"b", "c"},
			"l:\n  # one\n  # two\n  - b\n  - c\n"},
		{"key of an item", "l:\n  - m: x # one\n    p: a\n  # two\n  - {m: y} # three\n", "l",
			[]map[string]string{{"m": "z", "p": "a", "r": "low"}, {"m": "w"}},
			"l:\n  - m: z # one\n    p: a\n    r: low\n  # two\n  - {m: w} # three\n"},
		{"first key of an item", "l:\n- m: x # one\n  p: a\n", "l", []map[string]string{{"p": "a"}},
			"l:\n  # one\n- p: a\n"},
		{"JSON with comments", "// top\n{\n  \"a\": 1, // one\n  \"b\": 2 // two\n}\n", "c", "x",
			"// top\n{\n  \"a\": 1, // one\n  \"b\": 2, // two\n  \"c\": \"x\"\n}\n"},
		{"JSON value", "{\r\n  // one\r\n  \"a\": 1 // two\r\n}\r\n", "a", 2, "{\r\n  // one\r\n  \"a\": 2 // two\r\n}\r\n"},
		{"remove", "a: 1\nt:\n  e: 1 # why\n  h: 2\n", "t.e", nil, "a: 1\nt:\n  # why\n  h: 2\n"},
		{"remove the last", "a: 1\nt:\n  e:\n    m: 1\n\nb: 2\n", "t.e.m", nil, "a: 1\n\nb: 2\n"},
		{"remove what is not there", "a: 1\n", "t.e", nil, "a: 1\n"},
		{"CRLF", "a: 1\r\n\r\nb: 2\r\n", "b", 3, "a: 1\r\n\r\nb: 3\r\n"},
		{"tabs", "t:\n\te: 1\n", "t.h.m", 2, "t:\n\te: 1\n\th:\n\t\tm: 2\n"},
		{"markers", "---\na: 1\n...\n", "b", 2, "---\na: 1\nb: 2\n...\n"},
		{"glob key", "", "*.p", "x", "\"*\":\n  p: x\n"},
		{"text stays text", "", "a", "x: y\nz: # 1", "a: \"x: y\\nz: # 1\"\n"},
		{"JSON", `{"a": 1}`, "b", "x", "{\n  \"a\": 1,\n  \"b\": \"x\"\n}\n"},
		{"beside an anchor", "a: &x {m: 1}\nb: *x\n", "c", 1, "a: &x {m: 1}\nb: *x\nc: 1\n"},
	} {
		got, err := Set("f", []byte(c.before), strings.Split(c.key, "."), c.value)
		if err != nil || string(got) != c.after {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.after)
		}
	}
}

func TestSetRefusesToReachThroughAnAnchor(t *testing.T) {
	if got, err := Set("f", []byte("a: &x {m: 1}\nb: *x\n"), []string{"a", "m"}, 2); err == nil {
		t.Errorf("b changed too: %s", got)
	}
}

func TestRandomEditsKeepEveryComment(t *testing.T) {
	editAtRandom(t, "# c", "# c1\n\na: # c2\n  # c3\n  a: {a: 1, b: [x]} # c4\n\n"+
		"  b:\n    - x # c5\n    # c6\n    - y\n# c7\nb: {\n  a: 1, # c8\n  b: 2\n}\nc: 1 # c9\n")
	editAtRandom(t, "# c", "a: # c1\n# c2\n- a: 1 # c3\n  # c4\n  b: 2 # c5\n\n- {a: 2} # c6\n# c7\n"+
		"-\n  b: 1 # c8\nb:\n  - p # c9\n")
	editAtRandom(t, "# c", "a: { # c1\n  a: [ # c2\n    x # c3\n    , # c4\n  ], # c5\n  b: # c6\n    1\n  } # c7\n"+
		"b: # c8\n  [ # c9\n  ]\n")
	editAtRandom(t, "# c", "# c1\n{ # c2\n  a: [ # c3\n    x, # c4\n  ], # c5\n  # c6\n  b: {a: 1} # c7\n} # c8\n# c9\n")
	editAtRandom(t, "// c", `// c1
{ // c2
  "a": {"a": 1, // c3
    "b": [ // c4
      "x", // c5
      {"a": 1} // c6
    ]},
  // c7
  "b": "http://x" // c8
} // c9`)
}

// editAtRandom edits a text that has nine comments, each of which is mark and a digit.
func editAtRandom(t *testing.T, mark, start string) {
	values := []any{
		nil, 1, "no", "a #b", []string{"p", "q"}, []string{"q", "x", "p"}, map[string]int{"a": 2},
		[]map[string]int{{"b": 2, "c": 3}, {"a": 2}}, []map[string]int{{"a": 2}, {"b": 3}},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		data := []byte(start)
		for range 6 {
			var path []string
			for range 1 + random.IntN(3) {
				path = append(path, string(rune('a'+random.IntN(3))))
			}
			value := values[random.IntN(len(values))]
			next, err := Set("f", data, path, value)
			for i := '1'; err == nil && i <= '9'; i++ {
				if strings.Count(string(next), mark+string(i)) != 1 {
					t.Fatalf("%v = %v in\n%s\nlost or doubled c%c:\n%s", path, value, data, i, next)
				}
			}
			if err != nil {
				t.Fatalf("%v = %v in\n%s\n%v", path, value, data, err)
			}
			data = next
		}
	}
}

func FuzzSet(f *testing.F) {
	f.Add("a:\n  b: 1 # c\nd: [e]\n", "a.b", "x")
	f.Add("{a: {b: 1}}", "a.c", "")
	f.Add("{\"a\": [1] // c\n}", "a.b", "x")
	f.Fuzz(func(t *testing.T, source, key, value string) {
		path := strings.Split(key, ".")
		_, _ = Set("f", []byte(source), path, nil)
		data, err := Set("f", []byte(source), path, value)
		if err != nil || !utf8.ValidString(key) || !utf8.ValidString(value) {
			return
		}
		if file, err := Parse("f", data); err != nil || Lookup(file.Root, path...) == nil {
			t.Errorf("%q has no %q: %v", data, key, err)
		}
	})
}
