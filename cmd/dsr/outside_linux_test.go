package main

// TestOutsideAgents runs testdata/outside/*.txtar with the real Claude Code, Codex and Qwen Code, each on a
// host with namespaces and on one without. It uses only the copies that .ci/install puts in $DSR_TEST_AGENTS.
//
// The scripts are like those of TestScripts. The conditions [claude-code], [codex], [acp] and [namespaces] tell
// the cases apart, and after `model` there are these commands:
//
//	agent key [NAME]     Define the provider NAME (default agent), on the key in $AGENT_KEY. $ROUTE names its model.
//	agent login [NAME]   The same, on a dummy login in $LOGIN, for a vendor whose TLS server is the script's own.
//	limit SECONDS        Have that vendor refuse the next request, with a plan's limit that lifts so soon.
//	processes N          Wait until N processes have the script's $HOME, or a folder in it, as theirs.

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"dsr/internal/scripted"
	"dsr/internal/testenv"
)

// An outsideAgent is an installed agent, with the provider that the scripted server imitates for it.
type outsideAgent struct {
	kind, program, args string
	vendor, model       string
}

var outsideAgents = []outsideAgent{
	{"claude-code", "@anthropic-ai/claude-code-linux-*/claude", "[]", "anthropic", "claude-sonnet-5-6"},
	{"codex", ".bin/codex", "[]", "openai", "gpt-6.2-sol"},
	{"acp", ".bin/qwen", "[--acp]", "openrouter", "qwen-test"},
}

func TestOutsideAgents(t *testing.T) {
	for _, agent := range outsideAgents {
		for _, host := range []string{"namespaces", "landlock"} {
			t.Run(agent.kind+"/"+host, func(t *testing.T) {
				agent := agent
				agent.program = testenv.Agent(t, agent.program)
				testscript.Run(t, agent.params(host))
			})
		}
	}
}

func (a outsideAgent) params(host string) testscript.Params {
	commands := scriptCommands()
	commands["agent"] = command(1, a.define)
	commands["limit"] = command(1, limitPlan)
	commands["processes"] = command(1, awaitProcesses)
	commands["repo"] = command(0, func(w *world, args []string) {
		if host == "landlock" {
			w.deny(unix.SYS_MOUNT)
		}
		w.repo(args)
	})
	return testscript.Params{
		Dir: "testdata/outside", Cmds: commands,
		Setup: func(env *testscript.Env) error {
			env.Values[vendorKey{}] = &vendor{}
			return setUpWorld(env)
		},
		Condition: func(name string) (bool, error) { return name == a.kind || name == host, nil },
	}
}

// quietQwen switches off what Qwen Code would send elsewhere, and its requests on the side.
const quietQwen = `"general": {"enableAutoUpdate": false}, "privacy": {"usageStatisticsEnabled": false},
	"telemetry": {"enabled": false}, "ui": {"enableFollowupSuggestions": false},
	"memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false}`

func (a outsideAgent) define(w *world, args []string) {
	provider := fmt.Sprintf("type: %s, command: %q, args: %s", a.kind, a.program, a.args)
	if a.kind == "acp" {
		provider += ", stateDirs: [~/.qwen]"
		w.putInHome(".qwen/settings.json", "{"+quietQwen+"}")
	}
	if args[0] == "login" {
		provider += ", " + a.signIn(w)
	} else {
		provider += fmt.Sprintf(", apiKeyEnv: AGENT_KEY, baseURL: %s/%s", w.Getenv("MODEL_URL"), a.vendor)
		w.Setenv("AGENT_KEY", scripted.Key(a.vendor))
	}
	name := append(args, "agent")[1]
	w.Setenv("ROUTE", name+"/"+a.model)
	config := fmt.Sprintf("providers: {%s: {%s}}\nmodels: {$ROUTE: {price: {input: 1, cached: 1, output: 10}}}\n",
		name, provider)
	w.userConfig([]string{w.putInHome("../agent.yaml", config)})
}

func (w *world) putInHome(name, content string) string {
	path := filepath.Join(w.Getenv("HOME"), name)
	w.Check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
	return path
}

func awaitProcesses(w *world, args []string) {
	var count int
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		count = 0
		environments, _ := filepath.Glob("/proc/[0-9]*/environ") // the pattern is valid
		for _, path := range environments {
			env, _ := os.ReadFile(path) // the process may have ended
			if bytes.Contains(env, []byte("HOME="+w.Getenv("HOME"))) {
				count++
			}
		}
		if count == w.number(args[0]) {
			return
		}
	}
	w.Fatalf("%d processes are left", count)
}
