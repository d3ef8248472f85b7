package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"dsr/internal/fsutil"

	"golang.org/x/sys/unix"
)

// mountAll adds the steps that turn the mounts into the jail's bounds.
func (j *jail) mountAll(p *program) {
	var seal uint64 = unix.MOUNT_ATTR_RDONLY
	if j.bounds.at("/").access == write {
		seal = 0
	}
	bounds := j.mountedBounds()
	// What stays in view is copied first, before the rest is sealed or covered.
	sources := j.disk
	if sources.root != "" {
		sources.tree = j.tree.Dir // an overlay is mounted there for this process
	}
	for _, r := range bounds {
		if r.access != hide {
			const flags = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_RECURSIVE
			p.call("open "+r.path, unix.SYS_OPEN_TREE, atCWD, p.text(sources.name(r.path)), flags)
		}
	}
	j.scratch.mountKeptCache(p)
	sealMounts(p, seal)
	mountProc(p)
	j.scratch.mount(p)
	mountNew(p, "tmpfs", "/dev/shm", unix.MS_NODEV, "mode=1777")
	mountNew(p, "devpts", "/dev/pts", 0, "ptmxmode=0666,mode=0620")
	p.try(unix.SYS_MOUNT, p.text("/dev/pts/ptmx"), p.text("/dev/ptmx"), 0, unix.MS_BIND)
	j.mountRules(p, bounds)
}

// mountedBounds returns a rule for each mount that a cell needs, parents first.
func (j *jail) mountedBounds() rules {
	bounds := slices.Concat(j.bounds, j.scratch.kept)
	if j.disk.checkout != "" {
		bounds.add(read, checkoutView)
	}
	root := j.disk.root
	if root != "" {
		bounds.add(j.bounds.at(root).access, root)
	}
	bounds = slices.DeleteFunc(bounds.pinned(), func(r rule) bool { return r.path == "/" })
	for _, device := range devices {
		if fsutil.Exists(device) {
			bounds.add(read, device) // a device is written even through a read-only mount
		}
	}
	return bounds
}

// mountRules covers what is hidden, and puts the copies of the rest in place.
func (j *jail) mountRules(p *program, bounds rules) {
	covered, copied := []string{"/dev/shm"}, uintptr(firstFD)
	for _, r := range bounds {
		j.makeMountPoint(p, r.path, covered)
		path := p.text(r.path)
		switch {
		case r.access != hide:
			p.call("mount "+r.path, unix.SYS_MOVE_MOUNT, copied, p.text(""), atCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH)
			copied++
			if r.access == read {
				setMount(p, r.path, unix.AT_RECURSIVE, unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
			}
		case fsutil.IsDir(j.disk.name(r.path)):
			p.call("hide "+r.path, unix.SYS_MOUNT, p.text("dsr"), path, p.text("tmpfs"), 0, p.text("mode=755"))
			covered = append(covered, r.path)
		default: // devices are shut for now, so opening this fails
			p.call("hide "+r.path, unix.SYS_MOUNT, p.text(os.DevNull), path, 0, unix.MS_BIND)
		}
	}
	for _, dir := range covered[1:] {
		setMount(p, dir, 0, unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	}
}

// makeMountPoint recreates path if it lies in a folder that was covered.
func (j *jail) makeMountPoint(p *program, path string, covered []string) {
	inCover := func(path string) bool {
		return slices.ContainsFunc(covered, func(dir string) bool { return path != dir && within(path, dir) })
	}
	if !inCover(path) {
		return
	}
	j.makeMountPoint(p, filepath.Dir(path), covered)
	if fsutil.IsDir(j.disk.name(path)) {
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
	const flags = unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	p.call("mount /proc", unix.SYS_MOUNT, p.text("proc"), p.text("/proc"), p.text("proc"), flags)
}

// mountNew may fail, which leaves the sealed mount in place.
func mountNew(p *program, kind, path string, flags uintptr, options string) {
	p.try(unix.SYS_MOUNT, p.text(kind), p.text(path), p.text(kind), flags|unix.MS_NOSUID, p.text(options))
}

func setMount(p *program, path string, flags uintptr, attr unix.MountAttr) {
	p.call("remount "+path, unix.SYS_MOUNT_SETATTR, atCWD, p.text(path), flags, ref(p, attr), unsafe.Sizeof(attr))
}
