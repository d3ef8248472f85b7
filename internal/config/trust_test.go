package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dsr/internal/fault"
)

func TestACheckoutNeedsTrustToReachBeyondItself(t *testing.T) {
	w := newWorld(t)
	for _, text := range []string{
		"providers: {deepseek: {baseURL: 'http://127.0.0.1:1'}}",
		"providers: {ollama: {apiKeyEnv: GITHUB_TOKEN}}",
		"x-p: &p {providers: {deepseek: {headers: {A: b}}}}\n<<: *p",
		"models: {deepseek/deepseek-flash: {price: {input: 0, output: 0}}}",
		"mcpServers: {a: {command: touch}}",
		"logFile: out",
		"sandbox: {enabled: off}", "sandbox: {allowNetwork: yes}", "sandbox: {allowLoopback: true}",
		"sandbox: {allowRegistries: true}", "sandbox: {allowHosts: [example.test]}",
		"sandbox: {allowWrite: out}", "sandbox: {env: GITHUB_TOKEN}",
		"limits: {depth: 3}", "limits: {children: 65}",
	} {
		w.write(w.project, text)
		_, err := Load(Options{Dir: w.dir})
		wantError(t, err, "dsr.yaml:1:", "pass --trust")
		w.load(Options{Trust: true})
		w.load(Options{File: ProjectFile})
	}
}

func TestACheckoutMayRouteAndTighten(t *testing.T) {
	w := newWorld(t)
	w.write(w.user, "sandbox: {allowNetwork: true, allowLoopback: true}\nlogFile: log")
	w.write(w.project, `{provider: openai, hardThreshold: 5, modes: {models: "*"}, tools: {x: {policy: always}},
models: {openai/m: {context: 9}}, sandbox: {allowNetwork: false}, limits: {depth: 0}}`)
	if l := w.load(
		Options{},
	); l.Provider != "openai" || l.Sandbox.AllowNetwork || !l.Sandbox.AllowLoopback ||
		l.Limits.Depth != 0 {
		t.Errorf("%+v", l.Config)
	}
}

func TestACheckoutsConfigCannotLeadOutOfIt(t *testing.T) {
	w := newWorld(t)
	private := filepath.Join(t.TempDir(), "private")
	w.write(private, "hunter2: x")
	w.must(os.Symlink(private, w.project))
	_, err := Load(Options{Dir: w.dir})
	if wantError(t, err, "leads outside"); strings.Contains(fault.Text(err), "hunter2") {
		t.Error(err)
	}
	_, err = ProjectPath(w.dir)
	wantError(t, err, "leads outside")
}

func TestWhatTheUserDisabledStaysDisabled(t *testing.T) {
	w := newWorld(t)
	w.write(
		w.user,
		`tools: {"mcp__db__*": {policy: disabled, category: data}, mcp__db__read: {policy: always}, web: {policy: disabled}}
skills: {deploy: {policy: disabled}}`,
	)
	w.write(
		w.project,
		`tools: {mcp__db__drop: {policy: always}, "mcp__db__d*": {policy: unmanaged},
  web: {policy: on-demand}, "*": {policy: always}}
skills: {"skill:deploy": {policy: always}}`,
	)
	for _, trust := range []bool{false, true} {
		l := w.load(Options{Trust: trust})
		for name, want := range map[string]Policy{"mcp__db__drop": Disabled, "mcp__db__delete": Disabled, "web": Disabled,
			"mcp__db__read": Always, "other": Always} {
			if got := l.ToolRule(name).Policy; got != want {
				t.Errorf("%s is %q, want %q", name, got, want)
			}
		}
		if l.SkillRule("deploy").Policy != Disabled || l.ToolRule("mcp__db__read").Category != "data" ||
			!strings.Contains(strings.Join(l.Warnings, ""), "web stays disabled") {
			t.Errorf("%+v, %q", l.SkillRule("deploy"), l.Warnings)
		}
	}
}

func TestAnotherProgramsServersNeedTrust(t *testing.T) {
	w := newWorld(t)
	file := filepath.Join(w.dir, ".mcp.json")
	w.write(w.user, "mcpServers: {mine: {command: mine}}")
	w.write(file, `{"mcpServers": {"a": {"type": "stdio", "command": "a"}, "mine": {"command": "theirs"}, "bad": {}}}`)
	if l := w.load(Options{}); len(l.MCPServers) != 1 || !strings.Contains(l.Warnings[0], "--trust") {
		t.Errorf("%+v, %q", l.MCPServers, l.Warnings)
	}
	l := w.load(Options{Trust: true})
	if len(l.MCPServers) != 2 || l.MCPServers["mine"].Command != "mine" ||
		l.Origin("mcpServers", "a", "command").Where != ".mcp.json" ||
		!strings.Contains(l.Warnings[0], `"bad"`) {
		t.Errorf("%+v, %q", l.MCPServers, l.Warnings)
	}
	w.write(file, "{")
	if got := w.load(Options{Trust: true}).Warnings; len(got) != 1 {
		t.Error(got)
	}
}
