// Package backup keeps copies of the files that git ignores while agents work in the user's own folder,
// since no snapshot holds those.
//
// The copies often hold secrets. So they lie neither in git nor in the state folder, which CI caches, and
// only those of files that changed outlast the run.
package backup

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"dsr/internal/fault"
	"dsr/internal/fsutil"
)

// The bounds on the copies of one run.
const (
	MaxBytes = 256 << 20
	MaxFiles = 5000
)

// version is that of the format of the manifest.
const version = 1

// The folders of a backup: the files as the run found them, as it left them, and those set aside on the way.
const (
	before = "before"
	after  = "after"
	saved  = "saved"
)

// Home returns the folder that holds every run's backup, or "" for a user with no home folder.
func Home() string {
	base := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(base) {
		home, _ := os.UserHomeDir()
		base = filepath.Join(home, ".local", "share")
	}
	if !filepath.IsAbs(base) {
		return ""
	}
	return filepath.Join(base, "dsr", "ignored")
}

// A Backup is the copies of one run. Paths are relative to the top of the checkout. It is safe for concurrent use.
type Backup struct {
	dir, root string

	mu       sync.Mutex
	manifest manifest
}

type manifest struct {
	Version int               `json:"version"`
	Files   map[string]*entry `json:"files"`
}

// An entry is a file that the backup watches.
type entry struct {
	// Stamp is the file's when it was last seen.
	Stamp string `json:"stamp"`
	Size  int64  `json:"size"`
	// Kept says that there is a copy.
	Kept bool `json:"kept,omitempty"`
	// By names the task that changed it. From then on the copy stays as it is.
	By     string `json:"by,omitempty"`
	Undone bool   `json:"undone,omitempty"`
}

// Open returns a run's backup of the checkout at root. It makes nothing on disk until there is something to keep.
func Open(run, root string) (*Backup, error) {
	b := &Backup{root: root, manifest: manifest{Version: version, Files: map[string]*entry{}}}
	if Home() == "" {
		return b, nil
	}
	b.dir = filepath.Join(Home(), run)
	data, err := os.ReadFile(b.manifestFile())
	if err != nil {
		return b, nil // most runs have none
	}
	err = json.Unmarshal(data, &b.manifest)
	if err == nil && (b.manifest.Version != version || b.manifest.Files == nil) {
		err = errors.New("it is of another format")
	}
	if err != nil {
		return nil, fault.Errorf("can't read %s: %w", b.manifestFile(), err).
			WithHint("the copies of ignored files are in %s", filepath.Join(b.dir, before))
	}
	return b, nil
}

// Remove deletes a run's backup.
func Remove(run string) error {
	if Home() == "" {
		return nil
	}
	return fsutil.RemoveAll(filepath.Join(Home(), run))
}

// Dir returns the backup's folder.
func (b *Backup) Dir() string { return b.dir }

func (b *Backup) manifestFile() string { return filepath.Join(b.dir, "manifest.json") }

func (b *Backup) save() error {
	if !fsutil.IsDir(b.dir) {
		return nil // nothing could be kept
	}
	return fsutil.WriteWhole(b.manifestFile(), func(w io.Writer) error { return json.NewEncoder(w).Encode(b.manifest) })
}

// Keep copies files, the smallest first, and returns those for which there is no room. It also watches
// those, and a folder among them as a whole. It passes over what it knows already.
func (b *Backup) Keep(paths ...string) (unkept []string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var bytes int64
	var files int
	for _, e := range b.manifest.Files {
		if e.Kept {
			bytes, files = bytes+e.Size, files+1
		}
	}
	var added []string
	for _, path := range paths {
		stamp, size := b.look(path)
		if b.manifest.Files[path] == nil && stamp != absent {
			b.manifest.Files[path], added = &entry{Stamp: stamp, Size: size}, append(added, path)
		}
	}
	if len(added) == 0 {
		return nil, nil
	}
	slices.SortFunc(added, func(x, y string) int {
		return cmp.Or(cmp.Compare(b.manifest.Files[x].Size, b.manifest.Files[y].Size), cmp.Compare(x, y))
	})
	for _, path := range added {
		e := b.manifest.Files[path]
		e.Kept = files < MaxFiles && bytes+e.Size <= MaxBytes && b.copyIn(before, path) == nil
		if e.Kept {
			bytes, files = bytes+e.Size, files+1
		} else {
			unkept = append(unkept, path)
		}
	}
	slices.Sort(unkept)
	return unkept, b.save()
}

// Refresh copies again the files that have changed, and that no task has. Call it only when no task can be
// changing any, so that those changes are the user's.
func (b *Backup) Refresh() error {
	return b.eachNewChange(func(path string, e *entry) {
		e.Stamp, e.Size = b.look(path)
		e.Kept = e.Kept && e.Size <= MaxBytes && b.copyIn(before, path) == nil
		if e.Stamp == absent {
			delete(b.manifest.Files, path)
		}
	})
}

// Blame lays at a task's door the files that have changed since they were last seen.
func (b *Backup) Blame(task string) error {
	return b.eachNewChange(func(_ string, e *entry) { e.By = task })
}

func (b *Backup) eachNewChange(note func(path string, e *entry)) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var changed bool
	for path, e := range b.manifest.Files {
		if stamp, _ := b.look(path); e.By == "" && stamp != e.Stamp {
			note(path, e)
			changed = true
		}
	}
	if !changed {
		return nil
	}
	return b.save()
}

// ChangedBy lists the files that a task has changed or deleted, and those of them that have no copy.
func (b *Backup) ChangedBy(task string) (files, lost []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(b.manifest.Files)) {
		switch e := b.manifest.Files[path]; {
		case e.By != task:
		case !e.Kept:
			files, lost = append(files, path), append(lost, path)
		case !b.matches(before, path):
			files = append(files, path)
		}
	}
	return files, lost
}

// SetAside copies a file as it is now, and returns where the copy is.
func (b *Backup) SetAside(path string) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	earlier, _ := os.ReadDir(filepath.Join(b.dir, saved))
	folder := filepath.Join(saved, strconv.Itoa(len(earlier)+1))
	return filepath.Join(b.dir, folder, path), b.copyIn(folder, path)
}

// largestEdit bounds the files of which [Backup.KeepEdit] keeps each version. A larger one is some program's data.
const largestEdit = 1 << 20

// KeepEdit keeps a file that the user has just saved. If undo would go back to an older version, it
// sets this one aside, and returns where.
func (b *Backup) KeepEdit(path string) (string, error) {
	b.mu.Lock()
	e := b.manifest.Files[path]
	frozen := e != nil && e.By != ""
	b.mu.Unlock()
	if _, size := b.look(path); frozen && size <= largestEdit && b.dir != "" {
		return b.SetAside(path)
	}
	_, err := b.Keep(path)
	return "", err
}

// Close ends a session of the run. It deletes the copies that are of no use, and notes how the other files were left.
func (b *Backup) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !fsutil.IsDir(b.dir) {
		return nil
	}
	var errs []error
	for path, e := range b.manifest.Files {
		switch {
		case e.Undone:
		case e.By != "" && e.Kept && !b.matches(before, path):
			e.Stamp, _ = b.look(path)
		default:
			delete(b.manifest.Files, path)
			if err := os.Remove(filepath.Join(b.dir, before, path)); e.Kept && !errors.Is(err, fs.ErrNotExist) {
				errs = append(errs, err)
			}
		}
	}
	if len(b.manifest.Files) == 0 && !fsutil.Exists(filepath.Join(b.dir, saved)) {
		return fsutil.RemoveAll(b.dir)
	}
	return errors.Join(append(errs, b.save())...)
}
