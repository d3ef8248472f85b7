package yamlfile

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"dsr/internal/fault"
	"dsr/tiers"
)

type sample struct {
	ID      string            `yaml:"id"`
	Tier    tiers.Tier        `yaml:"tier"`
	Effort  tiers.Effort      `yaml:"effort"`
	Start   string            `yaml:"start" enum:"scored,cheapest"`
	On      bool              `yaml:"enabled"`
	Turns   int               `yaml:"maxTurns"`
	Budget  float64           `yaml:"budget" range:"positive"`
	Score   float64           `yaml:"score" range:"any"`
	Timeout time.Duration     `yaml:"timeout"`
	Needs   []string          `yaml:"needs"`
	Headers map[string]string `yaml:"headers"`
	Inner   *sample           `yaml:"inner"`
}

func decode(source string, into any) error {
	f, err := Parse("f.yaml", []byte(source))
	if err != nil {
		return err
	}
	f.Decode(f.Root, into)
	return f.Err()
}

func TestValuesAreReadAsPeopleMeanThem(t *testing.T) {
	for source, want := range map[string]sample{
		"":                                     {},
		"# nothing\n---\n":                     {},
		"id: 1":                                {ID: "1"},
		"id: ! grep TODO # a note":             {ID: "! grep TODO"},
		"id: no":                               {ID: "no"},
		"// a\n{\"id\": // b\n\"//c\"}":        {ID: "//c"},
		"{id: //c}":                            {ID: "//c"},
		"id: 1.10":                             {ID: "1.10"},
		"id: 2024-01-02":                       {ID: "2024-01-02"},
		"tier: Hard\r\neffort: off\r\n":        {Tier: tiers.Hard, Effort: tiers.Off},
		"start: ' Cheapest'":                   {Start: "cheapest"},
		"enabled: Yes":                         {On: true},
		"maxTurns: 010":                        {Turns: 10},
		`{"maxTurns": "1_000", "budget": 5e0}`: {Turns: 1000, Budget: 5},
		"score: -1.5":                          {Score: -1.5},
		"timeout: 1h30m":                       {Timeout: 90 * time.Minute},
		"timeout: 1 hour 20 Min":               {Timeout: 80 * time.Minute},
		"timeout: 500ms":                       {Timeout: time.Second / 2},
		"needs: a":                             {Needs: []string{"a"}},
		"needs: []":                            {Needs: []string{}},
		"needs:\nid: ~":                        {},
		"---\nid: a\n...\n---\n":               {ID: "a"},
		"inner:\n\tneeds:\n\t\t- a\n":          {Inner: &sample{Needs: []string{"a"}}},
		"id: |\n  a\n  \tb\n":                  {ID: "a\n\tb\n"},
		`{"id": "\ud83d\ude00\\ud83d\/",}`:     {ID: `😀\ud83d/`},
		"{\"id\": \"a\u2028b\u007f\"}":         {ID: "a\u2028b\u007f"},
		"x-a: &a {id: a, maxTurns: 1}\nx-b: &b {id: b, tier: easy}\nmaxTurns: 2\n<<: [*a, *b]": {ID: "a", Turns: 2,
			Tier: tiers.Easy},
	} {
		var got sample
		if err := decode(source, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v; want %+v", source, got, err, want)
		}
	}
}

func TestTextInJSONStringsIsNotCountedAsItems(t *testing.T) {
	if err := decode(`{"id": "\"`+strings.Repeat(",", MaxMarks+1)+`"}`, &sample{}); err != nil {
		t.Error(err)
	}
}

func TestFaultsNameTheirPlaceAndCause(t *testing.T) {
	for source, want := range map[string]string{
		"max_turns: 1": "f.yaml:1:1: unknown key \"max_turns\"\n   1 | max_turns: 1\n" +
			"hint: did you mean \"maxTurns\"?",
		"id: a\ntier: hrad": "f.yaml:2:7: unknown tier \"hrad\": use easy, medium or hard\n   2 | tier: hrad\n" +
			"hint: did you mean \"hard\"?",
		"start: cheepest":                `did you mean "cheapest"?`,
		"id: a\nid: b":                   `2:1: duplicate key "id"; the first is on line 1`,
		"id: a\n---\nid: b":              "3:1: a second document",
		"inner:\n  id: a\n\ttier: b":     "indented with a tab",
		"id: fix: this":                  `quotes around text that holds ": "`,
		"id: {{item}}":                   `holds "{{"`,
		"id: {{item}} now":               `holds "{{"`,
		"id: !grep TODO":                 `a leading "!"`,
		"needs: **/*.go":                 "starts with *",
		`id: "C:\Users"`:                 "backslash",
		"id:\u00a0a\ntier: easy":         "no-break",
		"```yaml\nid: a\n```":            "remove the ```",
		"{id: one, two}":                 "holds a comma",
		"inner: id:a":                    "a space after it",
		"budget: .nan":                   "a plain number",
		"budget: NaN":                    "a plain number",
		"budget: 1,5":                    "a plain number",
		"score: -inf":                    "a plain number",
		"budget: 0":                      "more than 0",
		"budget:":                        "has no value",
		"maxTurns: -1":                   "0 or more",
		"maxTurns: 1.5":                  "a whole number",
		"maxTurns: 1e30":                 "smaller",
		"timeout: 20":                    "with its unit",
		"timeout: 1 30m":                 "with its unit",
		"enabled: maybe":                 "true or false",
		"<<: 1":                          "merges in keys",
		"inner: &a {inner: *a}":          "inside the value that it names",
		strings.Repeat("[", 1e5):         "limit of 100 levels",
		strings.Repeat("a,", MaxMarks+1): "limit of 1000000 colons",
		`{"id": 1, "tier": 2}`:           "f.yaml:1:19: unknown tier",
		`{"id": 1]`:                      "f.yaml:1:9: ",
		laughs("[x, x, x, x, x, x]"):     "with its aliases expanded",
		laughs(strings.Repeat("x", 9e3)): "with its aliases expanded",
	} {
		if err := decode(source, &sample{}); err == nil || !strings.Contains(fault.Text(err), want) {
			t.Errorf("%.40q: got %.300v; want %q", source, err, want)
		}
	}
}

// laughs returns a small file that holds seed a billion times.
func laughs(seed string) string {
	s := "x-0: &a0 " + seed + "\n"
	for i := range 9 {
		s += fmt.Sprintf("x-%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	return s
}

func TestAllFaultsComeAtOnceUpToALimit(t *testing.T) {
	var source strings.Builder
	for i := range maxShown + 7 {
		fmt.Fprintf(&source, "key%d: 1\n", i)
	}
	got := decode(source.String(), &sample{}).Error()
	if strings.Count(got, "unknown key") != maxShown || !strings.HasSuffix(got, "and 7 more faults") {
		t.Error(got)
	}
}

func TestSnippetsLeaveOutSecrets(t *testing.T) {
	for _, source := range []string{
		"apiKey: hunter2", `{"token": "hunter2"}`, "headers: {X-Thing: hunter2, [}", "headers: hunter2",
		"url: https://me:hunter2@host/", "url: https://host/?k=hunter2", "Authorization: Bearer hunter2",
	} {
		if err := decode(source, &sample{}); err == nil || strings.Contains(fault.Text(err), "hunter2") {
			t.Errorf("%q: %v", source, err)
		}
	}
}

func TestDecodeMergesWithoutChangingWhatItShares(t *testing.T) {
	below := sample{ID: "a", Needs: []string{"x"}, Headers: map[string]string{"a": "1"}, Inner: &sample{ID: "in"}}
	got := below
	if err := decode("needs: y\nheaders: {b: 2}\ninner: {maxTurns: 3}", &got); err != nil {
		t.Fatal(err)
	}
	want := sample{
		ID:      "a",
		Needs:   []string{"y"},
		Headers: map[string]string{"a": "1", "b": "2"},
		Inner:   &sample{ID: "in", Turns: 3},
	}
	if !reflect.DeepEqual(got, want) || len(below.Headers) != 1 || below.Inner.Turns != 0 || below.Needs[0] != "x" {
		t.Errorf("got %+v over %+v", got, below)
	}
}

func TestSuggest(t *testing.T) {
	options := []string{"auth", "prompt", "reasoningEffort", "baseURL", "id"}
	for word, want := range map[string]string{
		"atuh": "auth", "promt": "prompt", "effort": "reasoningEffort", "base_url": "baseURL", "ID": "id",
		"fix": "", "refactor": "",
	} {
		if got := Suggest(word, options); got != want {
			t.Errorf("Suggest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestJSONKeepsOrderAndTypes(t *testing.T) {
	f, err := Parse("f", []byte("z: [1, 0x10, '2', True, ~, no]\n1: 12345678901234567890"))
	if want := `{"z":[1,16,"2",true,null,"no"],"1":12345678901234567890}`; err != nil || string(f.JSON(f.Root)) != want {
		t.Errorf("got %s, %v; want %s", f.JSON(f.Root), err, want)
	}
}

type head struct {
	Name        string   `yaml:"name"`
	Description string   `yaml:"description"`
	Tools       []string `yaml:"tools"`
	MaxTurns    int      `yaml:"maxTurns"`
}

func TestFrontMatterTakesWhatOtherProgramsDo(t *testing.T) {
	for source, want := range map[string]head{
		"description: Use when: a test fails\ntools: [a, b]": {
			Description: "Use when: a test fails", Tools: []string{"a", "b"},
		},
		"description: [beta] notes\ncolor: red: blue\nname: n":    {Description: "[beta] notes", Name: "n"},
		"description: \"Quoted\" at first\ntools:\n  - a":         {Description: `"Quoted" at first`, Tools: []string{"a"}},
		"description: One\n  two: three\nuser: \"hi\" there":      {Description: "One two: three"},
		"description: >\n  folded\n  text\nhooks: {a: [b]}":       {Description: "folded text\n"},
		"description: a\n<example>\nuser: x\n</example>\nname: n": {Description: "a <example>", Name: "n"},
		"description: For bug #12 alone\nmaxTurns: 3 #9 is slow":  {Description: "For bug #12 alone", MaxTurns: 3},
		"Name: n\nmax-turns: 3":                                   {Name: "n", MaxTurns: 3},
		"name: n\ntools:a":                                        {Name: "n", Tools: []string{"a"}},
		"name: n\ntools：a":                                        {Name: "n", Tools: []string{"a"}},
		"tools: *":                                                {Tools: []string{"*"}},
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			var got head
			body, err := FrontMatter(
				"f.md",
				[]byte(strings.ReplaceAll("\n--- \n"+source+"\n---\n\nBody\n---\nmore\n", "\n", newline)),
				&got,
			)
			if err != nil || body != "Body\n---\nmore" || !reflect.DeepEqual(got, want) {
				t.Errorf("%q: got %+v, %q, %v", source, got, body, err)
			}
		}
	}
}

func TestFrontMatterFaults(t *testing.T) {
	for source, want := range map[string]string{
		"---\nname: a\n": "f.md:1:1: the front matter never ends",
		"---\ndescription: a: b\nmaxTurns: x\n---":  "f.md:3:",
		"---\ntools: [a, b\n---":                    "f.md:2:",
		"---\n  description: a: b\n  tools: a\n---": "f.md:2:",
	} {
		if _, err := FrontMatter("f.md", []byte(source), &head{}); err == nil || !strings.Contains(fault.Text(err), want) {
			t.Errorf("%q: got %v; want %q", source, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"id: a\nneeds: [b]\ninner: &a {<<: {id: 1}}\nx-a: *a", `{"id": "\ud83d\ude00"}`,
		"---\nname: a: b\n---\nc", "inner:\n\tid: {{a}}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		_ = decode(source, &sample{})
		_, _ = FrontMatter("f", []byte(source), &head{})
		if file, err := Parse("f", []byte(source)); err == nil && !json.Valid(file.JSON(file.Root)) {
			t.Errorf("not JSON: %s", file.JSON(file.Root))
		}
	})
}
