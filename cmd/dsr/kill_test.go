package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"dsr/internal/scripted"
	"dsr/internal/testenv"
)

// The batch has a chain, children, a repair, an escalation and a conflict.
// Each of its commands is safe to repeat.
const (
	killTasks = `
- {id: a, prompt: write one, verify: test -f a}
- {id: b, prompt: write two, needs: a, setup: touch from-setup, verify: test -f a -a -f b}
- {id: child, prompt: hand over, verify: test -f c}
- {id: climb, prompt: start low, tier: easy, verify: test -f d}
- {id: x, prompt: list x, verify: grep -q x list}
- {id: y, prompt: list y, verify: grep -q y list}
`
	killModel = `
conversations:
  - {match: write two, turns: [{calls: [{bash: {command: cp a b}}]}, {text: Done.}]}
  - {match: write one, turns: [{calls: [{bash: {command: echo a > a}}]}, {text: Done.}]}
  - {match: write three, turns: [{calls: [{bash: {command: echo c > c}}]}, {text: Done.}]}
  - {match: hand over, turns: [{calls: [{subagent: {tasks: [{prompt: write three}]}}]}, {text: Done.}]}
  - {match: start low, effort: low, turns: [{calls: [{bash: {command: touch junk}}]}, {times: 2, text: Done.}]}
  - {match: start low, turns: [{calls: [{bash: {command: echo d > d}}]}, {text: Done.}]}
  - match: list x
    turns: [{calls: [{bash: {command: grep -q x list || echo x >> list}}]}, {text: Done.},
      {calls: [{bash: {command: "(echo x; echo y) > list"}}]}, {text: Settled.}]
  - match: list y
    turns: [{calls: [{bash: {command: grep -q y list || echo y >> list}}]}, {text: Done.},
      {calls: [{bash: {command: "(echo x; echo y) > list"}}]}, {text: Settled.}]
`
)

// newLab returns a lab whose dsr is served by a scripted model.
func newLab(t *testing.T, script string) *testenv.Lab {
	parsed, err := scripted.Parse([]byte(script))
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(repeatingCutOffCalls(scripted.New(parsed)))
	t.Cleanup(server.Close)
	lab := testenv.NewLab(t)
	lab.Env = append(lab.Env, "DEEPSEEK_API_KEY="+scripted.Key("deepseek"))
	if err := scripted.WriteConfig(filepath.Join(lab.Home, ".config"), server.URL); err != nil {
		t.Fatal(err)
	}
	return lab
}

// repeatingCutOffCalls hides from a script each call whose outcome is unknown, so
// that it makes the call again, as a model would.
func repeatingCutOffCalls(script http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // dsr was killed
		}
		messages := gjson.GetBytes(body, "messages")
		var kept []string
		for _, message := range messages.Array() {
			if kept = append(kept, message.Raw); strings.Contains(message.Get("content").Str, "outcome is unknown") {
				kept = kept[:len(kept)-2]
			}
		}
		r.Body = io.NopCloser(strings.NewReader(strings.Replace(string(body), messages.Raw, "["+strings.Join(kept,
			",")+"]", 1)))
		script.ServeHTTP(w, r)
	}
}

// killAfter kills dsr once it has given some events, and reports whether it was still going.
func killAfter(t *testing.T, lab *testenv.Lab, events int, args ...string) bool {
	cmd := lab.Command("dsr", append(args, "--events", "--quiet")...)
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); events > 0 && lines.Scan(); {
		events--
	}
	_ = cmd.Process.Kill() // it may have ended by itself
	_, _ = io.Copy(io.Discard, stdout)
	_ = cmd.Wait() // its state is all that matters
	return !cmd.ProcessState.Exited()
}

func TestABatchKilledAtRandomMomentsEndsWithTheSameTree(t *testing.T) {
	const lanes = 2
	kills := 20
	if os.Getenv("DSR_TEST_ALL") != "" {
		kills = 200
	}
	for lane := range uint64(lanes) {
		t.Run(fmt.Sprint(lane), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(lane, 1))
			for killed := 0; killed < kills/lanes; {
				lab := newLab(t, killModel)
				lab.Write("repo/list", "")
				lab.Commit()
				args := []string{"batch", lab.Write("tasks.yaml", killTasks)}
				for ; killAfter(t, lab, 1+random.IntN(50), args...); args = []string{"resume"} {
					killed++
				}
				lab.Run("dsr", "resume")
				checkNothingIsLostOrLeft(t, lab)
			}
		})
	}
}

func checkNothingIsLostOrLeft(t *testing.T, lab *testenv.Lab) {
	branch := strings.TrimSpace(lab.Run("git", "for-each-ref", "--format=%(refname)", "refs/heads/dsr"))
	got := lab.Run("sh", "-c", "git grep -e . "+branch+" | cut -d: -f2- | sort") + lab.Run("git", "ls-tree",
		"--name-only", branch) +
		lab.Run("git", "rev-list", "--count", "HEAD.."+branch) + lab.Run("git", "status", "--porcelain")
	if want := "a:a\nb:a\nc:c\nd:d\nlist:x\nlist:y\n" + "README.md\na\nb\nc\nd\nlist\n" + "6\n"; got != want {
		t.Fatalf("the branch holds\n%swant\n%s\n%s", got, want, lab.Run("sh", "-c",
			"cut -c1-400 $HOME/.local/state/dsr/runs/*/journal.jsonl"))
	}
	if trees, _ := filepath.Glob(filepath.Join(lab.Home, ".local/state/dsr/runs/*/trees/*")); len(trees) > 0 {
		t.Fatalf("worktrees are left: %v", trees)
	}
	folders, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range folders {
		if dir, _ := os.Readlink(link); strings.HasPrefix(dir, lab.Dir) {
			t.Fatalf("a process is left: %s -> %s", link, dir)
		}
	}
}
