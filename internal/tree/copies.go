package tree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"dsr/internal/fsutil"
)

// copies keep each tree as a plain folder. A released one is used again, and
// keeps those of its dependencies that its last user left alone.
type copies struct{}

func (copies) isCheap() bool { return false }

func (copies) writable(t *Tree) string { return t.Dir }

func (copies) scope(*Tree, survey) []string { return nil }

func (copies) prepare(context.Context, *Pool, *layer, string) error { return nil }

func (c copies) fill(ctx context.Context, t *Tree, commit string, l *layer) error {
	intact, err := c.checkOut(ctx, t, commit, l)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range l.changed {
		if intact[name] {
			continue
		}
		if err := root.RemoveAll(name); err != nil {
			return err
		}
	}
	missing := slices.DeleteFunc(l.manifest.sorted(), func(e *entry) bool { return intact[e.name] })
	return copier{from: l.files(), to: t.Dir, origin: l.origin}.copy(ctx, missing)
}

// checkOut leaves a commit's files in a tree, and those of a layer that it holds already, which it returns.
func (copies) checkOut(ctx context.Context, t *Tree, commit string, l *layer) (intact map[string]bool, err error) {
	if t.layer == nil {
		return nil, t.files.Create(ctx, commit)
	}
	intact, err = scrub(ctx, t, l)
	if err != nil {
		return nil, err
	}
	return intact, t.files.Reset(ctx, commit)
}

// scrub removes all that a tree's last user added or changed, but for tracked
// files. `git clean` would leave pipes, read-only folders and a nested .git.
func scrub(ctx context.Context, t *Tree, next *layer) (intact map[string]bool, err error) {
	if err := os.Chmod(t.Dir, 0o755); err != nil {
		return nil, err
	}
	tracked, folders, err := t.tracked(ctx)
	if err != nil {
		return nil, err
	}
	var kept manifest
	if t.layer == next {
		kept = next.manifest
	}
	intact = make(map[string]bool, len(kept))
	var removals []error
	err = walk(ctx, t.Dir, ".", func(name string, d fs.DirEntry) bool {
		switch {
		case d.IsDir() && (folders[name] || kept[name] != nil && kept[name].mode.IsDir()) && isOpen(d):
			return true
		case d.IsDir():
		case tracked[name] && d.Type()&^fs.ModeSymlink == 0:
			return false
		case kept.matches(t.Dir, name, t.since):
			intact[name] = true
			return false
		}
		removals = append(removals, fsutil.RemoveAll(filepath.Join(t.Dir, name)))
		return false
	})
	return intact, errors.Join(err, errors.Join(removals...))
}

// isOpen reports whether a folder's owner can still list and change it.
func isOpen(dir fs.DirEntry) bool {
	info, err := dir.Info()
	return err == nil && info.Mode()&0o700 == 0o700
}

// tracked returns the files in the tree's index, and the folders above them.
func (t *Tree) tracked(ctx context.Context) (files, folders map[string]bool, err error) {
	names, err := t.files.Tracked(ctx)
	files, folders = make(map[string]bool, len(names)), map[string]bool{}
	for _, name := range names {
		files[name] = true
		for dir := path.Dir(name); dir != "." && !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	return files, folders, err
}

// untracked lists what a tree holds besides its commit, and the tracked files among changed.
func untracked(ctx context.Context, t *Tree, changed []string) (manifest, error) {
	tracked, folders, err := t.tracked(ctx)
	if err != nil {
		return nil, err
	}
	found := manifest{}
	for _, name := range changed {
		found.add(t.Dir, name)
	}
	return found, walk(ctx, t.Dir, ".", func(name string, d fs.DirEntry) bool {
		if isOwnRepository(name) {
			return false
		}
		if !tracked[name] && !folders[name] {
			found.add(t.Dir, name)
		}
		return true
	})
}

func (copies) freeze(ctx context.Context, t *Tree, l *layer) (err error) {
	l.manifest, err = untracked(ctx, t, l.changed)
	if err != nil {
		return err
	}
	if err := (copier{from: t.Dir, to: l.files()}).copy(ctx, l.manifest.sorted()); err != nil {
		return err
	}
	if !t.mounted {
		l.markOrigin(t.Dir, func(string) bool { return true })
	}
	// The tree has all of the layer already.
	mark := t.inSlot(".dsr-mark")
	defer fsutil.Discard(mark)
	t.layer = l
	t.since, err = createAfterAll(mark, ".")
	return err
}

func (copies) inventory(ctx context.Context, t *Tree) (manifest, error) {
	if t.ranSetup {
		return untracked(ctx, t, nil)
	}
	return t.layer.manifest, nil
}
