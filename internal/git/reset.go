package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"dsr/internal/fsutil"

	"golang.org/x/sys/unix"
)

// reset makes the tree ready for a task. The link comes last, and marks it whole.
func (t *Tree) reset(ctx context.Context, from, work string, used bool) error {
	fill := t.create
	if used {
		fill = t.reuse
	}
	if err := fill(ctx, work); err != nil {
		return err
	}
	if err := t.addRepository(ctx, from, work); err != nil {
		return err
	}
	if err := t.addIncluded(); err != nil {
		return err
	}
	return os.Symlink(work, filepath.Join(t.slot, baseLink))
}

func (t *Tree) create(ctx context.Context, work string) error {
	if err := errors.Join(os.Mkdir(t.Dir, 0o777), t.addHook()); err != nil {
		return err
	}
	if err := t.markSparse(ctx, work); err != nil {
		return err
	}
	if err := t.checkOut(ctx, work); err != nil {
		return err
	}
	return t.backdate(ctx)
}

func (t *Tree) reuse(ctx context.Context, work string) error {
	if err := t.scrub(ctx); err != nil {
		return err
	}
	return t.checkOut(ctx, work)
}

func (t *Tree) checkOut(ctx context.Context, work string) error {
	return t.git().run(ctx, "", "read-tree", "--reset", "-u", work)
}

// markSparse leaves out the files that the checkout does, which a partial clone
// may not even have.
func (t *Tree) markSparse(ctx context.Context, work string) error {
	if len(t.seed.sparse) == 0 {
		return nil
	}
	g := t.git()
	if err := g.run(ctx, "", "read-tree", work); err != nil {
		return err
	}
	entries, err := g.list(ctx, "", "ls-files", "-z", "--stage")
	if err != nil {
		return err
	}
	var names []string
	for _, entry := range entries {
		if _, name, _ := strings.Cut(entry, "\t"); t.seed.sparse[entry] {
			names = append(names, name)
		}
	}
	return g.feed(ctx, names, "update-index", "-z", "--skip-worktree", "--stdin")
}

// backdate makes new files older than their index. Git can't trust the time of a
// file from the same second, and would read it all again in each command.
func (t *Tree) backdate(ctx context.Context) error {
	index, err := os.Stat(filepath.Join(t.slot, baseIndex))
	if err != nil {
		return err
	}
	second := index.ModTime().Truncate(time.Second)
	earlier := unix.NsecToTimeval(second.Add(-time.Second).UnixNano())
	err = filepath.WalkDir(t.Dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if info, err := entry.Info(); err != nil || info.ModTime().Before(second) {
			return err
		}
		return unix.Lutimes(name, []unix.Timeval{earlier, earlier})
	})
	if err != nil {
		return err
	}
	return t.git().run(ctx, "", "update-index", "-q", "--ignore-submodules", "--refresh")
}

// scrub removes all that the last user added. `git clean` would leave pipes,
// sockets, read-only folders and a .git in a tracked folder.
func (t *Tree) scrub(ctx context.Context) error {
	if err := os.Chmod(t.Dir, 0o755); err != nil {
		return err
	}
	records, err := t.git().list(ctx, "", "ls-files", "-z", "-t")
	if err != nil {
		return err
	}
	kept := make(map[string]kind, len(records))
	keep := func(name string) {
		kept[name] = file
		for dir := range parents(name) {
			kept[dir] = folder
		}
	}
	// Included files may be a whole node_modules, too much to copy for each task.
	for name := range t.seed.included {
		if looksSame(filepath.Join(t.Dir, name), filepath.Join(t.pool.repo.Root, name)) {
			keep(name)
		}
	}
	for _, record := range records {
		if name, ok := strings.CutPrefix(record, "H "); ok {
			keep(name)
		}
	}
	return t.scrubFolder(".", kept)
}

func looksSame(one, other string) bool {
	a, errA := os.Lstat(one)
	b, errB := os.Lstat(other)
	return errA == nil && errB == nil && a.Mode() == b.Mode() && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func (t *Tree) scrubFolder(dir string, kept map[string]kind) error {
	entries, err := os.ReadDir(filepath.Join(t.Dir, dir))
	for _, entry := range entries {
		switch name := path.Join(dir, entry.Name()); {
		case err != nil:
			return err
		case kept[name] == file && entry.Type()&^fs.ModeSymlink == 0:
		case kept[name] == folder && entry.IsDir() && isOpen(entry):
			err = t.scrubFolder(name, kept)
		default:
			err = fsutil.RemoveAll(filepath.Join(t.Dir, name))
		}
	}
	return err
}

// isOpen reports whether a folder's owner can still list and change it.
func isOpen(dir fs.DirEntry) bool {
	info, err := dir.Info()
	return err == nil && info.Mode()&0o700 == 0o700
}

// addRepository gives the agent a .git. Dsr never reads it.
func (t *Tree) addRepository(ctx context.Context, from, work string) error {
	dir := filepath.Join(t.Dir, ".git")
	files := maps.Clone(t.seed.gitFiles)
	files["HEAD"] = from + "\n"
	if err := makeGitDir(dir, files); err != nil {
		return err
	}
	if err := copyFile(dir, "index", filepath.Join(t.slot, baseIndex)); err != nil || from == work {
		return err
	}
	return t.git().withIndex(filepath.Join(dir, "index")).run(ctx, "", "read-tree", "--reset", from)
}

func (t *Tree) addIncluded() error {
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name := range t.seed.included {
		if _, err := os.Lstat(filepath.Join(t.Dir, name)); !errors.Is(err, fs.ErrNotExist) {
			continue // still there, or the commit has a file in its place
		}
		// The user may have deleted theirs since.
		if err := copyTo(root, name, filepath.Join(t.pool.repo.Root, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf(".worktreeinclude: %w", err)
		}
	}
	return nil
}
