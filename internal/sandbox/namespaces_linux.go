package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// devices are those that commands may open, beside terminals.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

// cloneFlags returns the namespaces of a cell. Root does without a user
// namespace, in which it could not write the files of other users.
func (h *host) cloneFlags() uintptr {
	if !h.namespaces {
		return 0
	}
	var flags uintptr = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	if h.reach(h.opts.AllowNetwork) == ownLoopback {
		flags |= unix.CLONE_NEWNET
	}
	if os.Geteuid() != 0 {
		flags |= unix.CLONE_NEWUSER
	}
	return flags
}

// enterNamespaces adds the first steps of a process that has new namespaces,
// and leaves it only descriptors 0 to 2, so that those it opens are known.
func (h *host) enterNamespaces(p *program) {
	closeAll := func() { p.call("close descriptors", unix.SYS_CLOSE_RANGE, firstFD, lastFD) }
	closeAll()
	flags := h.cloneFlags()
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
		p.call("bring loopback up", unix.SYS_IOCTL, firstFD, unix.SIOCSIFFLAGS, ref(p, ifreq{[unix.IFNAMSIZ]byte{'l', 'o'}, [12]uint16{unix.IFF_UP}}))
		closeAll()
	}
	p.call("make mounts private", unix.SYS_MOUNT, 0, p.text("/"), 0, unix.MS_REC|unix.MS_PRIVATE)
}

const firstFD = 3

// startInit makes the cell's namespaces. Their first process is a cat that
// reads from dsr: when dsr dies it exits, and the kernel ends all the others.
func (j *jail) startInit() error {
	h := j.host
	p := newProgram(h.cloneFlags())
	for fd := range uintptr(firstFD) {
		p.call("open the lifeline", unix.SYS_DUP3, h.supervisor.Lifeline().Fd(), fd)
	}
	h.enterNamespaces(p)
	mountAll(p, j.bounds, j.scratch)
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
	if !exists(cat) {
		cat, _ = exec.LookPath("cat")
	}
	p.exec([]string{cat}, nil)

	pid, err := p.run()
	if err != nil {
		return err
	}
	if j.initFD, err = unix.PidfdOpen(pid, 0); err != nil {
		_ = unix.Kill(pid, unix.SIGKILL)
		reap(pid)
		return err
	}
	j.init = pid
	return nil
}

// mountAll adds the steps that turn the mounts into the given bounds.
func mountAll(p *program, bounds rules, scratch scratch) {
	var seal uint64 = unix.MOUNT_ATTR_RDONLY
	if bounds.at("/").access == write {
		seal = 0
	}
	bounds = slices.DeleteFunc(slices.Concat(bounds, scratch.kept).pinned(), func(r rule) bool { return r.path == "/" })
	for _, device := range devices {
		if exists(device) {
			bounds.add(read, device) // a device is written even through a read-only mount
		}
	}
	// What stays in view is copied first, before the rest is sealed or covered.
	for _, r := range bounds {
		if r.access != hide {
			p.call("open "+r.path, unix.SYS_OPEN_TREE, atCWD, p.text(r.path), unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		}
	}
	sealMounts(p, seal)
	mountProc(p)
	scratch.mount(p)
	mountNew(p, "tmpfs", "/dev/shm", unix.MS_NODEV, "mode=1777")
	mountNew(p, "devpts", "/dev/pts", 0, "ptmxmode=0666,mode=0620")
	p.try(unix.SYS_MOUNT, p.text("/dev/pts/ptmx"), p.text("/dev/ptmx"), 0, unix.MS_BIND)

	covered, copied := []string{"/dev/shm"}, uintptr(firstFD)
	for _, r := range bounds {
		makeMountPoint(p, r.path, covered)
		switch {
		case r.access != hide:
			p.call("mount "+r.path, unix.SYS_MOVE_MOUNT, copied, p.text(""), atCWD, p.text(r.path), unix.MOVE_MOUNT_F_EMPTY_PATH)
			copied++
			if r.access == read {
				setMount(p, r.path, unix.AT_RECURSIVE, unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
			}
		case isDir(r.path):
			p.call("hide "+r.path, unix.SYS_MOUNT, p.text("dsr"), p.text(r.path), p.text("tmpfs"), 0, p.text("mode=755"))
			covered = append(covered, r.path)
		default: // devices are shut for now, so opening this fails
			p.call("hide "+r.path, unix.SYS_MOUNT, p.text(os.DevNull), p.text(r.path), 0, unix.MS_BIND)
		}
	}
	for _, dir := range covered[1:] {
		setMount(p, dir, 0, unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	}
}

// makeMountPoint recreates path if it lies in a folder that was covered.
func makeMountPoint(p *program, path string, covered []string) {
	inCover := func(path string) bool {
		return slices.ContainsFunc(covered, func(dir string) bool { return path != dir && within(path, dir) })
	}
	if !inCover(path) {
		return
	}
	makeMountPoint(p, filepath.Dir(path), covered)
	if isDir(path) {
		p.try(unix.SYS_MKDIRAT, atCWD, p.text(path), 0o755)
	} else {
		p.try(unix.SYS_MKNODAT, atCWD, p.text(path), unix.S_IFREG|0o644)
	}
}

func sealMounts(p *program, attrs uint64) {
	setMount(p, "/", unix.AT_RECURSIVE, unix.MountAttr{Attr_set: attrs | unix.MOUNT_ATTR_NODEV | unix.MOUNT_ATTR_NOSUID})
}

// mountProc mounts it read-only, since root needs no capability to write /proc/sys.
func mountProc(p *program) {
	p.call("mount /proc", unix.SYS_MOUNT, p.text("proc"), p.text("/proc"), p.text("proc"), unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC)
}

// mountNew may fail, which leaves the sealed mount in place.
func mountNew(p *program, kind, path string, flags uintptr, options string) {
	p.try(unix.SYS_MOUNT, p.text(kind), p.text(path), p.text(kind), flags|unix.MS_NOSUID, p.text(options))
}

func setMount(p *program, path string, flags uintptr, attr unix.MountAttr) {
	p.call("remount "+path, unix.SYS_MOUNT_SETATTR, atCWD, p.text(path), flags, ref(p, attr), unsafe.Sizeof(attr))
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
