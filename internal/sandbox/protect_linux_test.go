package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"dsr/internal/fsutil"
)

func (w *world) git(args ...string) {
	w.Helper()
	args = append([]string{"-C", w.root, "-c", "user.name=a", "-c", "user.email=a@b"}, args...)
	out, err := exec.Command("git", args...).CombinedOutput()
	if err != nil {
		w.Fatalf("%v\n%s", err, out)
	}
}

func TestConfinedCannotPlantHooks(t *testing.T) {
	w := newWorld(t)
	w.git("init", "-q")
	w.git("config", "core.hooksPath", "hooks")
	w.put(w.root+"/hooks/pre-push", "mine")
	config := readSmall(w.root + "/.git/config")
	cell := w.start(Options{})
	for _, script := range []string{
		"echo x >.git/hooks/pre-commit", "echo x >hooks/pre-push", "git config core.fsmonitor x",
		"echo /x >.git/commondir", "echo x >dsr.yaml",
	} {
		if result := w.run(cell, script); !strings.Contains(result.Blocked, "--allow-write "+w.root) {
			t.Errorf("%s: got %+v", script, result)
		}
	}
	for path, want := range map[string]string{
		".git/hooks/pre-commit": "", ".git/commondir": "", "dsr.yaml": "", "hooks/pre-push": "mine", ".git/config": config,
	} {
		w.holds(w.root+"/"+path, want)
	}
	w.fails(cell, "rm -rf .git", "--allow-write")
	w.fails(cell, "git add hooks", "--allow-write")
	w.fails(cell, "mv .git old", "")
	w.run(cell, "ln -s /bin/true .git/hooks/post-commit")
	if fsutil.Exists(w.root + "/.git/hooks/post-commit") {
		t.Error("a linked hook stayed")
	}
	w.passes(cell, "mkdir -p a/b && echo x >a/b/c >/dev/stderr && mv a/b/c . && rm -r a c")
	w.git("config", "alias.st", "status") // the user, between commands
	w.passes(cell, "git status && git diff && git config alias.st")
}

func TestConfinedSettingsBelongToTheUser(t *testing.T) {
	w := newWorld(t)
	cell := w.start(Options{})
	w.passes(cell, "true")
	w.put(w.root+"/dsr.yaml", "the user's")
	w.passes(cell, "true")
	w.holds(w.root+"/dsr.yaml", "the user's")

	up, gone := w.tether()
	w.passes(cell, "mkfifo go; { echo up; read <go; echo planted >.mcp.json; } >tether &")
	up()
	must(t, os.WriteFile(w.root+"/go", []byte("\n"), 0))
	gone()
	if err := cell.Close(); !strings.Contains(fmt.Sprint(err), ".mcp.json"+refusedSuffix) {
		t.Errorf("Close did not tell of it: %v", err)
	}
	w.holds(w.root+"/.mcp.json", "")
	w.holds(w.root+"/.mcp.json"+refusedSuffix, "planted\n")
}

// during does what the user might while a command runs. The script follows it.
func (w *world) during(cell *Cell, user func(), script string) Result {
	w.Helper()
	w.passes(cell, "rm -f up go; mkfifo up go")
	go func() {
		_, _ = os.ReadFile(w.root + "/up")
		user()
		_ = os.WriteFile(w.root+"/go", []byte("\n"), 0)
	}()
	return w.run(cell, "echo >up; read <go; "+script)
}

// save replaces a file as editors do.
func (w *world) save(path, content string) func() {
	return func() { must(w, os.Rename(w.put(path+".new", content), path)) }
}

func TestConfinedUserWorksInAnotherTerminal(t *testing.T) {
	w := newWorld(t)
	w.git("init", "-q", "--bare", w.outside)
	w.git("init", "-q")
	w.git("commit", "-q", "--allow-empty", "-m", "first")
	cell, settings := w.start(Options{}), w.root+"/dsr.yaml"
	for _, user := range []func(){
		w.save(settings, "# as dsr init writes it\nversion: 1\n"),
		w.save(settings, "version: 1\ntiers: {easy: {reasoningEffort: off}}\n"),
		func() {
			w.git("remote", "add", "origin", w.outside)
			w.git("push", "-q", "-u", "origin", "HEAD")
			w.git("config", "pull.rebase", "true")
			w.git("worktree", "add", "-q", "--detach", w.home+"/tree")
		},
	} {
		result := w.during(cell, user, "true")
		if !reflect.DeepEqual(result, Result{Took: result.Took}) {
			t.Errorf("got %+v", result)
		}
	}

	// What may be an agent's is taken back, and no copy replaces another.
	for _, copied := range []string{refusedSuffix, ".2" + refusedSuffix} {
		risky := "mcpServers: {a: {command: " + copied + "}}\n"
		if result := w.during(cell, w.save(settings, risky), "true"); !strings.Contains(result.Blocked, settings+copied) {
			t.Errorf("got %+v", result)
		}
		w.holds(settings+copied, risky)
	}
	w.run(cell, "echo 'model: dear' >dsr.yaml")
	w.holds(settings, "version: 1\ntiers: {easy: {reasoningEffort: off}}\n")
}

func TestConfinedSettingsStayProtectedAfterASave(t *testing.T) {
	w := newWorld(t)
	settings := w.put(w.root+"/dsr.yaml", "model: a\n")
	cell := w.start(Options{})
	w.passes(cell, "true")
	w.save(settings, "model: b\n")()
	if result := w.run(cell, "echo 'sandbox: {enabled: false}' >>dsr.y?ml"); result.Blocked == "" {
		t.Errorf("got %+v", result)
	}
	w.holds(settings, "model: b\n")
}

func TestConfinedNestedRepositoriesRunNothingLater(t *testing.T) {
	w := newWorld(t)
	for _, dir := range []string{".", "mine", "idle"} {
		w.git("init", "-q", dir)
		w.git("-C", dir, "config", "alias.st", "status")
	}
	// Files made in one tick of the clock have the same time.
	for made := changedAt(w.root + "/idle/.git/config"); !changedAt(w.put(w.outside+"/tick", "x")).After(made); {
		must(t, os.Remove(w.outside+"/tick"))
	}
	cell := w.start(Options{})
	if err := cell.WriteFile("src/.git/config", nil); !strings.Contains(fmt.Sprint(err), "--allow-write") {
		t.Errorf("a file tool got %v", err)
	}
	w.passes(cell, `git init -q plain && git init -q a/src && git -C a/src config core.fsmonitor "touch $PWD/ran" &&
		git init -q --bare b && git -C b config core.pager "touch $PWD/ran" &&
		mkdir c && echo "gitdir: $GOCACHE" >c/.git &&
		echo x >mine/.git/hooks/pre-commit && git -C mine config core.editor x`)
	w.git("commit", "-q", "--allow-empty", "-m", "first")
	w.git("worktree", "add", "-q", "--detach", "tree") // the user
	said := fmt.Sprint(w.sandbox.Close())
	for _, want := range []string{
		"a/src/.git/config" + refusedSuffix, "b/config" + refusedSuffix, "pre-commit" + refusedSuffix,
		"c/.git" + refusedSuffix, "mine/.git/config changed",
	} {
		if !strings.Contains(said, want) || strings.Count(said, "\n") != 4 {
			t.Errorf("want five lines, one with %s, in:\n%s", want, said)
		}
	}
	w.git("-C", "a/src", "status")
	w.git("-C", "mine", "st")
	if fsutil.Exists(w.root + "/ran") {
		t.Error("git status ran the agent's program")
	}
}
