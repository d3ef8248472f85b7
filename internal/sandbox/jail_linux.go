package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"dsr/internal/fsutil"
	"dsr/internal/proc"
)

// A jail starts a cell's commands.
type jail struct {
	host     *host
	bounds   rules // as they were for the first command
	tree     *Tree // nil in the user's own folder
	disk     disk
	scratch  scratch
	mark     proc.Mark
	commands atomic.Uint64
	open     context.Context
	end      context.CancelFunc

	// With namespaces, these are held open by the jail's first process.
	init   int
	initFD int
	// usual is how to confine a command whose rules are those that the mounts were made for.
	usual confinement
	// lostPackets is the last count that was read of those in its network namespace.
	lostPackets atomic.Int64
}

func (h *host) newJail(p *place, bounds rules) (*jail, error) {
	j := &jail{host: h, bounds: bounds.effective(p.disk), tree: p.area.Tree, disk: p.disk, mark: h.supervisor.NewMark()}
	if h.namespaces {
		j.scratch = newScratch(bounds, p.sandbox.shared().caches, p.area)
		if err := j.startInit(); err != nil {
			return nil, err
		}
	}
	j.open, j.end = context.WithCancel(context.Background())
	if !h.namespaces {
		return j, nil
	}
	var err error
	j.usual, err = j.newConfinement(bounds, j.bounds, h.opts.AllowNetwork)
	if err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

// A confinement is a command's rules, made ready for the kernel.
type confinement struct {
	rules, bounds rules // as given, and those that have an effect
	network       bool
	ruleset       int
}

func (j *jail) newConfinement(given, effective rules, network bool) (c confinement, err error) {
	c = confinement{rules: given, bounds: effective, network: network, ruleset: noRuleset}
	if !j.host.opts.Off {
		c.ruleset, err = j.buildRuleset(c.bounds, network)
	}
	return c, err
}

// confine returns the confinement of a command, and a function to call once that has started.
// Mounts stay as they were made, so most commands need no new look at the files.
func (j *jail) confine(l launch) (c confinement, done func(), err error) {
	if j.host.namespaces && l.network == j.usual.network && slices.Equal(l.rules, j.usual.rules) {
		return j.usual, func() {}, nil
	}
	c, err = j.newConfinement(l.rules, l.rules.effective(j.disk), l.network)
	return c, func() { closeFD(c.ruleset) }, err
}

// view returns the root of the files as commands see them.
func (j *jail) view() string {
	if !j.host.namespaces {
		return "/"
	}
	return fmt.Sprintf("/proc/%d/root/", j.init)
}

// overlay returns the one that the cell's workspace is, or nil.
func (j *jail) overlay() *Overlay {
	if j.tree == nil {
		return nil
	}
	return j.tree.Overlay
}

func (j *jail) hasProcesses() bool { return len(j.mark.Processes()) > 0 }

func (j *jail) close() {
	defer j.end()
	if !j.host.namespaces {
		j.mark.Kill()
		return
	}
	_ = unix.Kill(j.init, unix.SIGKILL) // the kernel ends the rest
	reap(j.init)
	closeFD(j.initFD)
	closeFD(j.usual.ruleset)
}

func (j *jail) start(l launch) (*process, error) {
	h := j.host
	var flags uintptr
	watched := watch{writes: j.watchesWrites(l.rules), renames: j.overlay() != nil}
	brokered := h.brokered || watched.renames
	if brokered {
		flags = unix.CLONE_FILES // so that the filter's listener opens in dsr
	}
	confined, done, err := j.confine(l)
	if err != nil {
		return nil, err
	}
	defer done()
	p := newProgram(flags)
	if h.namespaces {
		j.join(p, confined.bounds, l.network, flags)
	}
	shell := &process{jail: j, mark: j.mark.Part(j.commands.Add(1)), lostBefore: j.lostPackets.Load()}
	p.try(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_LOCKS, ref(p, shell.mark.Limit()))
	p.call("setsid", unix.SYS_SETSID)
	p.call("enter "+l.dir, unix.SYS_CHDIR, p.text(l.dir))
	var listener int
	if !h.opts.Off {
		listener = h.restrict(p, confined.ruleset, h.filter(h.reach(l.network), watched), brokered)
	}
	if brokered {
		p.call("unshare descriptors", unix.SYS_CLOSE_RANGE, lastFD, lastFD, unix.CLOSE_RANGE_UNSHARE)
	}
	p.try(unix.SYS_CLOSE, 0)
	p.call("open stdin", unix.SYS_OPENAT, atCWD, p.text(os.DevNull), unix.O_RDONLY)
	p.call("open stdout", unix.SYS_DUP3, uintptr(l.output), 1)
	p.call("open stderr", unix.SYS_DUP3, uintptr(l.output), 2)
	l.streams.open(p)
	p.try(unix.SYS_CLOSE_RANGE, 3, lastFD) // those that dsr inherited
	p.exec(l.argv, l.env)

	shell.pid, err = p.run()
	fd := p.steps[listener].result
	if brokered && fd > 0 {
		shell.broker = j.startBroker(l, shell.mark, watched, fd)
	}
	return shell, err
}

// watchesWrites reports whether only the broker can keep a command from
// changing a repository or a hidden file, since Landlock can't exempt part of a workspace.
func (j *jail) watchesWrites(command rules) bool {
	if j.host.opts.agent {
		return j.host.brokered // no mount can keep it from making a file of settings
	}
	return j.host.brokered && !j.host.namespaces && slices.ContainsFunc(j.bounds, func(r rule) bool {
		return command.at(filepath.Dir(r.path)).access == write &&
			(r.access == hide || r.access == read && fsutil.IsDir(r.path))
	})
}

// restrict adds the steps that take a process's rights away for good, and
// returns the one whose result is the filter's listener.
func (h *host) restrict(p *program, ruleset int, code filter, brokered bool) int {
	p.call("set no_new_privs", unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1)
	if ruleset != noRuleset {
		p.call("apply Landlock", unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset))
	}
	// In a user namespace exec drops the capabilities, and until then they
	// keep other commands from tracing a process that shares dsr's memory.
	if h.cloneFlags()&unix.CLONE_NEWUSER == 0 {
		// Root goes on being able to work in a checkout that another user owns.
		const forFiles = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_NET_BIND_SERVICE
		kept := capabilities() & forFiles
		setCapabilities(p, unix.CapUserData{Effective: kept, Permitted: kept})
	}
	var flags uintptr
	if brokered {
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
		if h.landlock >= abiRename { // both came with Linux 5.19
			flags |= unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
		}
	}
	return p.call("load the seccomp filter", unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		ref(p, unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}))
}

// capabilities returns the first 32 of those that dsr has.
func capabilities() uint32 {
	var data [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &data[0]) // on failure, none
	return data[0].Effective
}

func setCapabilities(p *program, set unix.CapUserData) {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	p.call("set capabilities", unix.SYS_CAPSET, ref(p, header), ref(p, [2]unix.CapUserData{set}))
}

// A process is a command's shell.
type process struct {
	jail   *jail
	pid    int
	mark   proc.Mark
	broker *broker
	// lostBefore is the jail's count of lost packets when the command started.
	lostBefore int64
}

func (p *process) wait() syscall.WaitStatus { return reap(p.pid) }

// kill ends the shell and all its descendants.
func (p *process) kill() {
	_ = unix.Kill(-p.pid, unix.SIGKILL) // it may have just ended
	p.mark.Kill()
}

// lingers reports whether a descendant may have outlived the shell.
func (p *process) lingers() bool {
	switch {
	case p.broker != nil:
		return p.broker.events()&unix.POLLHUP == 0
	case p.jail.host.namespaces:
		orphans, err := os.ReadFile(fmt.Sprintf("/proc/%[1]d/task/%[1]d/children", p.jail.init))
		return err != nil || len(orphans) > 0
	}
	return true
}
