package agentfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"dsr/internal/fault"
	"dsr/prompts"
	"dsr/scoring"
	"dsr/tiers"
)

func TestFilesForClaudeCodeLoadAsTheyAre(t *testing.T) {
	for front, want := range map[string]Agent{
		"description: Use when: tests fail\ncolor: red\nmodel: inherit": {Description: "Use when: tests fail"},
		"tools: Read, Grep, Glob, LS":                                   {Tools: []string{"read", "grep", "glob"}},
		"tools:\n- MultiEdit\n- Write\n- Bash(*)\n- Task": {
			Tools: []string{"edit", "write", "bash", "subagent"},
		},
		"allowed-tools: mcp__docs mcp__db__Query": {Tools: []string{"mcp__docs__*", "mcp__db__Query"}},
		"tools: *":                  {},
		"tools: []":                 {Tools: []string{}},
		"model: Haiku\nmaxTurns: 3": {Tier: tiers.Easy, MaxTurns: 3},
		"model: sonnet[1m]":         {Tier: tiers.Medium},
		"model: opus\neffort: max":  {Tier: tiers.Hard, Pin: tiers.Route{Effort: tiers.Max}},
		"permissionMode: plan":      {ReadOnly: true},
		"model: m\nprovider: p\nmode: spec\ntier: easy": {
			Pin: tiers.Route{Provider: "p", Model: "m"}, Mode: scoring.Spec, Tier: tiers.Easy,
		},
		"tools: WebFetch": {Tools: []string{}, Notes: []string{"left out, as dsr has no such tool: WebFetch"}},
		"tools: Read, Bash(git diff:*, ls), Agent (a)": {
			Tools: []string{"read"},
			Notes: []string{"left out, as dsr can't grant part of a tool: Bash(git diff:*, ls), Agent(a)"},
		},
		"tool: read":           {Tools: []string{"read"}},
		"disallowedTool: bsah": {Disallowed: []string{"bash"}, Notes: []string{"withheld: bsah as bash"}},
		"disallowedTools: Write, Bash(rm:*), WebSearch": {
			Disallowed: []string{"write", "bash"},
			Notes:      []string{"withheld whole, as dsr can't withhold part of a tool: Bash(rm:*)"},
		},
	} {
		want.Name, want.Source, want.Persona = "a", "a.md", "You help."
		got, err := parse("a.md", []byte("---\n"+front+"\n---\nYou help.\n"))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", front, got, err)
		}
	}
}

func TestTheNearestFileWinsAndABrokenOneIsNotReplaced(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"repo/.git/HEAD":                   "",
		"repo/.dsr/agents/a.md":            "\ufeff---\r\n---\r\nproject, dsr",
		"repo/.claude/agents/a.md":         "---\n---\nhidden",
		"repo/.claude/agents/team/x.MD":    "---\nname: Explorer\n---\nproject, claude",
		"repo/.claude/agents/README.md":    "not an agent",
		"repo/.claude/agents/notes.md":     "no front matter",
		"repo/.claude/agents/my-review.md": "---\nname: reviewer\nmaxTurns: many\n---\n",
		"home/.dsr/agents/explorer.md":     "---\n---\nhidden",
		"home/.claude/agents/b.md":         "---\n---\nhome",
	} {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	set, warnings := Load(filepath.Join(root, "repo", "sub"), filepath.Join(root, "home"))
	for name, want := range map[string]string{"a": "project, dsr", "explorer": "project, claude", "B": "home"} {
		if got, err := set.Get(name); got.Persona != want {
			t.Errorf("%s: got %q, %v", name, got.Persona, err)
		}
	}
	if len(warnings) != 2 || !strings.Contains(warnings[0], "my-review.md:3:11") ||
		!strings.Contains(warnings[1], "notes.md") {
		t.Errorf("%q", warnings)
	}
	for name, want := range map[string]string{"reviewer": "my-review.md:3:11", "testr": `did you mean "tester"?`} {
		if _, err := set.Get(name); err == nil || !strings.Contains(fault.Text(err), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestEveryBuiltInAgentLoadsAndLeavesRoutingToTheTiers(t *testing.T) {
	set, warnings := Load(t.TempDir(), "")
	files, _ := fs.Glob(prompts.Agents, "*.md")
	if len(files) == 0 || len(set.All()) != len(files) || warnings != nil {
		t.Fatalf("%d agents from %q; %q", len(set.All()), files, warnings)
	}
	for _, a := range set.All() {
		if a.Description == "" || a.Persona == "" || a.Notes != nil || a.Tier != "" || a.Pin != (tiers.Route{}) {
			t.Errorf("%+v", a)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("---\nname: a\ndescription: b: c\ntools: Read, Bash(git:*)\n---\nd")
	f.Fuzz(func(t *testing.T, source string) {
		if a, _ := parse("a.md", []byte(source)); a.Name == "" {
			t.Error("no name")
		}
	})
}

func TestACheckoutsLinksLeadOnlyToAgents(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	for name, target := range map[string]string{
		"inside":  filepath.Join(dir, "docs/a.md"),
		"shared":  filepath.Join(home, ".claude/agents/b.md"),
		"private": filepath.Join(home, "notes.md"),
	} {
		link := filepath.Join(dir, ".dsr/agents", name+".md")
		if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.MkdirAll(filepath.Dir(target), 0o700),
			os.WriteFile(target, []byte("---\ntags: x\n---\nText."), 0o600), os.Symlink(target, link)); err != nil {
			t.Fatal(err)
		}
	}
	set, warnings := Load(dir, home)
	for name, want := range map[string]bool{"inside": true, "shared": true, "private": false} {
		if _, err := set.Get(name); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0], "leads outside") {
		t.Errorf("%q", warnings)
	}
}
