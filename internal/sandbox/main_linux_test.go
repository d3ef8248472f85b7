package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"dsr/internal/fault"
	"dsr/internal/fsutil"

	"golang.org/x/sys/unix"
)

// A machine is a kind of host, which the tests become by running themselves again.
type machine struct {
	name      string
	user      bool // not root
	abi       int  // Landlock's version, at most
	forbidden string
}

var machines = []machine{
	{"user", true, 99, ""},
	{"user with Landlock 4", true, 4, ""},
	{"root without Landlock", false, 0, ""},
	{"root without namespaces", false, 99, "namespaces"},
	{"Ubuntu runner", true, 6, "mounts"},
	{"Docker", false, 4, "namespaces borrowing"},
	{"Docker on Linux 5.15", true, 1, "namespaces borrowing"},
}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "act" {
		if err := act(os.Args[2], os.Args[3:]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	if forbidden := os.Getenv("TEST_FORBID"); forbidden != "" {
		forbid(forbidden)
	}
	m.Run()
}

func TestOnEveryKindOfHost(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the tests again for each host")
	}
	for _, m := range machines {
		t.Run(m.name, func(t *testing.T) {
			if h, err := newHost(Options{}); m.abi == 0 && (err != nil || !h.namespaces) {
				t.Skip("this machine denies namespaces")
			}
			t.Parallel()
			out, err := m.command(t, "-test.run=^TestConfined").CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
		})
	}
}

func TestHostWithNoMeansNamesTheWayOut(t *testing.T) {
	out, _ := machine{forbidden: "namespaces"}.command(t, "-test.run=^TestConfinedWrites$").CombinedOutput()
	if !strings.Contains(string(out), "--sandbox off") {
		t.Fatalf("got %s", out)
	}
}

func (m machine) command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.Command(self(t), args...)
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), "TEST_ABI="+strconv.Itoa(m.abi), "TEST_FORBID="+m.forbidden)
	if m.user && os.Geteuid() == 0 {
		dir, err := os.MkdirTemp("", "host-")
		must(t, err)
		t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
		must(t, os.Chmod(dir, 0o755))
		cmd.Path = filepath.Join(dir, "tests")
		must(t, exec.Command("cp", self(t), cmd.Path).Run())
		cmd.Env = append(cmd.Env, "PATH=/usr/local/bin:/usr/bin:/bin")
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
	}
	return cmd
}

// forbid takes from this process what a container's or runner's policy would.
func forbid(what string) {
	f := newFilter()
	if strings.Contains(what, "namespaces") {
		f.on(unix.SYS_CLONE, fail(unix.EPERM), anyOf(0, unix.CLONE_NEWUSER|unix.CLONE_NEWNS))
		f.on(unix.SYS_UNSHARE, fail(unix.EPERM))
		f.on(unix.SYS_SETNS, fail(unix.EPERM))
	}
	if strings.Contains(what, "mounts") { // AppArmor grants the namespace, but no use of it
		f.on(unix.SYS_MOUNT, fail(unix.EACCES))
	}
	if strings.Contains(what, "borrowing") {
		f.on(unix.SYS_PIDFD_GETFD, fail(unix.EPERM))
	}
	f = append(f, ret(allow))
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		panic(err)
	}
	prog := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC,
		uintptr(unsafe.Pointer(&prog)))
	if errno != 0 {
		panic(errno)
	}
}

// act is what commands run when they need more than a shell.
func act(verb string, args []string) error {
	switch verb {
	case "dial":
		conn, err := net.DialTimeout(args[0], args[1], 5*time.Second)
		if err == nil {
			_, err = conn.Write([]byte("hello"))
		}
		return err
	case "fetch":
		return fetch(args[0])
	case "resolve":
		return resolve(args[0])
	case "echo": // to a listener of its own
		listener, err := net.Listen(args[0], args[1])
		if err != nil {
			return err
		}
		return act("dial", []string{args[0], listener.Addr().String()})
	case "serve": // says where, then holds on
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		fmt.Println(listener.Addr())
		for err == nil {
			_, err = listener.Accept()
		}
		return err
	case "be-dsr": // leaves a process behind, then waits to be killed
		forbid(os.Getenv("TEST_FORBID"))
		s, err := newForTest(Options{Off: args[2] == "off"})
		if err != nil {
			return err
		}
		cell, err := s.Open(Area{Dir: args[0]})
		if err == nil {
			_, err = cell.Run(context.Background(), Command{Script: args[1]})
		}
		return err
	}
	return fmt.Errorf("unknown verb %q", verb)
}

func newForTest(opts Options) (*Sandbox, error) {
	abi, err := strconv.Atoi(os.Getenv("TEST_ABI"))
	if err != nil || opts.Off {
		return New(opts)
	}
	h, err := probeHost(opts, min(abi, landlockABI()))
	if err != nil {
		return nil, err
	}
	return newSandbox(opts, h), nil
}

// A world is a home folder, a workspace, a state folder and a folder outside them.
type world struct {
	testing.TB
	home, root, state, outside string
	sandbox                    *Sandbox
}

func newWorld(t testing.TB) *world {
	base, err := os.MkdirTemp("", "world-") // short enough for a socket's path
	must(t, err)
	t.Cleanup(func() { must(t, fsutil.RemoveAll(base)) })
	base = realPath(base)
	w := &world{TB: t, home: base + "/home", root: base + "/work", state: base + "/home/state", outside: base + "/outside"}
	for _, dir := range []string{w.root, w.state, w.outside} {
		must(t, os.MkdirAll(dir, 0o755))
	}
	t.Setenv("HOME", w.home)
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "GOPATH", "GOMODCACHE", "GOCACHE", "CARGO_HOME"} {
		t.Setenv(name, "")
	}
	t.Setenv("SELF", self(t))
	return w
}

func (w *world) start(opts Options) *Cell {
	opts.Hide = append(opts.Hide, w.state)
	s, err := newForTest(opts)
	must(w, err)
	w.Cleanup(func() { must(w, s.Close()) })
	w.sandbox = s
	return w.open(Area{Dir: w.root})
}

func (w *world) open(area Area) *Cell {
	cell, err := w.sandbox.Open(area)
	must(w, err)
	return cell
}

func (w *world) put(path, content string) string {
	w.Helper()
	must(w, os.MkdirAll(filepath.Dir(path), 0o755))
	must(w, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func (w *world) run(cell *Cell, script string) Result {
	w.Helper()
	result, err := cell.Run(w.Context(), Command{Script: script, Timeout: 5 * time.Minute})
	must(w, err)
	return result
}

func (w *world) passes(cell *Cell, script string) string {
	w.Helper()
	result := w.run(cell, script)
	if result.ExitCode != 0 || result.Blocked != "" {
		w.Errorf("%s: got %+v, want success", script, result)
	}
	return result.Output
}

// fails checks that a script fails, and is said to be blocked if a flag is given.
func (w *world) fails(cell *Cell, script, flag string) {
	w.Helper()
	if result := w.run(cell, script); result.ExitCode == 0 || !strings.Contains(result.Blocked, flag) {
		w.Errorf("%s: got %+v, want a failure that names %q", script, result, flag)
	}
}

func (w *world) holds(path, want string) {
	w.Helper()
	if got := readSmall(path); got != want {
		w.Errorf("%s holds %q, want %q", path, got, want)
	}
}

// tether makes a named pipe for processes to hold open. One function waits until
// one has said "up" on it, and the other until all of them have gone.
func (w *world) tether() (up, gone func()) {
	path := w.root + "/tether"
	must(w, unix.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	must(w, err)
	own, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(w, err)
	w.Cleanup(func() { _, _ = pipe.Close(), own.Close() })
	must(w, pipe.SetReadDeadline(time.Now().Add(30*time.Second)))
	up = func() {
		if _, err := io.ReadFull(pipe, make([]byte, 3)); err != nil {
			w.Errorf("no process started: %v", err)
		}
	}
	gone = func() {
		w.Helper()
		must(w, own.Close())
		if _, err := io.ReadAll(pipe); err != nil {
			w.Errorf("a process survived: %v", err)
		}
	}
	return up, gone
}

func self(t testing.TB) string {
	path, err := os.Executable()
	must(t, err)
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(fault.Text(err))
	}
}
