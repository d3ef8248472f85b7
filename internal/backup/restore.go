package backup

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"dsr/internal/fsutil"
)

// A Direction says which way [Backup.Restore] takes the files.
type Direction bool

// The directions.
const (
	Undo Direction = true  // to how the run found them
	Redo Direction = false // to how it left them
)

// folders returns the folder to restore from, and the one in which to keep what that replaces.
func (d Direction) folders() (source, replaced string) {
	if d == Undo {
		return before, after
	}
	return after, before
}

// pending lists the files that have yet to go in a direction.
func (b *Backup) pending(d Direction) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.manifest.Files)), func(path string) bool {
		e := b.manifest.Files[path]
		return e.By == "" || !e.Kept || e.Undone == bool(d)
	})
}

// Edited lists the files that [Backup.Restore] would write, and that were changed after the run.
func (b *Backup) Edited(d Direction) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	source, _ := d.folders()
	return slices.DeleteFunc(b.pending(d), func(path string) bool {
		stamp, _ := b.look(path)
		return stamp == b.manifest.Files[path].Stamp || b.matches(source, path)
	})
}

// Restore takes the files that the run changed one way or the other, and returns those that it wrote or
// deleted. It keeps what it replaces.
func (b *Backup) Restore(d Direction) (files []string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	source, replaced := d.folders()
	for _, path := range b.pending(d) {
		if !b.matches(source, path) {
			if err := b.swap(path, source, replaced); err != nil {
				return files, errors.Join(err, b.save())
			}
			files = append(files, path)
		}
		e := b.manifest.Files[path]
		e.Undone = bool(d)
		e.Stamp, _ = b.look(path)
	}
	return files, b.save()
}

func (b *Backup) swap(path, source, replaced string) error {
	err := b.copyIn(replaced, path)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.RemoveAll(filepath.Join(b.dir, replaced, path))
	}
	if err != nil {
		return err
	}
	if fsutil.Exists(filepath.Join(b.dir, source, path)) {
		return copyFile(b.root, filepath.Join(b.dir, source), path)
	}
	root, err := os.OpenRoot(b.root)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.Remove(path)
}

// HoldsOnlyCopy reports whether the backup has a version of some file that the user may still want.
func (b *Backup) HoldsOnlyCopy() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for path, e := range b.manifest.Files {
		stamp, _ := b.look(path)
		// An entry that nobody is blamed for is left only by a kill.
		if e.Kept && !e.Undone && (e.By != "" || stamp != e.Stamp) && !b.matches(before, path) {
			return true
		}
	}
	return b.dir != "" && fsutil.Exists(filepath.Join(b.dir, saved))
}
