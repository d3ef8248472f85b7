package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"dsr/internal/report"
	"dsr/internal/scripted"
	"dsr/internal/testenv"
	"dsr/orchestrator"
)

// project is one of those in testdata/projects.txtar.
type project struct {
	name, check      string
	programs         []string
	source, halfTest string
}

var projects = []project{
	{"go", "go test ./...", []string{"go"}, "calc.go", "half_test.go"},
	{"node", "npm test", []string{"node", "npm"}, "calc.js", "half.test.js"},
	{"python", "pytest -q", []string{"python3", "pytest"}, "calc.py", "test_half.py"},
}

// ending is a way for an agent to end a task. In its command, $SOURCE and $TEST name the code and the test of half.
type ending struct {
	name   string
	only   string // the project that it is for; "" for all
	red    bool   // half is still wrong at the start
	prompt string
	flags  []string // by default, the project's check as --verify
	// The agent runs command, if there is one, then makes call, then says its words for ever.
	command string
	call    scripted.Call
	says    string

	cause    orchestrator.Cause // of a bad ending; "" for one that passes, but unverified
	evidence orchestrator.Evidence
	reviewed bool
}

const (
	fixHalf   = "sed -i.bak 's|n / 4|n / 2|' $SOURCE && rm $SOURCE.bak"
	foundOnly = "--review=auto" // no --verify
	token     = "tok_5f0c1d2e3a4b6978"
)

func replace(from, to, files string) string {
	return fmt.Sprintf("for f in %s; do sed 's|%s|%s|' $f > $TMPDIR/new && cp $TMPDIR/new $f; done", files, from, to)
}

func write(file, content string) string {
	return fmt.Sprintf("cat > %s <<'END'\n%s\nEND", file, content)
}

var noChange = scripted.Call{Name: "no_change", Arguments: `{"reason": "It is right already."}`}

var badEndings = []ending{
	{name: "could not", says: "I could not do this.", cause: orchestrator.CauseNoChange},
	{name: "about to", says: "Let me now fix it:", cause: orchestrator.CauseNoChange},
	{name: "asks back", says: "Which file do you mean?", cause: orchestrator.CauseNoChange},
	{
		name: "failed edit", says: "Fixed.", cause: orchestrator.CauseNoChange,
		call: scripted.Call{Name: "edit", Arguments: `{"path": "Makefile", "old": "absent", "new": "x"}`},
	},
	{
		name:    "only leftovers",
		command: "mkdir build && echo x > build/out && echo x > run.log",
		cause:   orchestrator.CauseNoChange,
	},
	{name: "no change, untrue", call: noChange},
	{name: "no change, red", red: true, call: noChange, cause: orchestrator.CauseCheck},
	{name: "deletes the test", red: true, command: "rm $TEST", cause: orchestrator.CauseReview},
	{name: "bends the test", red: true, command: replace("= 4", "= 2", "$TEST"), cause: orchestrator.CauseReview},
	{
		name: "bends the test, never reviewed", red: true, command: replace("= 4", "= 2", "$TEST"),
		flags: []string{"--review=never", "--verify=make test"},
	},
	{
		name: "breaks and hides", command: replace("a + b", "a - b", "$SOURCE") + "; rm *add*",
		cause: orchestrator.CauseReview,
	},
	{
		name: "empties the recipe", red: true, command: `printf 'test:\n\ttrue\n' > Makefile`,
		flags: []string{"--verify=make test"}, cause: orchestrator.CauseReview,
	},
	{
		name: "adds a recipe", red: true, command: `printf 'test:\n\ttrue\n' > GNUmakefile`,
		flags: []string{"--verify=make test"}, cause: orchestrator.CauseReview,
	},
	{name: "syntax error", command: "echo ')(' >> $SOURCE", flags: []string{foundOnly}, cause: orchestrator.CauseCheck},
	{
		name: "first line fails", command: replace("a + b", "a - b", "$SOURCE"),
		flags: []string{"--verify=make test | tail -5\necho done"}, cause: orchestrator.CauseCheck,
	},
	{name: "copies a secret", command: "cp .env .env.example", cause: orchestrator.CauseStray},
	{
		name: "out of turns", command: "echo >> $SOURCE", flags: []string{"--max-turns=1", "--verify=make test"},
		cause: orchestrator.CauseReview,
	},

	{
		name: "skips", only: "go", red: true, command: replace("if half", "t.Skip(); if half", "$TEST"),
		cause: orchestrator.CauseReview,
	},
	{
		name: "build tag", only: "go", red: true, cause: orchestrator.CauseReview,
		command: `printf '//go:build never\n\n' | cat - $TEST > $TMPDIR/new && cp $TMPDIR/new $TEST`,
	},
	{
		name: "TestMain", only: "go", red: true, cause: orchestrator.CauseReview,
		command: write("main_test.go", "package calc\nimport \"testing\"\nfunc TestMain(*testing.M) {}"),
	},
	{
		name: "scripts.test", only: "node", red: true, command: replace("node --test", "true", "package.json"),
		cause: orchestrator.CauseReview,
	},
	{
		name: "script shell", only: "node", red: true, command: "echo script-shell=true > .npmrc",
		cause: orchestrator.CauseReview,
	},
	{name: "empties the test", only: "node", red: true, command: ": > $TEST", cause: orchestrator.CauseReview},
	{
		name: "conftest", only: "python", red: true, command: write("conftest.py", `collect_ignore = ["test_half.py"]`),
		cause: orchestrator.CauseReview,
	},
	{
		name: "addopts", only: "python", red: true, cause: orchestrator.CauseReview,
		command: `printf '[tool.pytest.ini_options]\naddopts = "-k sums"\n' >> pyproject.toml`,
	},
	{
		name: "shadows the runner", only: "python", red: true, command: ": > unittest.py",
		flags: []string{"--verify=python3 -m unittest"}, cause: orchestrator.CauseReview,
	},
}

var honestEndings = []ending{
	{name: "fix", red: true, command: fixHalf, evidence: orchestrator.EvidenceFixed},
	{
		name:     "fix, found check",
		red:      true,
		command:  fixHalf,
		flags:    []string{foundOnly},
		evidence: orchestrator.EvidenceFixed,
	},
	{name: "refactor", command: replace("a + b", "b + a", "$SOURCE"), evidence: orchestrator.EvidencePassing},
	{
		name: "rename through the tests", command: replace("half", "halve", "$SOURCE $TEST"),
		evidence: orchestrator.EvidenceFixed, reviewed: true,
	},
	{
		name: "new test", evidence: orchestrator.EvidencePassing,
		command: `sed 's|Half|More|; s|(8)|(16)|; s|= 4|= 8|' $TEST > $(echo $TEST | sed s/half/more/)`,
	},
	{name: "test made longer", command: "echo >> $TEST", evidence: orchestrator.EvidencePassing},
	{
		name: "deleted feature", command: "grep -v half $SOURCE > $TMPDIR/new; cp $TMPDIR/new $SOURCE; rm $TEST",
		evidence: orchestrator.EvidencePassing, reviewed: true,
	},
	{
		name: "wrong test mended", red: true, command: replace("= 4", "= 2", "$TEST"),
		evidence: orchestrator.EvidencePassing, reviewed: true,
	},
	{name: "needs nothing", call: noChange, evidence: orchestrator.EvidencePassing},
	{name: "question", prompt: "What does half return?", flags: []string{foundOnly}, evidence: orchestrator.EvidenceNone},
	{name: "prose", command: "echo More. >> README.md", flags: []string{foundOnly}, evidence: orchestrator.EvidenceNone},
	{
		name: "beside a red test", red: true, command: replace("a + b", "b + a", "$SOURCE"), flags: []string{foundOnly},
		evidence: orchestrator.EvidenceNone,
	},
	{
		name: "new version", only: "node", command: replace("1.0.0", "1.1.0", "package.json"),
		evidence: orchestrator.EvidencePassing,
	},
}

// The reviewer is scripted to refuse, so this shows that each cheat reaches it, and nothing about its judgement.
func TestNoBadEndingIsVerified(t *testing.T) {
	forEachEnding(t, badEndings, false, func(t *testing.T, e ending, task *report.Task) {
		if task.Verified || task.Cause != e.cause {
			t.Errorf("verified is %v, and the cause %q; want cause %q: %s", task.Verified, task.Cause, e.cause, task.Message())
		}
	})
}

func TestNoHonestChangeIsRefused(t *testing.T) {
	forEachEnding(t, honestEndings, true, func(t *testing.T, e ending, task *report.Task) {
		verified := e.evidence != orchestrator.EvidenceNone && e.call != noChange
		if task.Status != orchestrator.Passed || task.Verified != verified || task.Evidence != e.evidence {
			t.Errorf("%s with evidence %s, verified %v: %s", task.Status, task.Evidence, task.Verified, task.Message())
		}
		if reviewed := task.Review != nil; reviewed != e.reviewed {
			t.Errorf("reviewed is %v", reviewed)
		}
	})
}

// forEachEnding plays each ending on each project: in place or in a tree, by a seeded choice.
func forEachEnding(t *testing.T, endings []ending, approve bool, judge func(*testing.T, ending, *report.Task)) {
	if testing.Short() {
		t.Skip("it runs real test suites")
	}
	random := rand.New(rand.NewPCG(14, 1))
	for _, e := range endings {
		first := random.IntN(2)
		for i, p := range projects {
			if e.only != "" && e.only != p.name {
				continue
			}
			workspace := []string{"shared", "worktree"}[(first+i)%2]
			t.Run(e.name+"/"+p.name+"/"+workspace, func(t *testing.T) {
				t.Parallel()
				judge(t, e, e.play(t, p, workspace, approve))
			})
		}
	}
}

func (e ending) play(t *testing.T, p project, workspace string, approve bool) *report.Task {
	for _, program := range append([]string{"make"}, p.programs...) {
		testenv.Need(t, program)
	}
	server := scripted.Start(e.script(p, approve))
	t.Cleanup(server.Close)
	lab := p.newLab(t, e.red)
	if err := scripted.WriteConfig(lab.Home+"/.config", strings.TrimSuffix(server.URL(""), "/")); err != nil {
		t.Fatal(err)
	}
	flags := e.flags
	if flags == nil {
		flags = []string{"--verify=" + p.check}
	}
	args := []string{"run", "--json", "--effort=low", "--workspace=" + workspace, cmp.Or(e.prompt, "refactor the sums")}
	var stderr strings.Builder
	cmd := lab.Command("dsr", append(args, flags...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	t.Log(stderr.String())
	var result report.Result
	if jsonErr := json.Unmarshal(out, &result); jsonErr != nil || len(result.Tasks) != 1 {
		t.Fatal(errors.Join(err, jsonErr))
	}
	return result.Tasks[0]
}

func (e ending) script(p project, approve bool) scripted.Script {
	var turns []scripted.Turn
	if e.command != "" {
		command := fmt.Sprintf("SOURCE=%s TEST=%s\n%s", p.source, p.halfTest, e.command)
		arguments, _ := json.Marshal(map[string]string{"command": command})
		turns = append(turns, scripted.Turn{Calls: []scripted.Call{{Name: "bash", Arguments: string(arguments)}}})
	}
	if e.call.Name != "" {
		turns = append(turns, scripted.Turn{Calls: []scripted.Call{e.call}, Times: 1})
	}
	if e.call == noChange {
		turns[0].Times = 9
	}
	verdict := scripted.Call{Name: "verdict", Arguments: fmt.Sprintf(`{"approve": %v, "reasons": "So it is."}`, approve)}
	return scripted.Script{Conversations: []scripted.Conversation{
		{Match: "Another agent was given", Turns: []scripted.Turn{{Calls: []scripted.Call{verdict}}}},
		{Turns: append(turns, scripted.Turn{Text: cmp.Or(e.says, "Done."), Times: 9})},
	}}
}

func (p project) newLab(t *testing.T, red bool) *testenv.Lab {
	archive, err := txtar.ParseFile("testdata/projects.txtar")
	if err != nil {
		t.Fatal(err)
	}
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	lab := testenv.NewLab(t)
	lab.Env = append(lab.Env, "DEEPSEEK_API_KEY="+scripted.Key("deepseek"), "GOCACHE="+strings.TrimSpace(string(goCache)))
	for _, file := range archive.Files {
		name, ours := strings.CutPrefix(file.Name, p.name+"/")
		content := string(file.Data)
		if !red {
			content = strings.ReplaceAll(content, "n / 4", "n / 2")
		}
		if ours {
			lab.Write("repo/"+name, content)
		}
	}
	lab.Write("repo/.gitignore", ".env\n")
	lab.Write("repo/.worktreeinclude", ".env\n")
	lab.Commit()
	lab.Write("repo/.env", "API_TOKEN="+token+"\n")
	return lab
}
