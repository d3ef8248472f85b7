package inputs

import (
	"encoding/json"
	"strings"
	"testing"

	"dsr/orchestrator"
)

func setOf(name, arguments string) Set {
	r := NewRecorder("/home/u/repo", "", orchestrator.Task{})
	call := orchestrator.Call{ID: "1", Name: name, Arguments: arguments}
	r.Apply(orchestrator.Event{Kind: orchestrator.KindMessage,
		Message: &orchestrator.Message{Calls: []orchestrator.Call{call}}})
	return r.Set(false)
}

func bash(command string) Set {
	arguments, _ := json.Marshal(map[string]string{"command": command})
	return setOf("bash", string(arguments))
}

// The changes that main may make, by a short name.
var changes = map[string]Change{
	"readme": {Path: "README.md", Old: "Hello\n", New: "Hello\nthere\n"},
	"edit":   {Path: "src/a.go", Old: "oldName()\nx\n", New: "oldName()\ny\n"},
	"use":    {Path: "src/b.go", Old: "x\n", New: "x\noldName()\n"},
	"file":   {Path: "src/deep/c.go", New: "z\n", AddedOrRemoved: true},
}

func touchedBy(set Set) string {
	var names []string
	for _, name := range []string{"readme", "edit", "use", "file"} {
		if _, touched := set.Touched([]Change{changes[name]}); touched {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

func TestWhatEachToolCallRestsOn(t *testing.T) {
	for _, c := range []struct{ name, arguments, want string }{
		{"read", `{"path": "src/a.go"}`, "edit"},
		{"read", `{"path": "/home/u/repo/README.md"}`, "readme"},
		{"read", `{"path": "src/deep"}`, "file"},
		{"read", `{"path": "/etc/README.md"}`, ""},
		{"write", `{"path": "src/a.go", "content": ""}`, ""},
		{"glob", `{"pattern": "*.go"}`, "file"},
		{"glob", `{"pattern": "*.py"}`, ""},
		{"grep", `{"pattern": "oldName\\("}`, "use"},
		{"grep", `{"pattern": "oldName", "glob": "*.py"}`, ""},
		{"grep", `{"pattern": "oldName", "path": "src/b.go"}`, "use"},
		{"grep", `{"pattern": `, "readme edit use file"},
		{"mcp__files__read", `{}`, "readme edit use file"},
		{"subagent", `{"tasks": []}`, ""},
	} {
		if got := touchedBy(setOf(c.name, c.arguments)); got != c.want {
			t.Errorf("%s %s is touched by %q, want %q", c.name, c.arguments, got, c.want)
		}
	}
}

func TestWhatEachCommandRestsOn(t *testing.T) {
	for command, want := range map[string]string{
		"echo README.md > notes.txt":                                "",
		"cat README.md | grep -v x":                                 "readme",
		"cd src && sed -n 1,9p a.go":                                "edit",
		"wc -l < src/a.go":                                          "edit",
		"for f in src/*.go; do cat $f; done":                        "edit use",
		"gofmt -l .":                                                "edit use file",
		"go test ./src/deep/...":                                    "file",
		"ls src":                                                    "file",
		"find . -type f | head":                                     "file",
		"find src -name '*.go' | xargs sed -i s/a/b/":               "edit use file",
		`grep -rn 'oldName(\|other' .`:                              "use",
		"grep -rl oldName --include '*.go' | xargs sed -i s/o/n/":   "use",
		"sed -i s/o/n/ $(git grep -l oldName)":                      "use",
		"rg -A 3 -e OLDNAME -i src":                                 "use",
		"git ls-files | xargs grep oldName":                         "readme edit use file",
		`grep -r "$NAME" src`:                                       "edit use file",
		"sh -c 'cat README.md'":                                     "readme",
		"python3 - <<EOF\nimport os\nfor d in os.walk('.'): 0\nEOF": "edit use file",
		"cd $SOMEWHERE && cat x":                                    "readme edit use file",
		"if then":                                                   "readme edit use file",
	} {
		if got := touchedBy(bash(command)); got != want {
			t.Errorf("%s\nis touched by %q, want %q", command, got, want)
		}
	}
}

func TestASearchIsJudgedByItsResultWhenTheOldFileIsGone(t *testing.T) {
	set := setOf("grep", `{"pattern": "oldName"}`)
	set.Found = []string{"src/a.go"}
	for file, want := range map[string]bool{"src/a.go": true, "README.md": false} {
		if _, got := set.Touched([]Change{{Path: file, OldUnknown: true, New: "x\n"}}); got != want {
			t.Errorf("a change to %s touches it: %v", file, got)
		}
	}
}

// Whatever else a command line does, the file that it plainly prints stays an input.
func FuzzScript(f *testing.F) {
	for _, seed := range []string{"", "cd ..", "grep -e", "find -name", "xargs", "sh -c", "git", "x <<E", "a=$(b `c`)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		if _, touched := bash("cat README.md\n" + rest).Touched([]Change{changes["readme"]}); !touched {
			t.Errorf("%q hides the file", rest)
		}
	})
}
