package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"dsr/internal/fsutil"
	"dsr/internal/proc"
)

const (
	searchOnly  = unix.O_RDONLY
	sandboxExec = "/usr/bin/sandbox-exec"
)

// fold returns the form in which paths are compared. A Mac's disk ignores case.
func fold(path string) string { return strings.ToLower(path) }

// bornAt returns when a file was made.
func bornAt(path string) time.Time {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat) // a file that has gone is old
	return time.Unix(stat.Btim.Unix())
}

func newPipe() (r, w int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var fds [2]int
	err = unix.Pipe(fds[:])
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	return fds[0], fds[1], err
}

// A host confines commands with sandbox-exec.
type host struct {
	opts       Options
	supervisor *proc.Supervisor // nil until the first command
	bin        string           // holds the wrapper of mktemp
}

func newHost(opts Options) (*host, error) {
	h := &host{opts: opts}
	if opts.Off {
		return h, nil
	}
	if err := h.probe(); err != nil {
		return nil, unavailable(err)
	}
	return h, nil
}

// probe proves that a write inside the bounds works and one outside is refused.
func (h *host) probe() error {
	temp, err := os.MkdirTemp("", "dsr-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(temp) }()
	inside, outside := filepath.Join(realPath(temp), "inside"), filepath.Join(realPath(temp), "outside")
	if err := os.Mkdir(inside, 0o700); err != nil {
		return err
	}
	profile := seatbeltProfile(rules{{inside, write}}, h.reach(h.opts.AllowNetwork))
	const script = `echo >"$1/file"; echo >"$2"`
	out, err := exec.Command(sandboxExec, "-p", profile, "/bin/sh", "-c", script, "sh", inside, outside).CombinedOutput()
	switch {
	case fsutil.Exists(outside):
		return errors.New("sandbox-exec did not refuse a write outside the workspace")
	case !fsutil.Exists(filepath.Join(inside, "file")):
		return fmt.Errorf("sandbox-exec: %w: %s", err, strings.TrimSpace(string(out)))
	}
	return nil
}

func (h *host) reach(network bool) reach {
	switch {
	case network:
		return everywhere
	case h.opts.AllowLoopback:
		return hostLoopback
	}
	return nowhere
}

func (*host) hasUnixSockets() bool { return true }

func (*host) protects() bool { return true }

func (h *host) kind() string {
	if h.opts.Off {
		return "off"
	}
	return "sandbox-exec"
}

func (h *host) notices() []string {
	if h.opts.Off || h.reach(h.opts.AllowNetwork) != nowhere {
		return nil
	}
	return []string{"macOS can't give commands a loopback of their own, so the sandbox closes it; " +
		"if tests start a server, pass --allow-loopback"}
}

// watch sees to it that commands end when dsr does, however it does.
func (h *host) watch(temp string) (err error) {
	h.supervisor, err = proc.Supervise(temp)
	h.bin = filepath.Join(temp, "bin")
	return errors.Join(err, writeMktempWrapper(h.bin))
}

func (h *host) close() { h.supervisor.Dismiss() }

// A jail starts a cell's commands.
type jail struct {
	host   *host
	groups sync.Map // of the ids of process groups that may have members
	open   context.Context
	end    context.CancelFunc
}

func (h *host) newJail(*place, rules) (*jail, error) {
	j := &jail{host: h}
	j.open, j.end = context.WithCancel(context.Background())
	return j, nil
}

// view returns the root of the files as commands see them.
func (*jail) view() string { return "/" }

func (j *jail) start(l launch) (*process, error) {
	if !j.host.opts.Off {
		profile := seatbeltProfile(l.rules, j.host.reach(l.network)) + l.gateway.seatbelt()
		l.argv = append([]string{sandboxExec, "-p", profile}, l.argv...)
		l.env = honourTempDir(l.env, j.host.bin)
	}
	null, err := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer closeFD(null)
	pid, err := syscall.ForkExec(l.argv[0], l.argv, &syscall.ProcAttr{
		Dir:   l.dir,
		Env:   l.env,
		Files: l.streams.descriptors(null, l.output),
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, err
	}
	j.groups.Store(pid, true)
	j.host.supervisor.Watch(pid)
	return &process{j, pid}, nil
}

func (j *jail) forget(group int) {
	if _, known := j.groups.LoadAndDelete(group); known {
		j.host.supervisor.Forget(group)
	}
}

func (j *jail) close() {
	defer j.end()
	for group := range j.groups.Range {
		proc.KillGroup(group.(int))
		j.forget(group.(int))
	}
}

// A process is a command's shell.
type process struct {
	jail *jail
	pid  int
}

func (p *process) wait() syscall.WaitStatus {
	status := reap(p.pid)
	if !p.lingers() {
		p.jail.forget(p.pid)
	}
	return status
}

// lingers reports whether a descendant has outlived the shell.
func (p *process) lingers() bool { return unix.Kill(-p.pid, 0) == nil }

// kill ends the shell's process group and whatever descends from it.
func (p *process) kill() { proc.KillGroup(p.pid) }
