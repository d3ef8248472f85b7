package sandbox

import (
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Remove deletes a file, or a symlink itself.
func (c *Cell) Remove(path string) error {
	dir, name, err := c.openEntry(path, false)
	if err != nil {
		return err
	}
	defer closeFD(dir)
	return pathError("remove", path, unix.Unlinkat(dir, name, 0))
}

// Rename moves a file, or a symlink itself, and makes the folders that it needs.
func (c *Cell) Rename(from, to string) error {
	fromDir, fromName, err := c.openEntry(from, false)
	if err != nil {
		return err
	}
	defer closeFD(fromDir)
	toDir, toName, err := c.openEntry(to, true)
	if err != nil {
		return err
	}
	defer closeFD(toDir)
	return pathError("rename", from, unix.Renameat(fromDir, fromName, toDir, toName))
}

// openEntry opens the folder of a name that the cell may write. It follows no link at the name itself.
func (c *Cell) openEntry(path string, create bool) (dir int, name string, err error) {
	folder, err := c.Resolve(filepath.Dir(path), false)
	if err != nil {
		return 0, "", err
	}
	entry := filepath.Join(folder, filepath.Base(path))
	if refusal := c.refuse(entry, true); refusal != nil {
		return 0, "", refusal
	}
	dir, err = openParent("/", entry, create)
	return dir, filepath.Base(entry), pathError("open", path, err)
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
