package git

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"time"
)

// parents yields the folders above a relative path, outermost first.
func parents(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(name) {
			if name[i] == '/' && !yield(name[:i]) {
				return
			}
		}
	}
}

// isUnder reports whether name lies under one of dirs.
func isUnder(name string, dirs map[string]bool) bool {
	for dir := range parents(name) {
		if dirs[dir] {
			return true
		}
	}
	return false
}

// A kind is what git would make of a path.
type kind int

const (
	absent kind = iota // or beyond a file or symlink
	file               // or a symlink
	folder
	special
)

// A prober tells the kinds of paths under root, and remembers the answers.
type prober struct {
	root string
	seen map[string]kind
}

func newProber(root string) prober {
	return prober{root, map[string]kind{".": folder}}
}

func (p prober) kind(name string) kind {
	k, ok := p.seen[name]
	if ok || p.kind(path.Dir(name)) != folder {
		return k
	}
	switch info, err := os.Lstat(filepath.Join(p.root, name)); {
	case errors.Is(err, fs.ErrNotExist):
		k = absent
	case err != nil || info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0:
		k = file // git reports one that it can't read
	case info.IsDir():
		k = folder
	default:
		k = special
	}
	p.seen[name] = k
	return k
}

// copyTo copies a file or symlink to a new name under dir, with its permissions
// and its time. Git goes by an index's time to know which entries to trust.
func copyTo(dir *os.Root, name, source string) error {
	info, err := os.Lstat(source)
	if err != nil {
		return err
	}
	if err := dir.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return dir.Symlink(target, name)
	}
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Chmod(info.Mode().Perm()), out.Close(), dir.Chtimes(name, time.Time{}, info.ModTime()))
}

// copyFile is [copyTo] for a folder that no one else writes.
func copyFile(dir, name, source string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	return errors.Join(copyTo(root, name, source), root.Close())
}
