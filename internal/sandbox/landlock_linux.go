package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	noRuleset = -1

	readRights = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	// fileRights are those that a rule for a file, not a folder, can have.
	fileRights = readRights | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE |
		unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	allRights = ^uint64(0)
)

func landlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(abi)
}

// handledRights returns the rights that a command has only by a rule.
func (h *host) handledRights() uint64 {
	// Mounts leave only named pipes and sockets to restrict.
	var rights uint64 = unix.LANDLOCK_ACCESS_FS_WRITE_FILE
	if !h.namespaces {
		const firstABI = unix.LANDLOCK_ACCESS_FS_REFER - 1
		// The right to list a folder would pass to a hidden one inside it anyway.
		rights = firstABI &^ unix.LANDLOCK_ACCESS_FS_READ_DIR
	}
	if h.landlock >= abiRename {
		rights |= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if h.landlock >= abiTruncate && !h.namespaces {
		rights |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if h.landlock >= abiSockets {
		rights |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	return rights
}

// newRuleset returns a ruleset that allows nothing.
func (h *host) newRuleset(network bool) (int, error) {
	if h.landlock == 0 {
		return noRuleset, unix.ENOSYS
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: h.handledRights()}
	if h.landlock >= abiNetwork && h.reach(network) == nowhere { // the broker makes the connections to a proxy
		attr.Handled_access_net = unix.LANDLOCK_ACCESS_NET_BIND_TCP | unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	}
	if h.landlock >= abiScopes && h.reach(network) != ownLoopback {
		attr.Scoped |= unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if h.landlock >= abiScopes && !h.namespaces {
		attr.Scoped |= unix.LANDLOCK_SCOPE_SIGNAL
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return noRuleset, errno
	}
	return int(fd), nil
}

// buildRuleset returns a ruleset for a command's bounds.
func (j *jail) buildRuleset(bounds rules, network bool) (int, error) {
	h := j.host
	if h.namespaces && h.landlock < abiRename {
		return noRuleset, nil // it would add little, and break renames
	}
	fd, err := h.newRuleset(network)
	if err != nil {
		return noRuleset, err
	}
	set := ruleset{fd: fd, handled: h.handledRights()}
	if h.namespaces {
		set.allow("/dev", allRights)
		for _, dir := range j.scratch.folders() {
			// The right to connect would pass to the machine's sockets below it.
			set.allow(j.view()+dir, allRights&^unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
		}
		for _, r := range bounds {
			if r.access == write {
				set.allow(j.disk.name(r.path), allRights)
			}
		}
		return fd, nil
	}

	bounds.add(hide, "/dev") // root could read the disks
	set.concealed = j.concealed(bounds)
	bounds.add(read, "/")
	bounds.add(write, slices.Concat(devices, sharedDevices)...)
	for _, r := range bounds {
		switch r.access {
		case read:
			set.allowAround(r.path, readRights)
		case write:
			set.allowAround(r.path, allRights&^(unix.LANDLOCK_ACCESS_FS_MAKE_CHAR|unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK))
		case hide:
		}
	}
	return fd, nil
}

// sharedDevices are a cell's own with namespaces, and the machine's without.
var sharedDevices = []string{"/dev/ptmx", "/dev/pts", "/dev/shm"}

type fileID struct{ device, inode uint64 }

// concealed returns the hidden files and the folders above them. The host
// remembers them by identity, so that renaming one in a workspace doesn't reveal
// it to the next command. A tree's checkout is hidden from some commands only.
func (j *jail) concealed(bounds rules) map[fileID]bool {
	found := map[fileID]bool{}
	for _, r := range bounds {
		if r.access != hide {
			continue
		}
		lasting := j.tree == nil || r.path != j.tree.Checkout
		for path := r.path; ; path = filepath.Dir(path) {
			var stat unix.Stat_t
			if unix.Stat(path, &stat) == nil {
				id := fileID{stat.Dev, stat.Ino}
				found[id] = found[id] || path == r.path
				if lasting {
					j.host.concealed.LoadOrStore(id, path == r.path)
				}
			}
			if path == "/" {
				break
			}
		}
	}
	for id, hidden := range j.host.concealed.Range {
		found[id.(fileID)] = found[id.(fileID)] || hidden.(bool)
	}
	return found
}

// A ruleset only grants, so a rule that can't be added errs on the safe side.
type ruleset struct {
	fd      int
	handled uint64
	// concealed has true for a hidden file, and false for a folder above one.
	concealed map[fileID]bool
}

func (s ruleset) allow(path string, rights uint64) {
	fd, stat, err := openPath(unix.AT_FDCWD, path)
	if err == nil {
		s.add(fd, &stat, rights)
		closeFD(fd)
	}
}

// allowAround grants rights below path, but not to what is concealed there.
// Landlock has no exceptions, so it grants them to everything beside.
func (s ruleset) allowAround(path string, rights uint64) {
	s.visit(unix.AT_FDCWD, path, rights)
}

func (s ruleset) visit(dir int, name string, rights uint64) {
	fd, stat, err := openPath(dir, name)
	if err != nil {
		return
	}
	defer closeFD(fd)
	hidden, found := s.concealed[fileID{stat.Dev, stat.Ino}]
	switch {
	case !found, hidden && dir == unix.AT_FDCWD:
		s.add(fd, &stat, rights)
	case !hidden:
		// A workspace that holds something hidden still takes new files.
		s.add(fd, &stat, rights&^(readRights|unix.LANDLOCK_ACCESS_FS_REFER|unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX))
		for _, child := range list(fd) {
			s.visit(fd, child, rights)
		}
	}
}

func (s ruleset) add(fd int, stat *unix.Stat_t, rights uint64) {
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	rights &= s.handled
	if rights == 0 {
		return
	}
	attr := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE,
		uintptr(s.fd), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&attr)), 0, 0, 0)
}

func openPath(dir int, name string) (fd int, stat unix.Stat_t, err error) {
	fd, err = unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, stat, err
	}
	err = unix.Fstat(fd, &stat)
	if err != nil {
		closeFD(fd)
	}
	return fd, stat, err
}

// list returns the names in a folder, as far as it can be read.
func list(dir int) []string {
	fd, err := unix.Openat(dir, ".", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	folder := os.NewFile(uintptr(fd), "")
	names, _ := folder.Readdirnames(0)
	_ = folder.Close()
	return names
}
