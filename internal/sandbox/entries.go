package sandbox

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Remove removes a file, a symlink itself, or an empty folder.
func (c *Cell) Remove(path string) error {
	entry, err := c.openEntry("remove", path, false)
	if err != nil {
		return err
	}
	defer closeFD(entry.dir)
	flags := 0
	if entry.isFolder() {
		flags = unix.AT_REMOVEDIR
	}
	if err := unix.Unlinkat(entry.dir, entry.name, flags); err != nil {
		return &fs.PathError{Op: "remove", Path: path, Err: err}
	}
	return nil
}

// Rename moves a file, a symlink itself, or a folder, and makes the folders that it goes into.
func (c *Cell) Rename(from, to string) error {
	source, err := c.openEntry("rename", from, false)
	if err != nil {
		return err
	}
	defer closeFD(source.dir)
	target, err := c.openEntry("rename", to, true)
	if err != nil {
		return err
	}
	defer closeFD(target.dir)
	if c.inOverlay(from) && c.inOverlay(to) {
		err = renameInOverlay(source, target, 0)
	} else {
		err = unix.Renameat(source.dir, source.name, target.dir, target.name)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

func (c *Cell) inOverlay(path string) bool {
	target, err := c.resolve(path, true, false)
	return err == nil && c.mounted() && c.area.Tree.Overlay != nil && within(target, c.root)
}

// openEntry opens the folder of a name that is to be removed or replaced, with all that is under it.
func (c *Cell) openEntry(op, path string, create bool) (dirEntry, error) {
	target, err := c.resolve(path, true, false)
	if err != nil {
		return dirEntry{}, err
	}
	for _, r := range c.rules(false) {
		if within(r.path, target) && (r.access != write || r.path == target) && !c.sandbox.opts.Off {
			return dirEntry{}, &Refusal{Path: path, Write: true, Reason: "it holds " + r.path + ", which must stay"}
		}
	}
	top, rest := c.disk.split(target)
	dir, err := openParent(top, rest, create)
	if err != nil {
		return dirEntry{}, &fs.PathError{Op: op, Path: path, Err: err}
	}
	return dirEntry{dir, baseName(rest)}, nil
}
