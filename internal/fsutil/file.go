package fsutil

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// ReadRegular reads a plain file of at most limit bytes. Anything else counts as
// missing, such as a pipe, which would block.
func ReadRegular(path string, limit int64) (string, error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return "", &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	data, err := os.ReadFile(path)
	return string(data), err
}

// WriteWhole makes a private file, and its folders. Even after a kill the file is
// complete or as it was. It does not wait for the disk: for a file that must
// outlast a power cut, use renameio.
func WriteWhole(path string, write func(io.Writer) error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".part")
	if err != nil {
		return err
	}
	err = errors.Join(write(draft), draft.Close())
	if err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		Discard(draft.Name())
	}
	return err
}

// RemoveAll is [os.RemoveAll] that also removes read-only folders, such as those
// of Go's module cache.
func RemoveAll(path string) error {
	if err := os.RemoveAll(path); err == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // the removal reports what stays shut
		}
		return nil
	})
	return os.RemoveAll(path)
}

// Discard removes scratch files as far as it can.
func Discard(path string) {
	_ = RemoveAll(path)
}

// ChangeTime returns when a file or link last changed. Unlike the time of modification, no program can set it back.
func ChangeTime(path string) (time.Time, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return time.Time{}, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	return time.Unix(stat.Ctim.Unix()), nil
}
