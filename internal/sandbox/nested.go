package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"dsr/internal/fsutil"
	"dsr/internal/git/gitdir"

	"golang.org/x/sys/unix"
)

// maxFoldersSearched bounds the wait at the end of a run in, say, a home folder.
const maxFoldersSearched = 20_000

// A checkout is a folder of the user's that commands could write. Nothing can
// stop them from making a repository in it, whose settings the user's next git
// status in that subfolder would act on.
type checkout struct {
	root  string
	since time.Time // by the clock that stamps files
	rules rules
}

// disarm sets aside the hooks and settings that commands left in nested
// repositories. The error says what it found.
func (c checkout) disarm() error {
	var errs []error
	own := gitdir.Layout(c.root).CommonDir
	for _, gitDir := range c.gitDirs() {
		target := gitdir.Layout(filepath.Dir(gitDir)).GitDir
		if !fsutil.IsDir(gitDir) && within(realPath(target), realPath(own)) {
			continue // it leads to a worktree or a submodule of the user's
		}
		found := map[string]entry{}
		record(found, gitDir, true)
		for _, path := range slices.Sorted(maps.Keys(found)) {
			is := found[path]
			switch {
			case is.mode.IsDir() || changedAt(path).Before(c.since) || harmlessToGit(path, entry{}, is):
			case filepath.Base(path) == "config" && bornAt(gitDir).Before(c.since):
				// Most of it is the user's, and there is no telling which part.
				const warning = "%s changed during the run, and may name a program; read it before you run git there"
				errs = append(errs, fmt.Errorf(warning, path))
			default:
				kept, err := setAside(path)
				errs = append(errs, errors.New(undoing{path, kept}.String()), err)
			}
		}
	}
	return errors.Join(errs...)
}

// gitDirs finds repositories as git does, by what is in them, since a bare one can have
// any name. A .git that is a file or a link counts too, as it may lead anywhere.
func (c checkout) gitDirs() []string {
	var found []string
	queue := []string{c.root}
	for i := 0; i < min(len(queue), maxFoldersSearched); i++ {
		entries, _ := os.ReadDir(queue[i])
		has := func(name string) bool {
			return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
		}
		if has("HEAD") && (has("objects") || has("commondir")) {
			found = append(found, queue[i])
		}
		if filepath.Base(queue[i]) == ".git" {
			continue
		}
		for _, entry := range entries {
			name := entry.Name()
			if !entry.IsDir() && name != ".git" || name == "node_modules" {
				continue
			}
			path := filepath.Join(queue[i], entry.Name())
			switch {
			case c.rules.at(path).path != c.root: // guarded, hidden, or opened on purpose
			case entry.IsDir():
				queue = append(queue, path)
			default:
				found = append(found, path)
			}
		}
	}
	return found
}

// changedAt returns the one time of a file that no program can set back.
func changedAt(path string) time.Time {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat) // a file that has gone is long unchanged
	return time.Unix(stat.Ctim.Unix())
}
