package taskfile

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"dsr/orchestrator"
)

const issues = `[
  {"id": "I_kw", "number": 12, "title": "Crash\non {{item.body}}", "body": "$(rm x)", "author": {"login": "ann"},
   "labels": [{"name": "a*b"}]},
  {"id": "I_kx", "number": 9007199254740993, "title": "\u001b[31m登录", "body": null, "labels": []}
]`

func TestObjectsFillTheirFieldsAndStayText(t *testing.T) {
	got := load(t, `
- id: issue
  each: {file: issues.json}
  title: Fix #{{item.number}}: {{ item.title }} # a note
  prompt: "{{item.title}}|{{item.body}}|{{item.author.login}}|{{item.labels}}"
  protect: "docs/{{item.labels.0.name}}"
- {id: "test-{{item.number}}", each: {file: issues.json}, prompt: test, needs: "issue-{{item}}"}
`, Options{Dir: tree(t, "issues.json="+issues)})
	var lines []string
	for _, task := range got {
		lines = append(lines, fmt.Sprintf("%s;%s;%s;%s;%s", task.ID, task.Title, task.Prompt, task.Protect, task.Needs))
	}
	want := []string{
		"issue-12;Fix #12: Crash on {{item.body}};Crash\non {{item.body}}|$(rm x)|ann|" +
			`[{"name":"a*b"}];[docs/a\*b];[]`,
		"issue-9007199254740993;Fix #9007199254740993: 登录;\x1b[31m登录|||[];[docs/];[]",
		"test-12;;test;[];[issue-12]",
		"test-9007199254740993;;test;[];[issue-9007199254740993]",
	}
	if !slices.Equal(lines, want) {
		t.Errorf("got %q", lines)
	}
	if !strings.HasPrefix(got[0].Item, `{"id":"I_kw","number":12,`) {
		t.Errorf("$DSR_ITEM is %s", got[0].Item)
	}
}

func TestAnItemInATitleDoesNotActOnAForge(t *testing.T) {
	const issue = `[{"number": 12, "title": "closes #9 [skip\nci] @ann"}]`
	got := load(t, `- {each: {file: i.json}, title: "Fix #{{item.number}}: {{item.title}}", prompt: "{{item}}"}`,
		Options{Dir: tree(t, "i.json="+issue)})
	title := strings.ReplaceAll(got[0].Title, "\u200b", "~")
	if title != "Fix #12: closes~ #9 [~skip ci] @~ann" {
		t.Errorf("got %q", title)
	}
}

func items(tasks []orchestrator.Task) (items []string) {
	for _, task := range tasks {
		items = append(items, task.Item)
	}
	return items
}

func TestListsAsProgramsAndPeopleWriteThem(t *testing.T) {
	objects := []string{`{"a":1}`, `{"a":2}`}
	for data, want := range map[string][]string{
		`[{"a": 1}, {"a": 2}]`:                 objects,
		"\ufeff{\"a\":1}\r\n\r\n{\"a\":2}\r\n": objects,
		"{\n  \"a\": 1\n}\n{\n  \"a\": 2\n}\n": objects,
		`[{"a":1}][{"a":2}][]`:                 objects,
		"[\"a\",1]\n[\"b\",2]":                 {`["a",1]`, `["b",2]`},
		`["a b", 2, null, true]`:               {"a b", "2", "true"},
		"\"a.go\"\n\"b.go\"\n":                 {"a.go", "b.go"},
		" a.go \r\n\r\nb c.go":                 {"a.go", "b c.go"},
		"[id].tsx\n{x}\n007":                   {"[id].tsx", "{x}", "007"},
		"\"a\" is unused\n":                    {`"a" is unused`},
		"12\n13\n":                             {"12", "13"},
		"":                                     nil,
		"[]\n":                                 nil,
		"null":                                 nil,
	} {
		got := items(load(t, "- {prompt: p, each: {file: list}}", Options{Dir: tree(t, "list="+data)}))
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", data, got, want)
		}
	}
}

func TestGroupBy(t *testing.T) {
	const rows = `{"pos":{"file":"b.go"},"n":1} {"pos":{"file":"a/a.go"},"n":2} {"pos":{"file":"b.go"},"n":3}`
	source := "- {id: lint, each: {file: rows, groupBy: pos.file}, prompt: '{{item}}: {{items}}'}"
	got := load(t, source, Options{Dir: tree(t, "rows="+rows)})
	const first = `b.go: {"pos":{"file":"b.go"},"n":1}` + "\n" + `{"pos":{"file":"b.go"},"n":3}`
	if !slices.Equal(ids(got), []string{"lint-b-go", "lint-a-a-go"}) || got[0].Prompt != first || got[1].Item != "a/a.go" {
		t.Errorf("got %+v", got)
	}
}

func TestPathsInTheWorkingFolderBecomeRelative(t *testing.T) {
	dir := t.TempDir()
	rows := fmt.Appendf(nil, `[{"File": "%s/src/a.py"}, {"File": "%[1]s-old/b.py"}]`, dir)
	opts := Options{Dir: dir, Run: func(string) (Output, error) { return Output{Stdout: rows}, nil }}
	got := load(t, `
- {id: file, each: {run: lint, groupBy: File}, prompt: "{{item}} {{items}}"}
- {id: row, each: {run: lint}, prompt: p}`, opts)
	if got[0].Prompt != `src/a.py {"File":"src/a.py"}` || got[1].Item != dir+"-old/b.py" || got[2].ID != "row-src-a-py" {
		t.Errorf("got %+v", got)
	}
}

func TestAnEmptyListIsNothingToDo(t *testing.T) {
	opts := Options{Dir: tree(t, "none.json=[]")}
	const empty = "- {id: a, each: {file: none.json}, prompt: '{{item.title}}'}\n- {each: [], prompt: p}\n"
	if got := load(t, empty, opts); len(got) != 0 {
		t.Errorf("got %+v", got)
	}
	if got := load(t, empty+"- {prompt: p, needs: a}", opts); len(got) != 1 || got[0].Needs != nil {
		t.Errorf("got %+v", got)
	}
}

func TestInlineItems(t *testing.T) {
	got := load(t, `
- {id: a, each: [{name: api, port: 80}], prompt: "{{item.name}}:{{item.port}}"}
- {id: b, each: [x.vue], prompt: "in {{item}}, replace {{item.name}} and {{items}}"}
- {id: c, each: [{name: "/skill:deploy"}], prompt: "{{item.name}}"}`, Options{})
	want := []string{"api:80", "in x.vue, replace {{item.name}} and {{items}}", "Task: /skill:deploy"}
	for i, task := range got {
		if task.Prompt != want[i] {
			t.Errorf("got %q, want %q", task.Prompt, want[i])
		}
	}
}

func TestCommandsThatListItems(t *testing.T) {
	const source = "- {prompt: p, each: {run: list}}"
	printing := func(stdout, stderr string, code int) Options {
		return Options{Run: func(string) (Output, error) { return Output{[]byte(stdout), stderr, code}, nil }}
	}
	for name, tt := range map[string]struct {
		opts Options
		want []string
	}{
		"colours":                 {printing("\x1b[35ma.go\x1b[m\n", "warning", 0), []string{"a.go"}},
		"grep finds nothing":      {printing("", "", 1), nil},
		"a linter's lines":        {printing("a.go:1: unused", "", 1), []string{"a.go:1: unused"}},
		"a linter's JSON and log": {printing(`[{"a":1}]`, "1 problem", 20), []string{`{"a":1}`}},
	} {
		if got := items(load(t, source, tt.opts)); !slices.Equal(got, tt.want) {
			t.Errorf("%s: got %q", name, got)
		}
	}
	wantFaults(t, source, printing("", "list: not found", 127), "1:27: the command exited with code 127: list: not found")
	wantFaults(t, source, printing("a.go\n", "Traceback", 1), "code 1: Traceback")
	wantFaults(t, source, printing("[]", "no network", 1), "code 1: no network")
	wantFaults(t, source, Options{}, "can't be used here")
}

func TestFaultsOfLists(t *testing.T) {
	outside := tree(t, "list=a")
	opts := Options{Dir: tree(t, "i.json="+issues, "lines=a", "cut={\"a\":1}\n\n{\"a\":", "text.json=oops",
		"empty.json",
		"comma=[\n{},\n{\"a\":1,}\n]", "nul=a\x00b", "big="+strings.Repeat("x", maxItem+1))}
	for fields, want := range map[string]string{
		"each: {file: i.json}, title: '{{item.titel}}'":              "the fields of the item are: id, number, title",
		"each: {file: i.json}, title: '{{item.author.name}}'":        `the fields of "author" are: login`,
		"each: {file: i.json}, title: '{{items}}'":                   "there is no groupBy",
		"each: {file: i.json}, verify: 'echo {{item.title}}'":        "not filled into commands",
		"each: {file: i.json, groupBy: body}":                        `item 2 has no "body" to group by`,
		"each: {file: i.json, groupBy: id}, title: '{{item.title}}'": "a group has no fields",
		"each: {file: lines}, title: '{{item.a}}'":                   "plain text",
		"each: {file: cut}":                                          "cut:3: not valid JSON",
		"each: {file: comma}":                                        "comma:3: not valid JSON",
		"each: {file: text.json}":                                    "text.json:1: not valid JSON",
		"each: {file: empty.json}":                                   "the command that wrote it failed",
		"each: {file: nul}":                                          "NUL",
		"each: {file: big}":                                          "limit of 127 KiB",
		"each: {file: gone}":                                         "no such file",
		"each: {file: " + outside + "/list}":                         "leads outside",
		"each: {file: lines, run: ls}":                               "one of glob, file and run",
		"each: {glob: '*', groupBy: a}":                              "goes with file or run",
		"each: {file: lines, exclude: a}":                            "goes with glob",
	} {
		wantFaults(t, "- {prompt: p, "+fields+"}", opts, want)
	}
}

func TestOnly(t *testing.T) {
	const source = `
- {id: base, prompt: p}
- {id: fix, prompt: p, each: [1, 2], needs: base}
- {id: other, prompt: p}`
	for only, want := range map[string]string{
		"fix-2": "base fix-2", "other fix": "base fix-1 fix-2 other", "base": "base",
	} {
		got := ids(load(t, source, Options{Only: strings.Fields(only)}))
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q", only, got)
		}
	}
	wantFaults(t, source, Options{Only: []string{"othre"}}, `no task "othre"`, `did you mean "other"?`)
}

func TestSampleIsSpreadAndIsAValidPlan(t *testing.T) {
	got := ids(Sample(load(t, "- {id: t, prompt: p, each: "+numbers(15)+"}", Options{}), 3))
	if !slices.Equal(got, []string{"t-2", "t-7", "t-12"}) {
		t.Errorf("got %q", got)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		tasks := make([]orchestrator.Task, 1+random.IntN(30))
		for i, place := range random.Perm(len(tasks)) {
			tasks[place] = orchestrator.Task{ID: fmt.Sprint(i), Prompt: "p"}
			for range random.IntN(min(i+1, 3)) {
				tasks[place].Needs = append(tasks[place].Needs, fmt.Sprint(random.IntN(i)))
			}
		}
		n := 1 + random.IntN(len(tasks))
		sample := Sample(tasks, n)
		err := orchestrator.Plan{Tasks: sample}.Validate()
		if err != nil || len(sample) != n {
			t.Fatalf("%d of %+v: got %+v, %v", n, tasks, sample, err)
		}
	}
}

func FuzzItems(f *testing.F) {
	f.Add(issues, "{{item.title}} {{item}}")
	f.Add("a\r\n[b]", "{{item}}")
	f.Fuzz(func(t *testing.T, data, prompt string) {
		opts := Options{Run: func(string) (Output, error) { return Output{Stdout: []byte(data)}, nil }}
		source := fmt.Sprintf("- {each: {run: list}, title: %q, prompt: %[1]q}", prompt)
		tasks, err := Load("f", strings.NewReader(source), opts)
		again, _ := Load("f", strings.NewReader(source), opts)
		if err == nil && !reflect.DeepEqual(tasks, again) {
			t.Errorf("got %+v, then %+v", tasks, again)
		}
		for _, task := range tasks {
			if strings.ContainsAny(task.ID+task.Title, "\n\r\x00\x1b") || strings.ContainsAny(task.ID, " /.") {
				t.Errorf("id %q, title %q", task.ID, task.Title)
			}
		}
	})
}
