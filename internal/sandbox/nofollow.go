package sandbox

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// These take a real path below a root, and follow no link on the way, so that what
// was checked is what is opened.

var errNotPlain = errors.New("not a plain file")

// A dirEntry is a name in an open folder.
type dirEntry struct {
	dir  int
	name string
}

func (e dirEntry) isFolder() bool {
	var stat unix.Stat_t
	return unix.Fstatat(e.dir, e.name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR
}

// baseName returns the name of a path in the folder that openParent gives. It is never absolute.
func baseName(path string) string {
	if path == "/" {
		return "."
	}
	return filepath.Base(path)
}

const folderFlags = searchOnly | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC

// openParent opens the folder that holds a path.
func openParent(root, path string, create bool) (int, error) {
	dir, err := unix.Open(root, folderFlags, 0)
	for name := range strings.SplitSeq(filepath.Dir(path), "/") {
		if err != nil || name == "" {
			continue
		}
		parent := dir
		dir, err = openFolder(parent, name, create)
		closeFD(parent)
	}
	return dir, err
}

func openFolder(parent int, name string, create bool) (int, error) {
	dir, err := unix.Openat(parent, name, folderFlags, 0)
	if !create || err != unix.ENOENT {
		return dir, err
	}
	err = unix.Mkdirat(parent, name, 0o777)
	if err != nil && err != unix.EEXIST {
		return 0, err
	}
	return unix.Openat(parent, name, folderFlags, 0)
}

func openPlain(root, path string) (*os.File, error) {
	dir, err := openParent(root, path, false)
	if err != nil {
		return nil, err
	}
	defer closeFD(dir)
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	const flags = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	fd, err := unix.Openat(dir, baseName(path), flags, 0)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	err = unix.Fstat(fd, &stat)
	kind := stat.Mode & unix.S_IFMT
	if err != nil || kind != unix.S_IFREG && kind != unix.S_IFDIR {
		closeFD(fd)
		return nil, errNotPlain
	}
	return os.NewFile(uintptr(fd), path), nil
}

// replaceFile writes beside the file and renames, so that a full disk loses
// nothing and a hard link to a file elsewhere is not written through.
func replaceFile(root, path string, data []byte, perm uint32) error {
	dir, err := openParent(root, path, true)
	if err != nil {
		return err
	}
	defer closeFD(dir)
	name, draft := baseName(path), ".dsr-"+rand.Text()
	var old unix.Stat_t
	existed := unix.Fstatat(dir, name, &old, unix.AT_SYMLINK_NOFOLLOW) == nil
	if existed && old.Mode&unix.S_IFMT != unix.S_IFREG {
		return errNotPlain
	}
	err = unix.Faccessat(dir, name, unix.W_OK, 0)
	if existed && err != nil {
		return err
	}
	fd, err := unix.Openat(dir, draft, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, perm)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), path)
	if existed {
		_ = file.Chown(int(old.Uid), int(old.Gid)) // only root may give a file away
		_ = file.Chmod(fs.FileMode(old.Mode).Perm())
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Close())
	if err == nil {
		err = unix.Renameat(dir, draft, dir, name)
	}
	if err != nil {
		_ = unix.Unlinkat(dir, draft, 0)
	}
	return err
}

// closeFD closes a descriptor that nothing was written to.
func closeFD(fd int) { _ = unix.Close(fd) }
