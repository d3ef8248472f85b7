package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/fsutil"

	"golang.org/x/sys/unix"
)

// A Refusal is the error for a path outside a cell's bounds.
type Refusal struct {
	Path   string
	Write  bool
	Reason string
	Flag   string // what the user can do to allow it; "" if the reason names a better way
}

func (r *Refusal) Error() string {
	verb := "read"
	if r.Write {
		verb = "write"
	}
	text := fmt.Sprintf("the sandbox refused to %s %s: %s", verb, r.Path, r.Reason)
	if r.Flag != "" {
		text += "; to allow it, run dsr " + r.Flag
	}
	return text
}

// Resolve returns the real path of a file, which need not exist, or a
// [*Refusal]. A relative path starts from the working folder, and one may start
// with $TMPDIR. The result is a path as commands see it, and a command could swap
// the file for a link afterwards, so reach it only with the cell's methods.
func (c *Cell) Resolve(path string, write bool) (string, error) {
	return c.resolve(path, write, true)
}

// resolve follows a link at the end of the path only if told to.
func (c *Cell) resolve(path string, write, followLast bool) (string, error) {
	first, rest, _ := strings.Cut(path, "/")
	if first == "$TMPDIR" || first == "${TMPDIR}" {
		temp, err := c.tempDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(temp, rest)
	}
	followed, last := c.inTree(c.abs(path)), ""
	if !followLast {
		followed, last = filepath.Split(followed)
	}
	target, links, err := c.disk.followLinks(followed)
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: path, Err: err}
	}
	target = filepath.Join(target, last)
	refusal := c.refuse(target, write)
	if refusal == nil && !c.sandbox.opts.Off && c.escapes(target, links) {
		reason := "a symlink leads out of the workspace, to " + target
		refusal = &Refusal{Write: write, Reason: reason, Flag: allowWrite(nearestDir(target))}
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

const (
	actedOnLater = "git or dsr would later act on it outside the sandbox"
	gitOnlyReads = "git can only read here (use mv and rm, restore a file with `git show HEAD:./FILE > FILE`, " +
		"and leave your changes uncommitted)"
)

func allowWrite(path string) string { return "with --allow-write " + path }

// refuse returns why a real path is out of bounds, or nil.
func (c *Cell) refuse(path string, writing bool) *Refusal {
	refusal := func(reason, flag string) *Refusal {
		return &Refusal{Path: path, Write: writing, Reason: reason, Flag: flag}
	}
	off, tree := c.sandbox.opts.Off, c.area.Tree
	r := c.rules(c.sandbox.opts.AllowNetwork).at(path)
	inRepository := r.path == c.root && strings.Contains(fold(path[len(c.root):])+"/", "/.git/")
	switch {
	case r.access == write && writing && !off && inRepository && tree == nil:
		return refusal(actedOnLater, allowWrite(nearestDir(path)))
	case r.access == write:
		return nil
	case tree != nil && !off && r == rule{tree.Checkout, hide}:
		return refusal("that is the user's checkout, and this task's files are in "+c.root+"; use relative paths", "")
	case c.Hidden(path):
		return refusal("it may hold credentials or dsr's own state", "with --sandbox off")
	case !writing:
		return nil
	case c.readOnly && (off || c.layout().rules.at(path).access == write):
		return refusal("this agent is read-only", "without --read-only or readOnly")
	case off:
		return nil
	case tree != nil && (within(path, tree.Checkout) || within(path, checkoutView)):
		return refusal("that is the user's checkout; change the same file in "+c.root, "")
	case r.path == filepath.Join(c.root, ".git"):
		return refusal(gitOnlyReads, allowWrite(r.path))
	case within(r.path, c.root):
		return refusal(actedOnLater, allowWrite(r.path))
	case within(path, realPath(os.TempDir())):
		return refusal("it is outside the workspace (scratch files go in $TMPDIR/)", allowWrite(nearestDir(path)))
	}
	return refusal("it is outside the workspace", allowWrite(nearestDir(path)))
}

// escapes reports whether a link in the workspace led to a place that no rule opens.
func (c *Cell) escapes(target string, links []string) bool {
	return slices.ContainsFunc(links, func(link string) bool { return within(link, c.root) }) &&
		!within(target, c.root) && c.rules(false).at(target).path == "/"
}

func nearestDir(path string) string {
	for path != "/" && !fsutil.IsDir(path) {
		path = filepath.Dir(path)
	}
	return path
}

// followLinks resolves the symlinks in an absolute path, dangling ones too, and
// also returns where each of them was.
func (d disk) followLinks(path string) (target string, links []string, err error) {
	const mostLinks = 40
	target = "/"
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(target, name)
		if next == target {
			continue
		}
		to, err := os.Readlink(d.name(next))
		if err != nil {
			target = next
			continue
		}
		links = append(links, next)
		if len(links) > mostLinks {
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
	top, rest, err := c.locate(target)
	if err != nil {
		return nil, err
	}
	file, err := openPlain(top, rest)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return file, nil
}

// Stat is [os.Stat] within the cell's bounds.
func (c *Cell) Stat(path string) (fs.FileInfo, error) {
	target, err := c.Resolve(path, false)
	if err != nil {
		return nil, err
	}
	top, rest, err := c.locate(target)
	if err != nil {
		return nil, err
	}
	info, err := os.Lstat(top + rest)
	if err != nil {
		return nil, &fs.PathError{Op: "stat", Path: path, Err: errors.Unwrap(err)}
	}
	return info, nil
}

// locate returns the folder from which dsr reads what commands see at a real path, and the rest of the way.
func (c *Cell) locate(path string) (top, rest string, err error) {
	if c.mounted() && path != c.root && within(c.root, path) {
		// A walk down from here must find the tree, which only the cell's own mounts show.
		if _, err := c.tempDir(); err != nil {
			return "", "", err
		}
		view := c.view.Load()
		if view != nil {
			return *view, path, nil
		}
		return "", "", errClosed
	}
	top, rest = c.disk.split(path)
	if top == "/" {
		top = c.tempRoot(path)
	}
	return top, rest, nil
}

// sharedTemp is the folder in which, on some hosts, a command's new files are its cell's own.
const sharedTemp = "/tmp"

// tempRoot returns the root from which a real path outside the workspace leads to the file that commands see there.
func (c *Cell) tempRoot(path string) string {
	view := c.view.Load()
	if view != nil && within(path, sharedTemp) && (path == sharedTemp || !fsutil.Exists(path)) {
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
	top, rest := c.disk.split(target)
	if err := replaceFile(top, rest, data, 0o666); err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}
