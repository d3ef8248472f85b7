package taskfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"dsr/internal/fault"
	"dsr/internal/testenv"
	"dsr/orchestrator"
	"dsr/scoring"
	"dsr/tiers"
)

func load(t testing.TB, source string, opts Options) []orchestrator.Task {
	t.Helper()
	tasks, err := Load("tasks.yaml", strings.NewReader(source), opts)
	if err != nil {
		t.Fatal(err)
	}
	return tasks
}

func wantFaults(t *testing.T, source string, opts Options, parts ...string) {
	t.Helper()
	_, err := Load("tasks.yaml", strings.NewReader(source), opts)
	for _, part := range parts {
		if err == nil || !strings.Contains(fault.Text(err), part) {
			t.Errorf("%.80q: got %.600v; want %q", source, err, part)
		}
	}
}

func ids(tasks []orchestrator.Task) (ids []string) {
	for _, t := range tasks {
		ids = append(ids, t.ID)
	}
	return ids
}

// tree makes a folder of empty files, or of "name=text".
func tree(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for _, file := range files {
		name, text, _ := strings.Cut(file, "=")
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestEveryFieldOverDefaultsOverFlags(t *testing.T) {
	base := orchestrator.Task{Verify: "flag", Setup: "flag", Repairs: 1, Escalate: true, Schema: json.RawMessage("{}")}
	got := load(t, `
defaults: {verify: default, timeout: 20m, protect: a}
tasks:
  - {id: 1, prompt: first}
  - id: no
    prompt: second
    needs: 1
    setup: s
    verify: ""
    protect: [b, c]
    repairs: 0
    escalate: no
    start: Cheapest
    tier: Hard
    provider: p
    model: m
    reasoningEffort: off
    mode: 80
    agent: a
    system: sys
    tools: read, grep
    readOnly: yes
    schema: {type: object, required: [ok]}
    timeout: 90s
    maxTurns: 5
    budget: 0.5
  - {id: 第三, prompt: third, tools: []}`, Options{Base: base})
	first := orchestrator.Task{
		ID: "1", Prompt: "first", Setup: "flag", Verify: "default", Protect: []string{"a"},
		Repairs: 1, Escalate: true, Timeout: 20 * time.Minute, Schema: base.Schema,
	}
	third := first
	third.ID, third.Prompt, third.Tools = "第三", "third", []string{}
	want := []orchestrator.Task{first, {
		ID: "no", Prompt: "second", Needs: []string{"1"}, Setup: "s", Protect: []string{"b", "c"},
		Start: orchestrator.Cheapest, Tier: tiers.Hard, Pin: tiers.Route{Provider: "p", Model: "m", Effort: tiers.Off},
		Mode: scoring.React, Agent: "a", System: "sys", Tools: []string{"read", "grep"}, ReadOnly: true,
		Schema: json.RawMessage(`{"type":"object","required":["ok"]}`), Timeout: 90 * time.Second, MaxTurns: 5, Budget: 0.5,
	}, third}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestAFileAsPeopleSaveItIsTheSameFile(t *testing.T) {
	const clean = "tasks:\n  - \"fix: 登录 😀\"\n  - id: b\n    prompt: two\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := load(t, clean, Options{})
	for _, source := range []string{
		"\ufeff" + clean, string(wide), strings.ReplaceAll(clean, "\n", "\r\n\r\n"), strings.ReplaceAll(clean, "  ", "\t"),
		strings.ReplaceAll(clean, `"`, ""),
		"- fix: 登录 😀 # a note\n- {id: b, prompt: two}",
		`{"$schema": "x", "version": 1,
			"tasks": ["fix: \u767b\u5f55 \ud83d\ude00", {"id": "b", "prompt": "two", "budget": null}]}`,
	} {
		if got := load(t, source, Options{}); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v", source, got)
		}
	}
}

func TestASentenceMayBeginLikeAFieldThatTakesOneWord(t *testing.T) {
	for _, prompt := range []string{"review: the auth module", "Preview: add a thumbnail", "export: add CSV"} {
		if got := load(t, "- "+prompt, Options{})[0].Prompt; got != prompt {
			t.Errorf("got %q, want %q", got, prompt)
		}
	}
}

func TestWhatLooksLikeAComment(t *testing.T) {
	for source, want := range map[string]string{
		"- fix bug #12":                         "fix bug #12",
		"- fix bug #12, #13 too  # urgent\r\n":  "fix bug #12, #13 too",
		"- fix: bug #12":                        "fix: bug #12",
		"- prompt: fix\n    bug #12\n  id: a":   "fix bug #12",
		"- fix it # 12 is next":                 "fix it",
		"- fix it    #later":                    "fix it",
		"- &a fix it\n- *a":                     "fix it",
		"- 'fix it' #12":                        "fix it",
		"- prompt: p\n  verify: 'true' # don't": "p",
		"- {prompt: p, protect: '{**/a,**/b,**/c,**/d,**/e}/**/*.{c,h}'}": "p",
	} {
		if got := load(t, source, Options{})[0].Prompt; got != want {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}

func TestCommasPartGlobsOutsideBracesAndLists(t *testing.T) {
	for source, want := range map[string][]string{
		"go.mod, go.sum":         {"go.mod", "go.sum"},
		`"**/*.{c,h},docs/**, "`: {"**/*.{c,h}", "docs/**"},
		`["a, b.txt"]`:           {"a, b.txt"},
	} {
		if got := load(t, "- prompt: p\n  protect: "+source, Options{})[0].Protect; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestFaultsComeAtOnceWithTheirPositions(t *testing.T) {
	check := func(t *orchestrator.Task) (string, error) {
		if t.Agent != "" {
			return "agent", fault.Errorf("unknown agent").WithHint("try another")
		}
		return "", nil
	}
	wantFaults(t, `defaults: {agent: x}
tasks:
  - {id: a, prompt: one, needs: [b]}
  - {id: b, prompt: two, needs: [a, atuh]}
  - {id: auth, promt: three}
  - {id: auth, prompt: four}`, Options{Check: check},
		"tasks.yaml:1:19: unknown agent\n   1 | defaults: {agent: x}\nhint: try another\ntasks.yaml:3:34: cycle: a -> b -> a",
		"tasks.yaml:4:37: task \"b\" needs unknown task \"atuh\"\n"+
			"   4 |   - {id: b, prompt: two, needs: [a, atuh]}\nhint: did you mean \"auth\"?",
		`5:16: unknown key "promt"`, `6:10: duplicate id "auth"`)
}

func TestFaults(t *testing.T) {
	for source, want := range map[string]string{
		"":                          "1:1: the file holds no tasks",
		"tasks: []":                 "holds no tasks",
		"version: 2":                "upgrade dsr",
		"- &str should be String":   `"&str" as an anchor`,
		"- paint it #fff":           `"#fff" as a comment`,
		"- paint\n  it #fff":        `"#fff" as a comment`,
		"- model: add a table":      "has no prompt",
		"- review: always":          "has no prompt",
		"- promt: x":                `did you mean "prompt"?`,
		"- a\n-\n":                  "a task must be a prompt",
		"- {prompt: ' '}":           "has no prompt",
		"- {prompt: p, id: a/b}":    `try "a-b"`,
		"- {prompt: p, id: a.lock}": "git ref",
		"- {prompt: p, id: ..}":     "git ref",
		"- {prompt: p, id: -f}":     "git ref",

		"- prompt: p\n  verify: grep -q 'a # b' f":               "cuts the command short",
		"defaults: {id: a}\ntasks: [x]":                          `unknown key "id"`,
		"- {prompt: p, protect: '['}":                            "not a valid glob",
		"- {prompt: p, each: pkg/*}":                             "one item or many",
		"- {prompt: p, each: {glob: none/*}}":                    "matches nothing",
		"- {prompt: p, each: {glob: ../*}}":                      "leads outside",
		"- {prompt: '{{file}}', each: [a]}":                      "the placeholder is {{item}}",
		"- {prompt: p, each: [a], verify: 'vet {{item}}'}":       "$DSR_ITEM",
		"- {id: a, prompt: p, each: [x]}\n- {id: a, prompt: q}":  `duplicate id "a"`,
		"- {id: a, prompt: p, each: [x], needs: a}":              "cycle: a-x -> a-x",
		"- {prompt: p, schema: {type: strng}}":                   `did you mean "string"?`,
		"- {prompt: p, schema: {name: string}}":                  "any answer would fit",
		"- {prompt: p, schema: {required: ok}}":                  `"required" can't be a JSON string`,
		"- {prompt: p, schema: {pattern: '(?!a)'}}":              "no lookahead",
		"- {prompt: p, schema: {$ref: 'http://127.0.0.1:1/s'}}":  "other files are not read",
		"- {prompt: p, schema: {allOf: [{$ref: '#'}]}}":          "endless loop",
		"- {prompt: p, schema: {$schema: draft4, type: object}}": "not supported",
		"- {prompt: p, schema: gone.json}":                       "gone.json",
	} {
		wantFaults(t, source, Options{Dir: t.TempDir()}, want)
	}
}

func TestEachMakesATaskForEveryItem(t *testing.T) {
	got := load(t, `
- {id: build, each: [a b, "[1]"], prompt: "build {{item}}", protect: "{{ item }}/**", verify: make "$DSR_ITEM"}
- {id: "{{item}}-test", each: [a b, "[1]"], prompt: "test {{item}}", needs: "build-{{item}}"}
- {id: ship, prompt: "keep {{item}}", needs: [build, build-1]}`, Options{})
	var lines []string
	for _, task := range got {
		lines = append(lines, fmt.Sprintf("%s|%s|%s|%s|%s", task.ID, task.Item, task.Prompt, task.Needs, task.Protect))
	}
	want := []string{
		"build-a-b|a b|build a b|[]|[a b/**]", `build-1|[1]|build [1]|[]|[\[1\]/**]`,
		"a-b-test|a b|test a b|[build-a-b]|[]", "1-test|[1]|test [1]|[build-1]|[]",
		"ship||keep {{item}}|[build-a-b build-1]|[]",
	}
	if !slices.Equal(lines, want) {
		t.Errorf("got %q", lines)
	}
}

func TestGlobsSkipWhatIsIgnoredHiddenOrOutside(t *testing.T) {
	testenv.Need(t, "git")
	dir := tree(t, ".gitignore=gen/\n*.o", "pkg/a/a.go", "pkg/a/a_test.go",
		"pkg/中 文/b.go", "pkg/gen/c.go", "pkg/d.o", "pkg/.e/e.go", "pkg/f.txt")
	link := os.Symlink(tree(t, "out.go"), filepath.Join(dir, "link"))
	if err := errors.Join(link, exec.Command("git", "init", "-q", dir).Run()); err != nil {
		t.Fatal(err)
	}
	for each, want := range map[string][]string{
		"{glob: pkg/*}":    {"pkg/a", "pkg/f.txt", "pkg/中 文"},
		"{glob: ./pkg/*/}": {"pkg/a", "pkg/中 文"},
		"{glob: '**/*.go', exclude: '**/*_test.go'}":   {"pkg/a/a.go", "pkg/中 文/b.go"},
		"{glob: [pkg/gen/*, pkg/gen/c.go, 'pkg/.*/']}": {"pkg/.e", "pkg/gen/c.go"},
	} {
		var got []string
		for _, task := range load(t, "- prompt: p\n  each: "+each, Options{Dir: dir}) {
			got = append(got, task.Item)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", each, got, want)
		}
	}
	wantFaults(t, "- {prompt: p, each: {glob: link/*}}", Options{Dir: dir}, "matches nothing")
}

func TestMadeUpIDsAreUniqueAndDoNotDependOnOrder(t *testing.T) {
	lines := []string{
		"- Fix the typo", "- fix it", "- fix it!", "- '???'", "- {id: taken, prompt: p}", "- taken",
		"- " + strings.Repeat("长", 50),
	}
	forward := ids(load(t, strings.Join(lines, "\n"), Options{}))
	slices.Reverse(lines)
	backward := ids(load(t, strings.Join(lines, "\n")+"\n- again\n- again", Options{}))[:len(lines)]
	slices.Reverse(backward)
	if !slices.Equal(forward, backward) || forward[0] != "fix-the-typo" || forward[4] != "taken" {
		t.Errorf("%q, then %q", forward, backward)
	}
}

func TestSchemaFilesStayInsideTheCheckout(t *testing.T) {
	const recursive = `{"properties":{"next":{"$ref":"#"}}}`
	outside := tree(t, "s.yaml=type: string")
	dir := tree(t, ".git/HEAD", "ci/s.json=\ufeff"+recursive)
	if err := os.Symlink(outside, filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][2]string{
		"ci/tasks.yaml":         {"s.json", recursive},
		outside + "/tasks.yaml": {"s.yaml", `{"type":"string"}`},
	} {
		tasks, err := Load(name, strings.NewReader("- {prompt: p, schema: "+want[0]+"}"), Options{Dir: dir})
		if err != nil || string(tasks[0].Schema) != want[1] {
			t.Errorf("%s: got %+v, %v", name, tasks, err)
		}
	}
	for _, path := range []string{outside + "/s.yaml", "link/s.yaml"} {
		source := "- {prompt: p, schema: " + path + "}"
		wantFaults(t, source, Options{Dir: dir}, "leads outside", "--trust")
		load(t, source, Options{Dir: dir, Trust: true})
	}
}

func numbers(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "%d,", i)
	}
	return "[" + b.String() + "]"
}

func TestLimits(t *testing.T) {
	many := strings.Repeat
	for _, tt := range []struct{ want, source string }{
		{"larger than the limit", many(" ", MaxSize+1)},
		{"limit of 256 globs", "- {prompt: p, protect: '" + many("{a,{b,c}}", 40) + "'}"},
		{"limit of 256 globs", "- {prompt: p, each: {glob: '" + many("{,}", 40) + "'}}"},
		{"limit of 4 **", "- {prompt: p, each: {glob: '" + many("**/*/", 9) + "'}}"},
		{"limit of 100000 tasks", "- {prompt: p, each: " + numbers(orchestrator.MaxTasks+1) + "}"},
		{"limit of 256 MiB", "- {prompt: " + many("p", 1<<20) + ", each: " + numbers(300) + "}"},
		{"limit of 4 MiB", "- {prompt: '" + many(placeholder, 9999) + "', each: " + many("i", 9999) + "}"},
		{"limit of 1000000 needs", "- {id: a, prompt: p, each: " + numbers(1001) + "}\n" +
			"- {needs: a, prompt: p, each: " + numbers(1000) + "}"},
	} {
		wantFaults(t, tt.source, Options{}, tt.want)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("defaults: {timeout: 1m}\ntasks:\n- fix: it\n" +
		"- {id: a, prompt: '{{item}}', each: [x], schema: {items: {$ref: '#'}}}\n- {prompt: b, needs: a}")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, source string) {
		tasks, err := Load("f", strings.NewReader(source), Options{Dir: dir})
		if invalid := (orchestrator.Plan{Tasks: tasks}).Validate(); err == nil && invalid != nil {
			t.Error(invalid)
		}
	})
}

func BenchmarkLoadChain(b *testing.B) {
	for _, n := range []int{1_000, 10_000, 100_000} {
		var source strings.Builder
		source.WriteString("- {id: t0, prompt: start}\n")
		for i := 1; i < n; i++ {
			fmt.Fprintf(&source, "- id: t%d\n  prompt: do step %[1]d of the work\n  needs: [t%d]\n", i, i-1)
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				load(b, source.String(), Options{})
			}
		})
	}
}
