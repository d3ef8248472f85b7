package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers lists the packages from the bottom up. A package, with those beneath its
// folder, imports only from lower layers. docs/architecture.md says why.
var layers = [][]string{
	{"scoring", "fault", "clock", "proc", "fsutil", "toolname", "deps"},
	{"tiers", "prompts", "text", "backup", "git/gitdir"},
	{"orchestrator"},
	{"shell", "secret", "proxy", "scripted", "testenv", "catalog"},
	{"toolchain", "journal", "checkout", "yamlfile", "jsonl", "sandbox", "git", "llm", "forge"},
	{"ladder", "trace", "tree"},
	{"config", "taskfile", "agentfile", "tools", "tune", "deliver", "report"},
	{"render", "workspace", "profile"},
	{"agent", "toolrouter", "starter", "stats", "live", "check"},
	{"worker", "gate", "merge", "deliver/pr", "eval"},
	{"task"},
	{"reuse"},
	{"run", "ui"},
	{"cli", "doctor", "mcpserver"},
	{"fleet"},
	{"cmd", "examples", "bench"},
}

// keepers names the only packages that may import each outside library.
var keepers = map[string][]string{
	"github.com/openai/":          {"llm"},
	"go.temporal.io/":             {"fleet", "cmd"},
	"github.com/spf13/cobra":      {"cli", "cmd"},
	"github.com/landlock-lsm/":    {"sandbox"},
	"github.com/modelcontextpr":   {"toolrouter", "mcpserver", "worker", "cmd", "testenv"},
	"github.com/coder/acp-go-sdk": {"worker", "testenv"},
}

// part returns the name under which layers lists a package: its own, or its top folder's.
func part(importPath string) string {
	name := strings.TrimPrefix(strings.TrimPrefix(importPath, "dsr/"), "internal/")
	if slices.Contains(slices.Concat(layers...), name) {
		return name
	}
	top, _, _ := strings.Cut(name, "/")
	return top
}

func layerOf(importPath string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, part(importPath)) })
}

func goList(t *testing.T, args ...string) string {
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestImportsRunOneWay(t *testing.T) {
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "dsr/...")) {
		paths := strings.Fields(line)
		from := paths[0]
		if layerOf(from) < 0 {
			t.Errorf("%s is in no layer", from)
		}
		for _, to := range paths[1:] {
			if strings.HasPrefix(to, "dsr/") && part(to) != part(from) && layerOf(to) >= layerOf(from) {
				t.Errorf("%s imports %s, which is not below it", from, to)
			}
			for library, parts := range keepers {
				if strings.HasPrefix(to, library) && !slices.Contains(parts, part(from)) {
					t.Errorf("%s imports %s, which is for %v alone", from, to, parts)
				}
			}
		}
	}
	if strings.Contains(goList(t, "-deps", "."), "protobuf") {
		t.Error("dsr links protobuf, which slows every start")
	}
	if strings.Contains(goList(t, "-deps", "."), "temporal") {
		t.Error("dsr links the Temporal SDK, which belongs in dsr-temporal")
	}
}
