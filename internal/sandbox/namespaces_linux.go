package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"slices"

	"dsr/internal/fsutil"

	"golang.org/x/sys/unix"
)

// devices are those that commands may open, beside terminals.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

// cloneFlags returns the namespaces of a cell.
func (h *host) cloneFlags() uintptr {
	if !h.namespaces {
		return 0
	}
	var flags uintptr = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	if h.reach(h.opts.AllowNetwork) == ownLoopback {
		flags |= unix.CLONE_NEWNET
	}
	return flags | userNamespace()
}

// userNamespace returns the flag for one, unless dsr is root. Root does without,
// since in one it could not write the files of other users.
func userNamespace() uintptr {
	if os.Geteuid() == 0 {
		return 0
	}
	return unix.CLONE_NEWUSER
}

// enterNamespaces adds the first steps of a process that has new namespaces,
// and leaves it only descriptors 0 to 2, so that those it opens are known.
func enterNamespaces(p *program, flags uintptr) {
	closeAll := func() { p.call("close descriptors", unix.SYS_CLOSE_RANGE, firstFD, lastFD) }
	closeAll()
	if flags&unix.CLONE_NEWUSER != 0 {
		for _, file := range [][2]string{
			{"/proc/self/setgroups", "deny"},
			{"/proc/self/uid_map", fmt.Sprintf("%[1]d %[1]d 1", os.Geteuid())},
			{"/proc/self/gid_map", fmt.Sprintf("%[1]d %[1]d 1", os.Getegid())},
		} {
			p.call("open "+file[0], unix.SYS_OPENAT, atCWD, p.text(file[0]), unix.O_WRONLY)
			p.call("write "+file[0], unix.SYS_WRITE, firstFD, p.text(file[1]), uintptr(len(file[1])))
			closeAll()
		}
	}
	if flags&unix.CLONE_NEWNET != 0 {
		type ifreq struct {
			name  [unix.IFNAMSIZ]byte
			flags [12]uint16
		}
		p.call("open a socket", unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_DGRAM)
		up := ifreq{[unix.IFNAMSIZ]byte{'l', 'o'}, [12]uint16{unix.IFF_UP}}
		p.call("bring loopback up", unix.SYS_IOCTL, firstFD, unix.SIOCSIFFLAGS, ref(p, up))
		closeAll()
	}
	p.call("make mounts private", unix.SYS_MOUNT, 0, p.text("/"), 0, unix.MS_REC|unix.MS_PRIVATE)
}

const firstFD = 3

// newNamespaces starts a program in the namespaces that a cell needs, and returns
// the flags of those that are new. An overlay's cells share its user namespace.
func (j *jail) newNamespaces() (*program, uintptr) {
	flags, overlay := j.host.cloneFlags(), j.overlay()
	if overlay == nil {
		return newProgram(flags), flags
	}
	flags &^= unix.CLONE_NEWUSER
	p := newProgram(0)
	overlay.join(p)
	p.call("clone", unix.SYS_CLONE, vfork|unix.CLONE_PARENT|flags)
	return p, flags
}

// startInit makes the cell's namespaces. Their first process is a cat that
// reads from dsr: when dsr dies it exits, and the kernel ends all the others.
func (j *jail) startInit() error {
	h := j.host
	p, flags := j.newNamespaces()
	for fd := range uintptr(firstFD) {
		p.call("open the lifeline", unix.SYS_DUP3, h.supervisor.Lifeline().Fd(), fd)
	}
	enterNamespaces(p, flags)
	j.mountAll(p)
	p.call("setsid", unix.SYS_SETSID)
	p.call("leave the working folder", unix.SYS_CHDIR, p.text("/"))
	const ignore = 1 // with SIGCHLD ignored, orphans need no reaping
	p.call("ignore SIGCHLD", unix.SYS_RT_SIGACTION, uintptr(unix.SIGCHLD), ref(p, [4]uintptr{ignore}), 0, maskSize)
	if h.cloneFlags()&unix.CLONE_NEWUSER != 0 {
		// It has no seccomp filter, so commands must not trace it. Any
		// capability that they lack prevents that.
		const token = 1 << unix.CAP_LEASE
		setCapabilities(p, unix.CapUserData{Permitted: token, Inheritable: token})
		p.call("keep a capability", unix.SYS_PRCTL, unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, unix.CAP_LEASE)
	}
	cat := "/bin/cat"
	if !fsutil.Exists(cat) {
		cat, _ = exec.LookPath("cat")
	}
	p.exec([]string{cat}, nil)

	pid, err := p.run()
	if err != nil {
		return err
	}
	j.initFD, err = unix.PidfdOpen(pid, 0)
	if err != nil {
		_ = unix.Kill(pid, unix.SIGKILL)
		reap(pid)
		return err
	}
	j.init = pid
	return nil
}

// join adds the steps that put a command in the cell's namespaces.
func (j *jail) join(p *program, wanted rules, network bool, cloneFlags uintptr) {
	namespaces := j.host.cloneFlags()
	if network {
		namespaces &^= unix.CLONE_NEWNET
	}
	p.call("join the cell", unix.SYS_SETNS, uintptr(j.initFD), namespaces)
	// Only a child is born into the process namespace.
	p.call("clone", unix.SYS_CLONE, vfork|unix.CLONE_PARENT|cloneFlags)

	// A read-only view and setup differ from the cell in what they may write.
	if slices.Equal(wanted, j.bounds) {
		return
	}
	p.call("copy the mounts", unix.SYS_UNSHARE, unix.CLONE_NEWNS)
	now := slices.Clone(j.bounds)
	for _, r := range j.bounds {
		if r.access == write && wanted.at(r.path).access != write {
			setMount(p, r.path, unix.AT_RECURSIVE, unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
			now = nil
		}
	}
	for _, r := range wanted {
		if r.access == write && now.at(r.path).access != write {
			p.call("mount "+r.path, unix.SYS_MOUNT, p.text(r.path), p.text(r.path), 0, unix.MS_BIND|unix.MS_REC)
			setMount(p, r.path, 0, unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
			p.steps[len(p.steps)-1].optional = true // it may be read-only outside, too
		}
	}
}
