package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"dsr/internal/fault"
	"dsr/internal/fsutil"
	"dsr/internal/proc"
)

const searchOnly = unix.O_PATH

// fold returns the form in which paths are compared.
func fold(path string) string { return path }

// bornAt returns when a file was made or, if the disk doesn't say, last changed.
func bornAt(path string) time.Time {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &stat) != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return changedAt(path)
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
}

func newPipe() (r, w int, err error) {
	var fds [2]int
	err = unix.Pipe2(fds[:], unix.O_CLOEXEC)
	return fds[0], fds[1], err
}

// A host is what this kernel lets dsr confine commands with.
type host struct {
	opts       Options
	namespaces bool             // each cell has its own mounts, processes and loopback
	landlock   int              // the ABI version; 0 if there is none
	brokered   bool             // seccomp can pass a call to dsr for a verdict
	borrows    bool             // and dsr can make the call on the command's own socket
	supervisor *proc.Supervisor // nil until the first command
	concealed  sync.Map         // of fileID, where only Landlock hides files
}

// Landlock's ABI versions, by what they first restrict.
const (
	abiRename   = 2
	abiTruncate = 3
	abiNetwork  = 4
	abiScopes   = 6
	abiSockets  = 9
)

func newHost(opts Options) (*host, error) {
	if opts.Off {
		return &host{opts: opts}, nil
	}
	return probeHost(opts, landlockABI())
}

func probeHost(opts Options, landlock int) (*host, error) {
	h := &host{opts: opts, landlock: landlock}
	var errs [2]error
	for i, namespaces := range []bool{true, false} {
		h.namespaces = namespaces
		h.brokered = h.wantsBroker()
		if h.brokered {
			h.borrows = canBorrow()
			if h.probe() == nil {
				return h, h.shieldSelf()
			}
		}
		h.brokered, h.borrows = false, false
		errs[i] = h.probe()
		if errs[i] != nil {
			continue
		}
		if h.reach(opts.AllowNetwork) == hostLoopback {
			return nil, fault.Errorf("--allow-loopback can't open this machine's loopback without opening more").
				WithHint("pass --allow-network")
		}
		if err := h.canProxy(); err != nil && opts.byHost() {
			return nil, err
		}
		return h, h.shieldSelf()
	}
	return nil, unavailable(fmt.Errorf("no namespaces (%w) and no Landlock (%w)", errs[0], errs[1]))
}

func (h *host) wantsBroker() bool {
	return h.opts.agent || !h.namespaces || h.landlock < abiSockets || h.reach(h.opts.AllowNetwork) == hostLoopback
}

// probe confines a child as it would a command, and has it try a write.
func (h *host) probe() error {
	p, ruleset := newProgram(h.cloneFlags()), noRuleset
	if h.namespaces {
		enterNamespaces(p, h.cloneFlags())
		sealMounts(p, unix.MOUNT_ATTR_RDONLY)
		mountProc(p)
	} else {
		var err error
		ruleset, err = h.newRuleset(h.opts.AllowNetwork)
		if err != nil {
			return err
		}
		defer closeFD(ruleset)
	}
	h.restrict(p, ruleset, h.filter(h.reach(h.opts.AllowNetwork), watch{}), h.brokered)
	attempt := p.try(unix.SYS_OPENAT, atCWD, p.text(os.DevNull), unix.O_WRONLY)
	pid, err := p.run()
	if err != nil {
		return err
	}
	go reap(pid)
	if p.steps[attempt].result != -int(unix.EACCES) {
		return errors.New("a forbidden write was not refused")
	}
	return nil
}

// shieldSelf keeps commands out of dsr's memory and environment. A user
// namespace does that by itself, and could not be set up afterwards.
func (h *host) shieldSelf() error {
	if h.cloneFlags()&unix.CLONE_NEWUSER != 0 {
		return nil
	}
	return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}

// canBorrow reports whether dsr may take a copy of a command's descriptor,
// which Docker's seccomp profile and the stricter Yama settings forbid.
func canBorrow() bool {
	self, err := unix.PidfdOpen(os.Getpid(), 0)
	if err != nil {
		return false
	}
	defer closeFD(self)
	fd, err := unix.PidfdGetfd(self, self, 0)
	if err != nil {
		return false
	}
	closeFD(fd)
	return strings.TrimSpace(readSmall("/proc/sys/kernel/yama/ptrace_scope")) < "2"
}

func (h *host) reach(network bool) reach {
	switch {
	case network:
		return everywhere
	case h.opts.AllowLoopback:
		return hostLoopback
	case h.namespaces:
		return ownLoopback
	}
	return nowhere
}

// hasUnixSockets reports whether Unix sockets can be kept to the cell's own.
func (h *host) hasUnixSockets() bool { return h.landlock >= abiSockets || h.borrows }

// protects reports whether a path in a writable folder can be made unwritable.
func (h *host) protects() bool { return h.namespaces }

// canMount reports whether each cell can have mounts of its own.
func (h *host) canMount() bool { return h.namespaces && fsutil.IsDir(filepath.Dir(checkoutView)) }

func (h *host) kind() string {
	switch {
	case h.opts.Off:
		return "off"
	case h.namespaces:
		return "Linux namespaces and seccomp"
	}
	return fmt.Sprintf("Landlock %d and seccomp", h.landlock)
}

func (h *host) notices() []string {
	if h.opts.Off {
		return nil
	}
	var notices []string
	if h.reach(h.opts.AllowNetwork) == nowhere {
		notices = append(notices, "this machine denies user namespaces, so the sandbox closes loopback too; "+
			"if tests start a server, pass --allow-loopback")
	}
	if !h.hasUnixSockets() {
		notices = append(notices, "this machine can't tell a command's own Unix sockets from others, "+
			"so the sandbox closes them all")
	}
	if !h.namespaces && h.landlock < abiRename {
		notices = append(notices, "before Linux 5.19, a sandboxed command can't rename a file into another folder, "+
			"though mv works")
	}
	return notices
}

// watch sees to it that commands end when dsr does, however it does.
func (h *host) watch(temp string) (err error) {
	h.supervisor, err = proc.Supervise(temp)
	return err
}

func (h *host) close() { h.supervisor.Dismiss() }
