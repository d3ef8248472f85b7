package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A Refusal is the error for a path outside a cell's bounds.
type Refusal struct {
	Path   string
	Write  bool
	Reason string
	Flag   string // what the user can do to allow it
}

func (r *Refusal) Error() string {
	verb := "read"
	if r.Write {
		verb = "write"
	}
	return fmt.Sprintf("the sandbox refused to %s %s: %s; to allow it, run dsr %s", verb, r.Path, r.Reason, r.Flag)
}

// Resolve returns the real path of a file, which need not exist, or a
// [*Refusal]. A relative path starts from the working folder, and one may start
// with $TMPDIR. A command could swap the file for a link afterwards, so open it
// with the cell's methods.
func (c *Cell) Resolve(path string, write bool) (string, error) {
	if first, rest, _ := strings.Cut(path, "/"); first == "$TMPDIR" || first == "${TMPDIR}" {
		temp, err := c.tempDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(temp, rest)
	}
	target, links, err := followLinks(c.abs(path))
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: path, Err: err}
	}
	refusal := c.refuse(target, write)
	if refusal == nil && !c.sandbox.opts.Off && c.escapes(target, links) {
		refusal = &Refusal{Write: write, Reason: "a symlink leads out of the workspace, to " + target, Flag: "with --allow-write " + nearestDir(target)}
	}
	if refusal != nil {
		refusal.Path = path
		return "", refusal
	}
	return target, nil
}

// Hidden reports whether a tree walk must skip a path that has no symlinks in it.
func (c *Cell) Hidden(path string) bool {
	if c.sandbox.opts.Off {
		return false
	}
	path = c.abs(path)
	r := c.layout().rules.at(path)
	// Through these, dsr would read its own memory and streams for the agent.
	return r.access == hide || r.path == "/" && (within(path, "/proc") || within(path, "/dev"))
}

const actedOnLater = "git or dsr would later act on it outside the sandbox"

// refuse returns why a real path is out of bounds, or nil.
func (c *Cell) refuse(path string, writing bool) *Refusal {
	refusal := func(reason, flag string) *Refusal {
		return &Refusal{Path: path, Write: writing, Reason: reason, Flag: flag}
	}
	off := c.sandbox.opts.Off
	r := c.rules(c.sandbox.opts.AllowNetwork).at(path)
	switch {
	case r.access == write && writing && !off && r.path == c.root && strings.Contains(fold(path[len(c.root):])+"/", "/.git/"):
		return refusal(actedOnLater, c.layout().opener(nearestDir(path)))
	case r.access == write:
		return nil
	case c.Hidden(path):
		return refusal("it may hold credentials or dsr's own state", "with --sandbox off")
	case !writing:
		return nil
	case c.readOnly && (off || c.layout().rules.at(path).access == write):
		return refusal("this agent is read-only", "without --read-only or readOnly")
	case off:
		return nil
	case within(r.path, c.root):
		return refusal(actedOnLater, c.layout().opener(r.path))
	case within(path, realPath(os.TempDir())):
		return refusal("it is outside the workspace (scratch files go in $TMPDIR/)", "with --allow-write "+nearestDir(path))
	}
	return refusal("it is outside the workspace", "with --allow-write "+nearestDir(path))
}

// escapes reports whether a link in the workspace led to a place that no rule opens.
func (c *Cell) escapes(target string, links []string) bool {
	return slices.ContainsFunc(links, func(link string) bool { return within(link, c.root) }) &&
		!within(target, c.root) && c.rules(false).at(target).path == "/"
}

func nearestDir(path string) string {
	for path != "/" && !isDir(path) {
		path = filepath.Dir(path)
	}
	return path
}

// followLinks resolves the symlinks in an absolute path, dangling ones too, and
// also returns where each of them was.
func followLinks(path string) (target string, links []string, err error) {
	target = "/"
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(target, name)
		if next == target {
			continue
		}
		to, err := os.Readlink(next)
		if err != nil {
			target = next
			continue
		}
		if links = append(links, next); len(links) > 40 {
			return "", nil, unix.ELOOP
		}
		if filepath.IsAbs(to) {
			target = "/"
		}
		rest = to + "/" + rest
	}
	return target, links, nil
}

// Open opens a plain file or a folder for reading.
func (c *Cell) Open(path string) (*os.File, error) {
	target, err := c.Resolve(path, false)
	if err != nil {
		return nil, err
	}
	file, err := openPlain(c.rootOf(target), target)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return file, nil
}

// sharedTemp is the folder in which, on some hosts, a command's new files are its cell's own.
const sharedTemp = "/tmp"

// rootOf returns the root from which a real path leads to the file that commands see there.
func (c *Cell) rootOf(path string) string {
	if view := c.view.Load(); view != nil && within(path, sharedTemp) && (path == sharedTemp || !exists(path)) {
		return *view
	}
	return "/"
}

// WriteFile creates a file and its folders, or replaces it in one step and
// keeps its mode and owner.
func (c *Cell) WriteFile(path string, data []byte) error {
	target, err := c.Resolve(path, true)
	if err != nil {
		return err
	}
	if err := replaceFile(target, data, 0o666); err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}

var errNotPlain = errors.New("not a plain file")

// openParent opens the folder of a real path and follows no link on the way, so
// that what was checked is what is opened.
func openParent(root, path string, create bool) (int, error) {
	const flags = searchOnly | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	dir, err := unix.Open(root, flags, 0)
	for name := range strings.SplitSeq(filepath.Dir(path), "/") {
		if err != nil || name == "" {
			continue
		}
		parent := dir
		if dir, err = unix.Openat(parent, name, flags, 0); create && err == unix.ENOENT {
			if err = unix.Mkdirat(parent, name, 0o777); err == nil || err == unix.EEXIST {
				dir, err = unix.Openat(parent, name, flags, 0)
			}
		}
		closeFD(parent)
	}
	return dir, err
}

func openPlain(root, path string) (*os.File, error) {
	dir, err := openParent(root, path, false)
	if err != nil {
		return nil, err
	}
	defer closeFD(dir)
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	fd, err := unix.Openat(dir, filepath.Base(path), unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		closeFD(fd)
		return nil, errNotPlain
	}
	return os.NewFile(uintptr(fd), path), nil
}

// replaceFile writes beside the file and renames, so that a full disk loses
// nothing and a hard link to a file elsewhere is not written through.
func replaceFile(path string, data []byte, perm uint32) error {
	dir, err := openParent("/", path, true)
	if err != nil {
		return err
	}
	defer closeFD(dir)
	name, draft := filepath.Base(path), ".dsr-"+rand.Text()
	var old unix.Stat_t
	existed := unix.Fstatat(dir, name, &old, unix.AT_SYMLINK_NOFOLLOW) == nil
	if existed && old.Mode&unix.S_IFMT != unix.S_IFREG {
		return errNotPlain
	}
	if err := unix.Faccessat(dir, name, unix.W_OK, 0); existed && err != nil {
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
	if err = errors.Join(err, file.Close()); err == nil {
		err = unix.Renameat(dir, draft, dir, name)
	}
	if err != nil {
		_ = unix.Unlinkat(dir, draft, 0)
	}
	return err
}

// closeFD closes a descriptor that nothing was written to.
func closeFD(fd int) { _ = unix.Close(fd) }
