package sandbox

import (
	"crypto/rand"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Without root, an overlay refuses to rename a folder that a lower layer holds,
// and most programs, git among them, give up there. So in an overlay the broker
// sees each rename, and moves such a folder file by file.

// canRenameInOverlay reports whether dsr can have a broker, which it can't under another one.
func (h *host) canRenameInOverlay() bool {
	if !h.namespaces || h.brokered {
		return h.namespaces
	}
	p := newProgram(0)
	h.restrict(p, noRuleset, filter{ret(allow)}, true)
	pid, err := p.run()
	if err == nil {
		reap(pid)
	}
	return err == nil
}

func (b *broker) answerForFile(r *request) error {
	for _, call := range accessCalls {
		if call.trap == r.trap {
			return b.answerForAccess(r, call)
		}
	}
	if !b.watched.renames {
		return b.changeFile(r)
	}
	err := errProceed
	if b.watched.writes {
		err = b.changeFile(r)
	}
	if err == errProceed && slices.Contains(renameTraps, r.trap) {
		return b.rename(r)
	}
	return err
}

// rename carries out a command's rename of a folder within its tree, and leaves
// any other to the kernel.
func (b *broker) rename(r *request) error {
	fromDir, fromName, toDir, toName := unix.AT_FDCWD, r.args[0], unix.AT_FDCWD, r.args[1]
	var flags uint
	if r.trap == unix.SYS_RENAMEAT || r.trap == unix.SYS_RENAMEAT2 {
		fromDir, fromName, toDir, toName = int(int32(r.args[0])), r.args[1], int(int32(r.args[2])), r.args[3]
	}
	if r.trap == unix.SYS_RENAMEAT2 {
		flags = uint(uint32(r.args[4]))
	}
	from, ok := b.nameInTree(r, fromDir, fromName)
	if !ok {
		return errProceed
	}
	defer closeFD(from.dir)
	if !from.isFolder() || flags&^unix.RENAME_NOREPLACE != 0 {
		return errProceed
	}
	to, ok := b.nameInTree(r, toDir, toName)
	if !ok {
		return errProceed
	}
	defer closeFD(to.dir)
	return renameInOverlay(from, to, flags)
}

// nameInTree opens the folder of a path that a command passed, if that is part
// of the overlay and the command may write there.
func (b *broker) nameInTree(r *request, dir int, address uint64) (dirEntry, bool) {
	path := strings.TrimRight(cString(r.read(address, unix.PathMax)), "/")
	parent, name := filepath.Split(path)
	if name == "" || name == "." || name == ".." || b.rules.at(b.jail.tree.Checkout).access != write {
		return dirEntry{}, false
	}
	fd, _, err := r.open(dir, parent+".", unix.O_DIRECTORY)
	if err != nil {
		return dirEntry{}, false
	}
	var found, overlay unix.Stat_t
	_ = unix.Fstat(fd, &found) // neither fails on an open descriptor
	_ = unix.Fstat(b.jail.overlay().folder, &overlay)
	if found.Dev != overlay.Dev {
		closeFD(fd)
		return dirEntry{}, false
	}
	return dirEntry{fd, name}, true
}

// renameInOverlay is renameat2 for names in one overlay.
func renameInOverlay(from, to dirEntry, flags uint) error {
	err := unix.Renameat2(from.dir, from.name, to.dir, to.name, flags)
	if err != unix.EXDEV || !from.isFolder() {
		return err
	}
	// The folder first takes its own place, so that a refusal of the real rename changes nothing.
	draft := dirEntry{from.dir, ".dsr-" + rand.Text()}
	if err := moveFolder(from, draft); err != nil {
		return err
	}
	if err := unix.Renameat(draft.dir, draft.name, from.dir, from.name); err != nil {
		return err
	}
	return unix.Renameat2(from.dir, from.name, to.dir, to.name, flags)
}

// moveFolder makes a new folder, which is in the upper layer alone, and moves all of another into it.
func moveFolder(from, to dirEntry) error {
	source, stat, err := openPath(from.dir, from.name)
	if err != nil {
		return err
	}
	defer closeFD(source)
	if err := unix.Mkdirat(to.dir, to.name, 0o700); err != nil {
		return err
	}
	target, _, err := openPath(to.dir, to.name)
	if err != nil {
		return err
	}
	defer closeFD(target)
	_ = unix.Fchmodat(source, ".", 0o700, 0) // if it stays read-only, the first move says so
	for _, name := range list(source) {
		err := unix.Renameat(source, name, target, name)
		if err == unix.EXDEV {
			err = moveFolder(dirEntry{source, name}, dirEntry{target, name})
		}
		if err != nil {
			return err
		}
	}
	if err := unix.Fchmodat(target, ".", stat.Mode&^unix.S_IFMT, 0); err != nil {
		return err
	}
	return unix.Unlinkat(from.dir, from.name, unix.AT_REMOVEDIR)
}
