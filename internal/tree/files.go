package tree

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"dsr/internal/fsutil"
)

// These take names from the top of the tree.

// Has reports whether anything is at a name.
func (t *Tree) Has(name string) bool { return fsutil.Exists(filepath.Join(t.root(), name)) }

// IsText reports whether a file holds some text, and no more bytes than limit.
func (t *Tree) IsText(name string, limit int64) bool {
	head := t.head(name, func(info fs.FileInfo) bool { return info.Size() <= limit })
	return len(head) > 0 && bytes.IndexByte(head, 0) < 0
}

// head returns the first bytes of a plain file that is wanted, or nil.
func (t *Tree) head(name string, wanted func(fs.FileInfo) bool) []byte {
	path := filepath.Join(t.root(), name)
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || !wanted(info) {
		return nil
	}
	file, err := openFile(path, unix.O_RDONLY|unix.O_NONBLOCK) // it may be a pipe by now
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 8<<10))
	return head
}

// Remove removes files.
func (t *Tree) Remove(names []string) error {
	root, err := os.OpenRoot(t.root())
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		if err := root.Remove(name); err != nil {
			return err
		}
	}
	return nil
}
