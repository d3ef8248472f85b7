package git

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// partFile is a file on its way into the checkout. A rename puts it in place, so
// a killed apply leaves each file whole, and can be run again.
const partFile = ".dsr-apply"

// write makes the planned changes, or on failure puts back what was there.
func (a *application) write(changes []change) error {
	for _, c := range changes {
		if a.disk.kind(c.path) != file {
			continue
		}
		if err := copyFile(a.temp, path.Join(backupFiles, c.path), filepath.Join(a.dir, c.path)); err != nil {
			return err
		}
		if err := a.matchStyle(c); err != nil {
			return err
		}
	}
	root, err := os.OpenRoot(a.dir)
	if err != nil {
		return err
	}
	defer root.Close()

	// Deletions go first, as a file may take a folder's place.
	var ordered, writes []change
	for _, c := range changes {
		if c.to.isFile() {
			writes = append(writes, c)
		} else {
			ordered = append(ordered, c)
		}
	}
	ordered = append(ordered, writes...)
	for i, c := range ordered {
		if err := a.put(root, c.path, toFiles, c.to.isFile()); err != nil {
			return errors.Join(fmt.Errorf("can't write %s: %w", c.path, err), a.rollBack(root, ordered[:i]))
		}
	}
	return nil
}

func (a *application) rollBack(root *os.Root, done []change) (err error) {
	for _, c := range slices.Backward(done) {
		failure := a.put(root, c.path, backupFiles, a.disk.kind(c.path) == file)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("can't put back %s: %w", c.path, failure))
		}
	}
	return err
}

// put makes a path in the checkout a copy of the staged file, or deletes it.
func (a *application) put(root *os.Root, name, area string, exists bool) error {
	if !exists {
		if err := root.Remove(name); err != nil {
			return err
		}
		// Folders that are now empty go too.
		for dir := path.Dir(name); !slices.Contains(a.keep, dir) && root.Remove(dir) == nil; {
			dir = path.Dir(dir)
		}
		return nil
	}
	part := path.Join(path.Dir(name), partFile)
	_ = root.Remove(part) // left by a killed apply
	err := copyTo(root, part, a.staged(area, name))
	if err == nil {
		removeEmptyFolders(filepath.Join(a.dir, name))
		err = root.Rename(part, name)
	}
	if err != nil {
		_ = root.Remove(part)
	}
	return err
}

func removeEmptyFolders(dir string) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		removeEmptyFolders(filepath.Join(dir, entry.Name()))
	}
	_ = os.Remove(dir) // what stays makes the rename fail
}

// matchStyle gives a staged file what git doesn't record of the one that it
// replaces: its permissions, and its line endings where git converts them.
func (a *application) matchStyle(c change) error {
	const regular = "100"
	if !strings.HasPrefix(c.from.mode, regular) || !strings.HasPrefix(c.to.mode, regular) {
		return nil
	}
	current, next := a.staged(backupFiles, c.path), a.staged(toFiles, c.path)
	info, err := os.Lstat(current)
	if err != nil {
		return err
	}
	if err := matchLineEndings(next, a.staged(fromFiles, c.path), current); err != nil {
		return err
	}
	mode := info.Mode().Perm()
	if c.from.mode != c.to.mode {
		mode &^= 0o111
		if c.to.mode == "100755" {
			mode |= mode & 0o444 >> 2
		}
	}
	return os.Chmod(next, mode)
}

// matchLineEndings converts next in the way that turns expected into actual.
func matchLineEndings(next, expected, actual string) error {
	want, have, ok := readPair(expected, actual)
	if !ok || want == have {
		return nil
	}
	for _, convert := range []func(string) string{withLF, withCRLF} {
		content, ok := readSmall(next)
		if ok && convert(want) == have && !strings.Contains(content, "\x00") {
			return os.WriteFile(next, []byte(convert(content)), 0o600)
		}
	}
	return nil
}

func withLF(s string) string   { return strings.ReplaceAll(s, "\r\n", "\n") }
func withCRLF(s string) string { return strings.ReplaceAll(withLF(s), "\n", "\r\n") }

// readSmall reads a plain file of up to 64 MiB. Larger ones go by their hashes alone.
func readSmall(name string) (string, bool) {
	info, err := os.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > 64<<20 {
		return "", false
	}
	content, err := os.ReadFile(name)
	return string(content), err == nil
}

func readPair(one, other string) (first, second string, ok bool) {
	first, ok = readSmall(one)
	if ok {
		second, ok = readSmall(other)
	}
	return first, second, ok
}
