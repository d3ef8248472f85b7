package tree

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"dsr/internal/fsutil"
	"dsr/internal/git"
	"dsr/internal/sandbox"
)

// A Change is what was done in a tree.
type Change struct {
	// Work holds the files without what setup, or an earlier check, left among them.
	Work string
	// All holds every file that git doesn't ignore.
	All string
	// Ignored names the files that were made or changed and that no commit holds.
	Ignored []string
	// Exact says that the tree holds Work and its dependencies as they were
	// installed, and nothing more: no ignored file, and no empty folder.
	Exact bool
}

// Collect commits the tree's files as a child of parent.
func (t *Tree) Collect(ctx context.Context, parent string) (Change, error) {
	all, found, err := t.snapshot(ctx, parent)
	if err != nil {
		return Change{}, err
	}
	change := Change{Work: all, All: all}
	for _, name := range found.changed {
		if !t.excused[name] && !t.checkout.holds(name) {
			change.Ignored = append(change.Ignored, name)
		}
	}
	untouched := len(found.changed)+len(found.missing)+len(found.folders) == 0
	change.Exact = untouched && t.layer != nil && t.Start == t.spec.Work
	if t.Settled != t.Start {
		change.Work, err = t.withoutSetup(ctx, all)
	}
	return change, err
}

// settle takes all that the tree now holds beyond its start as no one's work.
func (t *Tree) settle(ctx context.Context) error {
	settled, found, err := t.snapshot(ctx, t.Start)
	if err != nil {
		return err
	}
	t.Settled, t.excused = settled, map[string]bool{}
	for _, name := range found.changed {
		t.excused[name] = true
	}
	return nil
}

// snapshot also returns what the commit leaves out of the changes.
func (t *Tree) snapshot(ctx context.Context, parent string) (string, survey, error) {
	found, err := t.survey(ctx)
	if err != nil {
		return "", found, err
	}
	// What the checkout gave is often secret or huge, and stays out even if no longer ignored.
	commit, held, err := t.files.Snapshot(ctx, parent, git.Scope{Only: t.storage.scope(t, found), Skip: t.checkout.holds})
	isHeld := func(name string) bool { return held[name] }
	found.changed, found.folders = slices.DeleteFunc(found.changed, isHeld), slices.DeleteFunc(found.folders, isHeld)
	return commit, found, err
}

// A survey is how a tree's writable folder differs from its manifest.
type survey struct {
	changed []string // all that is no folder, and is not as the manifest has it
	missing []string // files of the manifest
	folders []string // those that are empty, or that took another's place
}

// survey finds nothing in a tree that has not been handed out.
func (t *Tree) survey(ctx context.Context) (survey, error) {
	var found survey
	if t.manifest == nil && t.layer != nil {
		return found, nil
	}
	root := t.storage.writable(t)
	seen, empty := map[string]bool{}, map[string]bool{}
	err := walk(ctx, root, ".", func(name string, d fs.DirEntry) bool {
		if isOwnRepository(name) {
			return false
		}
		seen[name] = true
		delete(empty, path.Dir(name))
		switch {
		case !d.IsDir() && t.isChanged(root, name):
			found.changed = append(found.changed, name)
		case !d.IsDir():
		case t.overlay != nil && t.replacesFolder(root, name):
			found.folders = append(found.folders, name)
		case t.manifest[name] == nil:
			empty[name] = true
		}
		return true
	})
	for name := range empty {
		found.folders = append(found.folders, name)
	}
	for name, e := range t.manifest {
		if !seen[name] && !e.mode.IsDir() {
			found.missing = append(found.missing, name)
		}
	}
	return found, err
}

func (t *Tree) isChanged(root, name string) bool {
	if t.manifest != nil {
		return !t.manifest.matches(root, name, t.since)
	}
	at, err := fsutil.ChangeTime(filepath.Join(root, name))
	return err == nil && !at.Before(t.since)
}

// replacesFolder reports whether a folder of an overlay hides one in a layer below.
func (t *Tree) replacesFolder(upper, name string) bool {
	return sandbox.IsOpaque(filepath.Join(upper, name)) && slices.ContainsFunc(t.stack, func(layer string) bool {
		_, err := fsutil.ChangeTime(filepath.Join(layer, name))
		return err == nil
	})
}

// withoutSetup takes what setup made out of a commit. A file in which the agent
// went on to edit that stays whole.
func (t *Tree) withoutSetup(ctx context.Context, all string) (string, error) {
	const message = "Work without what setup made"
	repo := t.pool.opts.Repo
	own, err := repo.Merge(ctx, t.Start, t.Settled, all, message)
	edited, ok := errors.AsType[*git.ConflictError](err)
	if !ok {
		return own, err
	}
	rest, err := repo.Overlay(ctx, all, all, t.Settled, edited.Files...)
	if err == nil {
		own, err = repo.Merge(ctx, t.Start, t.Settled, rest, message)
	}
	if err != nil { // as when a file has taken a folder's place
		return repo.Overlay(ctx, t.Start, t.Settled, all)
	}
	return repo.Overlay(ctx, own, t.Settled, all, edited.Files...)
}

// Snapshot returns a child of parent in which the named files are as they are in the tree.
// Any other may be as it was when the tree was handed out.
func (t *Tree) Snapshot(ctx context.Context, parent string, names []string) (string, error) {
	if len(names) > mostPaths {
		names = nil
	}
	commit, _, err := t.files.Snapshot(ctx, parent, git.Scope{Only: names, Skip: t.checkout.holds})
	return commit, err
}

// With returns a child of a commit that also holds some ignored files of the
// tree, or the commit itself if that adds nothing.
func (t *Tree) With(ctx context.Context, commit string, ignored []string) (string, error) {
	return t.files.Force(ctx, commit, ignored)
}
