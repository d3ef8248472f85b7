package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dsr/internal/fsutil"
)

// The tests named TestConfined run on every kind of host.

func TestConfinedWrites(t *testing.T) {
	w := newWorld(t)
	file, extra := w.put(w.outside+"/file", "kept"), w.put(w.outside+"/extra/file", "")
	cell := w.start(Options{AllowWrite: []string{w.outside + "/extra"}})
	w.passes(cell, `mkdir -p a/b && echo x >a/b/c && mv a/b/c . && chmod +x c && touch c`)
	w.passes(cell, `ln -s c d && touch -h d && rm -r a`)
	w.passes(cell, `echo x >$TMPDIR/x && echo x >/dev/null && echo x >/dev/stderr && mkdir $GOCACHE && echo x >`+extra)
	w.passes(cell, `f=$(mktemp -p /dev/shm) && rm $f && cat `+file)
	before, err := os.Stat(file)
	must(t, err)
	for _, script := range []string{"echo x >", "rm ", "chmod 777 ", "touch ", "truncate -s0 "} {
		w.fails(cell, script+file, "--allow-write "+w.outside)
	}
	result := w.run(cell, "touch "+file+" 2>&1 | tail")
	if result.ExitCode != 0 || !strings.Contains(result.Blocked, "--allow-write") {
		t.Errorf("behind a pipe: got %+v", result)
	}
	w.fails(cell, "mkdir ~/new", "--allow-write "+w.home)
	w.fails(cell, "ln "+file+" hard && echo x >hard", "")
	w.fails(cell, "ln -s "+file+" soft && echo x >soft", "")
	w.holds(file, "kept")
	if after, _ := os.Stat(file); after.Mode() != before.Mode() || after.ModTime() != before.ModTime() {
		t.Errorf("the file's attributes changed: %v at %v", after.Mode(), after.ModTime())
	}
}

func TestConfinedScratchFolders(t *testing.T) {
	w := newWorld(t)
	cached, token := w.put(w.home+"/.cache/tool/file", "kept"), w.put(w.home+"/.cache/huggingface/token", "hunter2")
	store := w.put(w.home+"/.cache/yarn/file", "kept")
	cell := w.start(Options{})
	scratch := fmt.Sprint("/tmp/scratch-", rand.Text())
	if !w.sandbox.host.namespaces || listUpTo("/tmp", maxTempEntries) == nil {
		w.fails(cell, "echo x >"+scratch, "$TMPDIR")
		return
	}
	w.passes(cell, "mkdir "+scratch+" && echo private >"+scratch+"-a && mv "+scratch+"-a "+scratch+"/a && cat "+cached)
	w.passes(cell, "$SELF act echo unix "+scratch+"/socket")
	w.passes(cell.ReadOnly(), "echo more >>"+scratch+"/a")
	file, err := cell.Open(scratch + "/a")
	must(t, err)
	defer file.Close()
	if got, _ := io.ReadAll(file); string(got) != "private\nmore\n" || fsutil.Exists(scratch) {
		t.Errorf("read %q; on the machine: %v", got, fsutil.Exists(scratch))
	}
	w.fails(w.open(Area{Dir: w.root}), "cat "+scratch+"/a", "")

	if strings.Contains(w.passes(cell, "cat /proc/mounts"), "/.cache overlay") {
		w.passes(cell, "echo x >"+cached+" && mkdir ~/.cache/new")
	}
	w.fails(cell, "cat "+token, "--sandbox off")
	w.fails(cell, "echo x >"+store, "--allow-registries")
	w.holds(cached, "kept")
	_, err = cell.Run(t.Context(), Command{Script: "echo fetched >" + store, Network: true})
	must(t, err)
	w.holds(store, "fetched\n")
}

func TestConfinedReadOnlyView(t *testing.T) {
	w := newWorld(t)
	file := w.put(w.root+"/file", "kept")
	cell := w.start(Options{})
	view := cell.ReadOnly()
	w.passes(view, "cat file && echo x >$TMPDIR/x")
	w.fails(view, "echo x >"+file, "--read-only")
	w.fails(view, "chmod 0 file", "")
	w.fails(w.open(Area{Dir: w.root, ReadOnly: true}), "rm file", "")
	w.holds(file, "kept")
	must(t, view.Close())
	w.passes(cell, "cat $TMPDIR/x >file")
}

func TestConfinedSecrets(t *testing.T) {
	w := newWorld(t)
	t.Setenv("ACME_API_KEY", "hunter2-env")
	t.Setenv("LAB", "hunter2-lab")
	t.Setenv("DATABASE_URL", "postgres://me:hunter2@db/x")
	t.Setenv("GITHUB_ENV", "/hunter2")
	t.Setenv("NPM_TOKEN", "on-purpose")
	files := []string{w.home + "/.ssh/id", w.home + "/.netrc", w.state + "/journal", w.home + "/.config/dsr/config.yaml"}
	files = append(files, w.home+"/.qwen/oauth_creds.json")
	for _, file := range files {
		w.put(file, "hunter2")
	}
	w.put(w.home+"/.npmrc", "//host/:_authToken=hunter2")
	skill := w.put(w.state+"/skills/a/SKILL.md", "skill")
	w.start(Options{Env: []string{"NPM_TOKEN"}, SecretEnv: []string{"LAB"}, Hide: files[3:]})
	cell := w.open(Area{Dir: w.root, Readable: []string{w.state + "/skills"}})
	for _, file := range files {
		w.fails(cell, "cat "+file, "--sandbox off")
	}
	out := w.passes(cell, "env; grep -rsh hunter2 ~; cat "+skill)
	if strings.Contains(out, "hunter2") || !strings.Contains(out, "on-purpose") {
		t.Errorf("a secret got in, or the one passed on purpose did not:\n%s", out)
	}
	w.fails(cell, fmt.Sprintf("cat /proc/%d/environ", os.Getpid()), "")
	w.fails(cell, fmt.Sprintf("exec 3</proc/%d/mem", os.Getpid()), "")
	if w.sandbox.host.namespaces {
		w.fails(cell, "exec 3</proc/1/mem", "")
	}
}

func TestConfinedWorkspaceThatIsHome(t *testing.T) {
	w := newWorld(t)
	w.root = w.home
	w.put(w.home+"/.config/gh/hosts.yml", "hunter2")
	w.put(w.home+"/.ssh/id", "hunter2")
	cell := w.start(Options{})
	w.passes(cell, "echo x >new")
	w.passes(cell, "cat new")
	w.run(cell, "mv .config c; mv .ssh/id id; ln .ssh/id id2; mv .ssh s")
	w.fails(cell, "grep -rs hunter2 .", "")
	w.fails(cell, "echo x >.ssh/id", "--sandbox off")
	w.holds(w.home+"/.config/gh/hosts.yml", "hunter2")
}

func TestConfinedTreeInHiddenState(t *testing.T) {
	w := newWorld(t)
	code, sibling := w.put(w.root+"/code", "the user's"), w.put(w.state+"/trees/2/file", "kept")
	dir := filepath.Dir(w.put(w.state+"/trees/1/code", "the task's"))
	w.start(Options{})
	cell := w.open(Area{Dir: dir, Tree: &Tree{Dir: dir, Checkout: w.root}})
	w.passes(cell, "echo x >dsr.yaml && git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm x")
	w.fails(cell, "echo x >"+sibling, "--sandbox off")
	w.fails(cell, "cat "+code, "use relative paths")
	w.fails(cell, "echo x >"+code, "use relative paths")
	w.holds(code, "the user's")
	w.holds(sibling, "kept")
}

func TestConfinedGitWhenAllowed(t *testing.T) {
	w := newWorld(t)
	cell := w.start(Options{})
	w.passes(cell, "git init -q")
	must(t, cell.Close())
	cell = w.start(Options{AllowWrite: []string{w.root + "/.git"}})
	if w.sandbox.host.namespaces || w.sandbox.host.landlock >= abiRename {
		w.passes(cell, "git config user.name a; git config user.email a@b")
		w.passes(cell, "git commit --allow-empty -m x && git commit --allow-empty --amend && git -p log")
	}
}

func (w *world) listen(network, address string) string {
	listener, err := net.Listen(network, address)
	must(w, err)
	w.Cleanup(func() { must(w, listener.Close()) })
	return listener.Addr().String()
}

func TestConfinedNetwork(t *testing.T) {
	w := newWorld(t)
	dial := "$SELF act dial tcp " + w.listen("tcp", "127.0.0.1:0")
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, udp.Close()) }()
	send := "$SELF act dial udp " + udp.LocalAddr().String()

	cell := w.start(Options{})
	w.fails(cell, dial, "--allow-loopback")
	w.run(cell, send)
	if w.sandbox.host.namespaces {
		w.passes(cell, "mkfifo said; $SELF act serve >said & head -1 said >address")
		w.passes(cell.ReadOnly(), "$SELF act dial tcp $(cat address)")
		w.fails(w.open(Area{Dir: w.root}), "$SELF act dial tcp $(cat address)", "")
	} else {
		w.fails(cell, "$SELF act echo tcp 127.0.0.1:0", "--allow-loopback")
		if !strings.Contains(strings.Join(w.sandbox.Notices(), " "), "--allow-loopback") {
			t.Errorf("no notice of closed loopback in %q", w.sandbox.Notices())
		}
	}
	setup := Command{Script: dial + " && touch ~/go/pkg/mod/x && ! touch ~/x", Network: true}
	result, err := cell.Run(t.Context(), setup)
	if err != nil || result.ExitCode != 0 {
		t.Errorf("setup: %+v, %v", result, err)
	}
	w.fails(cell, "touch ~/go/pkg/mod/y", "--allow-registries")

	cell = w.start(Options{AllowLoopback: true})
	w.passes(cell, dial+" && $SELF act echo tcp localhost:0")
	w.fails(cell, send, "")

	// Had an earlier datagram got out, it would come before this one.
	device := "/dev/udp/" + strings.Replace(udp.LocalAddr().String(), ":", "/", 1)
	w.passes(w.start(Options{AllowNetwork: true}), dial+" && bash -c 'printf open >"+device+"'")
	buf := make([]byte, 16)
	if n, _, err := udp.ReadFrom(buf); string(buf[:n]) != "open" {
		t.Errorf("first datagram: %q, %v", buf[:n], err)
	}
}

func TestConfinedUnixSockets(t *testing.T) {
	w := newWorld(t)
	outside, abstract := w.listen("unix", w.outside+"/sock"), w.listen("unix", "@"+w.outside)
	for i, opts := range []Options{{}, {AllowNetwork: true}} {
		cell := w.start(opts)
		w.fails(cell, "$SELF act dial unix "+outside, "run dsr with")
		w.fails(cell, "ln -sf "+outside+" link && $SELF act dial unix link", "")
		w.fails(cell, "$SELF act dial unix "+abstract, "")
		if w.sandbox.host.hasUnixSockets() {
			w.passes(cell, fmt.Sprintf("$SELF act echo unix $TMPDIR/own && $SELF act echo unix own%d", i))
		}
	}
}

func TestConfinedSignals(t *testing.T) {
	w := newWorld(t)
	cell := w.start(Options{})
	w.fails(cell, fmt.Sprint("kill -0 ", os.Getpid()), "")
	up, gone := w.tether()
	w.passes(cell, "{ echo up; exec sleep 999; } >tether & echo $! >pid")
	up()
	w.passes(cell, "kill $(cat pid)")
	gone()
}

// stubborn leaves a process that has its own session, no parent, no environment
// and no regard for SIGTERM.
const stubborn = `(setsid env -i sh -c 'trap "" TERM; echo up; exec sleep 999' >tether &)`

func TestConfinedProcessesEnd(t *testing.T) {
	for _, opts := range []Options{{}, {Off: true}} {
		t.Run(fmt.Sprint("on cancel, off=", opts.Off), func(t *testing.T) {
			w := newWorld(t)
			cell := w.start(opts)
			w.passes(cell, "sleep 999 & echo $! >earlier")
			up, gone := w.tether()
			ctx, cancel := context.WithCancel(t.Context())
			go func() { up(); cancel() }()
			if _, err := cell.Run(ctx, Command{Script: stubborn + "; sleep 999"}); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
			gone()
			w.passes(cell, "kill -0 $(cat earlier)")
			result, err := cell.Run(t.Context(), Command{Script: "sleep 999", Timeout: time.Millisecond})
			if err != nil || !result.TimedOut || result.ExitCode != 137 {
				t.Errorf("got %+v, %v", result, err)
			}
		})
		t.Run(fmt.Sprint("on close, off=", opts.Off), func(t *testing.T) {
			w := newWorld(t)
			cell := w.start(opts)
			up, gone := w.tether()
			temp := w.passes(cell, stubborn+"; printf $TMPDIR")
			up()
			must(t, cell.Close())
			gone()
			if _, err := cell.Run(t.Context(), Command{}); err == nil || fsutil.Exists(temp) {
				t.Errorf("after Close: Run gave %v, and %s exists: %v", err, temp, fsutil.Exists(temp))
			}
		})
		t.Run(fmt.Sprint("when dsr is killed, off=", opts.Off), func(t *testing.T) {
			w := newWorld(t)
			up, gone := w.tether()
			dsr := exec.Command(self(t), "act", "be-dsr", w.root, stubborn+"; sleep 999", map[bool]string{true: "off"}[opts.Off])
			dsr.Env = append(os.Environ(), "TMPDIR="+w.outside)
			must(t, dsr.Start())
			up()
			must(t, dsr.Process.Kill())
			_ = dsr.Wait()
			gone()
			w.passes(w.start(Options{}), "timeout 30 sh -c 'while [ -e "+w.outside+"/dsr-* ]; do :; done'")
		})
	}
}

func TestConfinedOrdinaryFailuresAreNotBlocked(t *testing.T) {
	w := newWorld(t)
	cell := w.start(Options{})
	for _, script := range []string{
		"echo x >plain; ./plain",
		"cat missing ~/missing",
		"echo 'auth_test.go:12: got permission denied, want nil'; false",
		"echo '" + w.outside + "/lib.go:12: permission denied'; false",
		"echo 'GET /admin/users: 403 permission denied'; false",
		"echo 'open testdata/x.txt: read-only file system'; false",
		"echo 'warning: mkdir " + w.outside + "/cache: read-only file system'; false",
		"echo 'dial tcp 127.0.0.1:0: connect: connection refused'; false",
		"echo 'Could not resolve host: nowhere.invalid'; false",
		"echo \"PermissionError: [Errno 13] Permission denied: '$TMPDIR/x'\"; false",
	} {
		if result := w.run(cell, script); result.ExitCode == 0 || result.Blocked != "" {
			t.Errorf("%s: got %+v", script, result)
		}
	}
}
