package sandbox

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"

	"dsr/internal/fsutil"

	"golang.org/x/sys/unix"
)

func TestFileMethodsKeepTheBounds(t *testing.T) {
	w := newWorld(t)
	file, key := w.put(w.outside+"/file", "kept"), w.put(w.home+"/.ssh/id", "key")
	w.put(w.root+"/.git/config", "")
	for link, target := range map[string]string{
		"out": w.outside, "file": file, "dangling": w.outside + "/new", "up": "..", "in": "dir", "git": ".git",
	} {
		must(t, os.Symlink(target, w.root+"/"+link))
	}
	cell := w.start(Options{})
	for _, c := range []struct{ path, read, write string }{
		{"dir/new", "", ""},
		{"in/new", "", ""},
		{"up/work/other", "", ""},
		{file, "", "--allow-write " + w.outside},
		{"../outside/file", "", "--allow-write " + w.outside},
		{"file", "--allow-write", "--allow-write"},
		{"out/new/deep", "--allow-write", "--allow-write"},
		{"dangling", "--allow-write", "--allow-write"},
		{key, "--sandbox off", "--sandbox off"},
		{w.state + "/x", "--sandbox off", "--sandbox off"},
		{"/proc/self/environ", "--sandbox off", "--sandbox off"},
		{"git/config", "", "--allow-write " + w.root + "/.git"},
	} {
		check := func(err error, flag string) {
			_, refused := errors.AsType[*Refusal](err)
			if flag == "" && err != nil || flag != "" && (!refused || !strings.Contains(err.Error(), flag)) {
				t.Errorf("%s: got %v, want flag %q", c.path, err, flag)
			}
		}
		if !strings.HasPrefix(c.path, "/proc") {
			check(cell.WriteFile(c.path, []byte("x")), c.write)
		}
		file, err := cell.Open(c.path)
		check(err, c.read)
		_ = file.Close()
	}
	w.holds(file, "kept")
	w.holds(w.root+"/dir/new", "x")
	if !cell.Hidden(key) || cell.Hidden("dir") {
		t.Error("Hidden disagrees with Resolve")
	}
	must(t, cell.ReadOnly().WriteFile("$TMPDIR/note", nil))
	w.passes(cell, "cat $TMPDIR/note")
}

func TestFileMethodsWithTheSandboxOff(t *testing.T) {
	w := newWorld(t)
	cell := w.start(Options{Off: true})
	must(t, cell.WriteFile(w.outside+"/new", nil))
	for _, path := range []string{"new", w.outside + "/new"} {
		if err := cell.ReadOnly().WriteFile(path, nil); err == nil || !strings.Contains(err.Error(), "--read-only") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestWriteFileKeepsModeAndOwner(t *testing.T) {
	w := newWorld(t)
	path := w.put(w.root+"/script", "old")
	must(t, os.Chmod(path, 0o751))
	w.giveAway()
	before, _ := os.Stat(path)
	must(t, w.start(Options{}).WriteFile("script", []byte("new")))
	after, _ := os.Stat(path)
	if after.Mode() != 0o751 || after.Sys().(*syscall.Stat_t).Uid != before.Sys().(*syscall.Stat_t).Uid {
		t.Errorf("got %v %+v", after.Mode(), after.Sys())
	}
}

func TestNamedPipeIsRefusedWithoutWaiting(t *testing.T) {
	w := newWorld(t)
	must(t, unix.Mkfifo(w.root+"/pipe", 0o600))
	cell := w.start(Options{})
	if _, err := cell.Open("pipe"); !errors.Is(err, errNotPlain) {
		t.Errorf("got %v", err)
	}
}

func TestFolderSwappedForALinkIsNotFollowed(t *testing.T) {
	w := newWorld(t)
	target, err := w.start(Options{}).Resolve("dir/file", true)
	must(t, err)
	must(t, os.Symlink(w.outside, w.root+"/dir"))
	if err := replaceFile("/", target, nil, 0o666); err == nil || fsutil.Exists(w.outside+"/file") {
		t.Errorf("the link was followed: %v", err)
	}
}

func TestHugeOutputIsClipped(t *testing.T) {
	w := newWorld(t)
	out := w.passes(w.start(Options{}), "echo first; yes | head -c 50000000; echo last >&2")
	if len(out) > headSize+tailSize+50 || !strings.HasPrefix(out, "first\n") ||
		!strings.HasSuffix(out, "last\n") || !strings.Contains(out, "\n[49969") {
		t.Errorf("got %d bytes: %.20q", len(out), out)
	}
}

func TestRunReturnsWhileBackgroundHoldsThePipe(t *testing.T) {
	w := newWorld(t)
	cell := w.start(Options{})
	if out := w.passes(cell, "mkfifo go done; { read <go; seq 100000; echo >done; } & echo started"); out != "started\n" {
		t.Errorf("got %q", out)
	}
	w.passes(cell, "echo >go; read <done") // it can go on printing
}

func TestCommandsRunConcurrently(t *testing.T) {
	w := newWorld(t)
	w.start(Options{})
	var group sync.WaitGroup
	for range 8 {
		cell := w.open(Area{Dir: w.root})
		for i := range 4 {
			group.Go(func() {
				command := Command{Script: `cat; echo "$ITEM"; exit 3`, Env: []string{fmt.Sprint("ITEM=$(", i)}}
				result, err := cell.Run(t.Context(), command)
				result.Took = 0
				if err != nil || !reflect.DeepEqual(result, Result{Output: fmt.Sprint("$(", i, "\n"), ExitCode: 3}) {
					t.Errorf("got %+v, %v", result, err)
				}
			})
		}
	}
	group.Wait()
}

func TestCommandThatCannotStart(t *testing.T) {
	w := newWorld(t)
	cell := w.start(Options{})
	for _, script := range []string{"echo \x00", strings.Repeat("x", 4<<20)} {
		if _, err := cell.Run(t.Context(), Command{Script: script}); err == nil {
			t.Errorf("%.10q started", script)
		}
	}
	result, _ := cell.Run(t.Context(), Command{Script: "cat x", Env: []string{"PATH=" + w.root}})
	if result.ExitCode != 127 {
		t.Errorf("a missing program gave %+v", result)
	}
}

func TestGitConfigInTheEnvironmentLosesOnlySecrets(t *testing.T) {
	w := newWorld(t)
	for name, value := range map[string]string{
		"COUNT": "2", "KEY_0": "http.extraheader", "VALUE_0": "X-Key: hunter2", "KEY_1": "user.name", "VALUE_1": "Kept",
	} {
		t.Setenv("GIT_CONFIG_"+name, value)
	}
	out := w.passes(w.start(Options{}), "git config -l; env")
	if strings.Contains(out, "hunter2") || !strings.Contains(out, "user.name=Kept") {
		t.Errorf("got %s", out)
	}
}

func TestNoUsableHome(t *testing.T) {
	w := newWorld(t)
	t.Setenv("HOME", w.outside+"/missing")
	w.passes(w.start(Options{}), `mkdir -p "$GOCACHE" "$GOPATH/pkg"`)
	if fsutil.Exists(w.outside + "/missing") {
		t.Error("a home folder was made")
	}
}

// refusalIn returns what a failed command's output suggests.
func refusalIn(cell *Cell, output string, network bool) string {
	shell := &process{jail: &jail{host: cell.sandbox.host}}
	return cell.findRefusal(running{process: shell, network: network}, output).text
}

func TestDiagnoseKnowsHowProgramsReport(t *testing.T) {
	w := newWorld(t)
	cell := w.start(Options{})
	for output, flag := range map[string]string{
		"OSError: [Errno 30] Read-only file system: '" + w.outside + "/a b'":                      "--allow-write",
		"Error: EROFS: read-only file system, open '" + w.outside + "/x'":                         "--allow-write",
		"java.io.FileNotFoundException: " + w.outside + "/x (Read-only file system)":              "--allow-write",
		"dial tcp 192.0.2.1:443: connect: network is unreachable":                                 "--allow-network",
		"dial tcp: lookup host.org on 127.0.0.53:53: read udp 127.0.0.1:1: connection refused":    "--allow-network",
		"Error: getaddrinfo EAI_AGAIN host.org":                                                   "--allow-network",
		"<urlopen error [Errno -3] Temporary failure in name resolution>":                         "--allow-network",
		"OSError: [Errno 101] Network is unreachable":                                             "--allow-network",
		"curl: (7) Failed to connect to 192.0.2.1 port 80 after 0 ms: Couldn't connect to server": "--allow-network",
	} {
		if got := refusalIn(cell, output, false); !strings.Contains(got, flag) {
			t.Errorf("%s: got %q, want %s", output, got, flag)
		}
		if got := refusalIn(cell, output, true); flag == "--allow-network" && got != "" {
			t.Errorf("%s, with the network: got %q", output, got)
		}
	}
}

func TestRiskySettings(t *testing.T) {
	for config, risky := range map[string]bool{
		"[core]\n\tbare = false\n[branch \"a\"]\n\tremote = origin\n": false,
		"[core]\n\tfsmonitor = x\n":                                   true,
		"[core] pager = x\n":                                          true,
		"[user]\n\tname = a\\\n":                                      true,
		"[remote \"a\"]\n\tuploadpack = x\n":                          true,
		"[include]\n\tpath = x\n":                                     true,
	} {
		if got := riskySettings(config); (got != nil) != risky {
			t.Errorf("%q: got %q", config, got)
		}
	}
}

func FuzzClip(f *testing.F) {
	f.Add("line\n\xff", 9000)
	f.Fuzz(func(t *testing.T, chunk string, times int) {
		var c clip
		for range times % 10000 {
			c.write([]byte(chunk))
		}
		if text := c.String(); len(c.tail) > 2*tailSize || text != strings.ToValidUTF8(text, "") {
			t.Errorf("kept %d bytes, or bad text", len(c.tail))
		}
	})
}

func FuzzDiagnose(f *testing.F) {
	f.Add("open /x: permission denied\nconnect to localhost port 99999999999999999999 refused")
	cell := newWorld(f).start(Options{})
	f.Fuzz(func(t *testing.T, output string) {
		riskySettings(output)
		if got := refusalIn(cell, output, false); got != "" && !strings.Contains(got, " --") {
			t.Errorf("%q names no flag", got)
		}
	})
}

func TestGuardPutsBackWhatChanged(t *testing.T) {
	w := newWorld(t)
	w.git("init", "-q")
	gitDir := w.root + "/.git"
	hook := w.put(gitDir+"/hooks/pre-push", "mine")
	g := &guard{paths: []string{gitDir}}
	g.enter("")

	w.git("remote", "add", "origin", "https://host/x")
	if undone, err := g.undo(); undone != nil || err != nil {
		t.Errorf("ordinary use: undid %q, %v", undone, err)
	}
	config := readSmall(gitDir + "/config")

	w.git("config", "core.fsmonitor", "planted")
	must(t, os.Rename(gitDir+"/hooks", w.root+"/moved"))
	must(t, os.Symlink(w.outside, gitDir+"/hooks"))
	if undone, err := g.undo(); len(undone) == 0 || err != nil {
		t.Errorf("undid %q, %v", undone, err)
	}
	w.holds(gitDir+"/config", config)
	w.holds(hook, "mine")
	w.holds(w.outside+"/pre-push", "")
	if !strings.Contains(readSmall(gitDir+"/config"+refusedSuffix), "planted") {
		t.Error("the refused config was not kept")
	}
}
