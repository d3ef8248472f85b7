package backup

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// absent is the stamp of a file that is not there.
const absent = ""

// look returns a file's size, and a text that changes whenever the file does. That goes by time: a digest
// would take long, and could give a secret away.
func (b *Backup) look(path string) (stamp string, size int64) {
	var stat unix.Stat_t
	switch {
	case unix.Lstat(filepath.Join(b.root, path), &stat) != nil:
		return absent, 0
	case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
		return "folder", 0
	}
	return fmt.Sprint(stat.Ino, stat.Size, stat.Ctim.Nano()), stat.Size
}

// copyIn copies a file of the checkout to one of the backup's folders.
func (b *Backup) copyIn(folder, path string) error {
	if b.dir == "" {
		return errors.New("there is no home folder to keep it in")
	}
	dir := filepath.Join(b.dir, folder)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return copyFile(dir, b.root, path)
}

// copyFile copies a plain file or a link from one folder to the same path in another. No link
// that an agent has left can lead it out of either.
func copyFile(toDir, fromDir, path string) error {
	from, err := os.OpenRoot(fromDir)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenRoot(toDir)
	if err != nil {
		return err
	}
	defer to.Close()
	if err := to.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	temp := filepath.Join(filepath.Dir(path), ".dsr-copy")
	_ = to.Remove(temp) // a kill may have left it
	if err := write(to, temp, from, path); err != nil {
		_ = to.Remove(temp)
		return err
	}
	return to.Rename(temp, path)
}

func write(to *os.Root, name string, from *os.Root, path string) error {
	info, err := from.Lstat(path)
	switch {
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := from.Readlink(path)
		if err != nil {
			return err
		}
		return to.Symlink(target, name)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file", path)
	}
	source, err := from.Open(path)
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Chmod(info.Mode().Perm()), file.Close(), to.Chtimes(name, info.ModTime(), info.ModTime()))
}

// matches reports whether a file of the checkout is as one of the backup's folders has it, or missing from both.
func (b *Backup) matches(folder, path string) bool {
	x, y := filepath.Join(b.dir, folder, path), filepath.Join(b.root, path)
	xInfo, xErr := os.Lstat(x)
	yInfo, yErr := os.Lstat(y)
	if xErr != nil || yErr != nil {
		return xErr != nil && yErr != nil
	}
	return xInfo.Mode() == yInfo.Mode() && xInfo.Size() == yInfo.Size() && bytes.Equal(digest(x), digest(y))
}

func digest(path string) []byte {
	if target, err := os.Readlink(path); err == nil {
		return []byte(target)
	}
	file, err := os.Open(path)
	if err != nil {
		return []byte(path) // like no other
	}
	defer file.Close()
	sum := sha256.New()
	_, _ = io.Copy(sum, file) // a short read only makes it differ
	return sum.Sum(nil)
}
